"""Hookdeck credentials, projects and signing in."""
