"""Trying a change on recorded traffic: what every product needs for it."""
