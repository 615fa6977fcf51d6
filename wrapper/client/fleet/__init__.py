"""Many sessions at once, here and behind `--remote`."""
