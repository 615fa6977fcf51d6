"""Where events go: stdout, callbacks and metrics."""
