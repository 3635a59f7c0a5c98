from hookdeck_mcp_gateway.arguments.names import *  # noqa: F403
