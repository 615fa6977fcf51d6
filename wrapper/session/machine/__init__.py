"""The pure machine that decides what happens to each turn. Start with `turn_machine.py`."""
