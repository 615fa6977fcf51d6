"""ccw: a supervisor for the interactive Claude Code."""

__version__ = "0.2.0"
