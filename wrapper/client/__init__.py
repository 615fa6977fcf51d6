"""Finds the sessions on this machine, and talks to them through a transport."""
