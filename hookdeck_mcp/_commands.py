"""The names of the subcommands.

A product's name stands in the same place on the command line, so no plugin may take one of them.
"""

COMMANDS = ("tools", "call", "login", "doctor", "config")
