"""The state folder and its journal."""
