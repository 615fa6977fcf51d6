"""Holds claude's requests open, and turns callers' decisions into its answers."""
