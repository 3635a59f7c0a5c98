"""The answers of `outpost_investigate`."""
