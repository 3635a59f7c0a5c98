"""Requests to an API."""
