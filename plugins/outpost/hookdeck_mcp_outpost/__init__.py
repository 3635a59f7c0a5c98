"""Hookdeck Outpost."""
