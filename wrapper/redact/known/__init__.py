"""Secrets whose values ccw has: where they come from, how they get printed, and their fingerprints."""
