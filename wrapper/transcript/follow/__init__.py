"""Reads transcript files, once or as they grow."""
