"""Finds out, check by check, whether ccw works with the installed claude and the person's settings."""
