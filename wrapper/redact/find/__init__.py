"""Secrets that nobody told ccw about. Each file proposes candidates from one kind of evidence."""
