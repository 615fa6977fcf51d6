"""Follows transcript files, frames their lines and maps their records to events."""
