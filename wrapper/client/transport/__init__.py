"""Carries one request to a session, over its Unix socket or TCP."""
