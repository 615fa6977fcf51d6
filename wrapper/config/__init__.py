"""ccw's own settings."""
