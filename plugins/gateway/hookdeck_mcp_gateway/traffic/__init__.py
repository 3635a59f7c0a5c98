"""Listing, sending and redelivering single requests and events."""
