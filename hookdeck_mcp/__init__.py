"""The plugin API of hookdeck-mcp. See docs/plugins.md."""

from hookdeck_mcp._account.projects import Project
from hookdeck_mcp._api.handle import Api, given
from hookdeck_mcp._call.paging import Excerpt, next_cursor, paginate
from hookdeck_mcp._declare.arg import Arg, Lookup
from hookdeck_mcp._declare.plugin import HookdeckHost, OwnHost, Plugin
from hookdeck_mcp._declare.times import Time, Window, timestamp
from hookdeck_mcp._declare.tool import BulkOf, Impact, Setup, Tool
from hookdeck_mcp._declare.types import Cursor, Id, Ids, Json, Limit, MetricsRange, Offset, Paging
from hookdeck_mcp._errors import ActionError, ApiError, PluginError
from hookdeck_mcp._filter_syntax import check_filter, matches_filter
from hookdeck_mcp._options import Settings
from hookdeck_mcp._report import Report, sparkline

__all__ = [
    "ActionError",
    "Api",
    "ApiError",
    "Arg",
    "BulkOf",
    "Cursor",
    "Excerpt",
    "HookdeckHost",
    "Id",
    "Ids",
    "Impact",
    "Json",
    "Limit",
    "Lookup",
    "MetricsRange",
    "Offset",
    "OwnHost",
    "Paging",
    "Plugin",
    "PluginError",
    "Project",
    "Report",
    "Settings",
    "Setup",
    "Time",
    "Tool",
    "Window",
    "check_filter",
    "given",
    "matches_filter",
    "next_cursor",
    "paginate",
    "sparkline",
    "timestamp",
]
