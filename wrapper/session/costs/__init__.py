"""What claude spends, and the caps on it."""
