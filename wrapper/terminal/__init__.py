"""The pseudo-terminal and the process tree behind it."""
