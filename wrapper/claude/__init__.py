"""All that is known about the Claude Code binary."""
