"""The `hookdeck-mcp` command."""
