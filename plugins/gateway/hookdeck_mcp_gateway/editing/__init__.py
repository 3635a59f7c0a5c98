"""Plans each change to a project's set-up: its writes, what depends on it, and its undo."""
