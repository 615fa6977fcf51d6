"""One `ccw run`: its start before the event loop, and its wiring."""
