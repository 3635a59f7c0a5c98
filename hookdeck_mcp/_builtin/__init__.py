"""The tools that the core adds: help, signing in and projects."""
