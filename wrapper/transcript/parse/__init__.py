"""Turns records into events for users and facts for the session. No I/O."""
