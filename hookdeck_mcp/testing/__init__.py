"""Test a plugin as an agent uses it: through an in-memory MCP client."""

from hookdeck_mcp.testing._agent import Agent, connect
from hookdeck_mcp.testing._checks import check_plugin

__all__ = ["Agent", "check_plugin", "connect"]
