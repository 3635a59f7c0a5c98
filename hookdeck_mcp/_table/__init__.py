"""The one table of actions that a server offers, and everything derived from it."""
