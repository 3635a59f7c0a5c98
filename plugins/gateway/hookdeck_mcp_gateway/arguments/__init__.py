"""The types of the tools' arguments: how each is checked, looked up, and sent to the API."""

from hookdeck_mcp_gateway.arguments.common import *  # noqa: F403
