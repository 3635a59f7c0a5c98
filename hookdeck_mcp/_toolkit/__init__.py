"""Helpers for plugins of Hookdeck's own products: reports, time windows, metrics and filters."""
