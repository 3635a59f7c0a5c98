"""Turns the arguments that a client sent into those that an action gets."""
