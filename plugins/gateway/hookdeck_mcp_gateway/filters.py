from hookdeck_mcp_gateway.arguments.list_filters import *  # noqa: F403
