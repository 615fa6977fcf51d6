"""ccw's mod: JavaScript that runs inside claude, relays what it sees to ccw, and does as ccw answers."""
