"""What claude's records look like, and what their fields mean. No state and no I/O."""
