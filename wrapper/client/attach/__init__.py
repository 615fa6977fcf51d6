"""Lends the person's terminal to a session's claude."""
