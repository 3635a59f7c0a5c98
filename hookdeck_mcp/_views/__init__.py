"""Builds the pages of views. `kit/` holds the scripts and styles that any view may import."""
