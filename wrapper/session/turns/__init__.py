"""The record of turns, and what goes into a turn's result."""
