"""Planned changes to tenants and destinations, with their trial and their undo."""
