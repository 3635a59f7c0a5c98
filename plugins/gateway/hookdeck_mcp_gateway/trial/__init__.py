"""Trying things on the requests that Hookdeck holds: rules, transformations and test sends."""
