"""ccw: a supervisor for the interactive Claude Code."""

__version__ = "0.3.0"
