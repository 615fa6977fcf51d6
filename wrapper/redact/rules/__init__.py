"""What ccw knows of vendors, programs and words, as data."""
