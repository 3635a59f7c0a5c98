"""Keeps secrets out of what is shown, and masks out of what is written."""
