"""The path that every tool call takes."""
