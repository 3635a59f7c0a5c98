"""Sends again what did not arrive. Outpost has no bulk route, so this goes event by event."""
