"""The sessions on this machine, running or ended, and the claudes that no ccw supervises."""
