"""Describes the write that a dry run held back."""

from typing import Any

from hookdeck_mcp._api.handle import Api, HeldBack
from hookdeck_mcp._declare.tool import Impact, Tool
from hookdeck_mcp._declare.types import Json


async def describe(api: Api, tool: Tool, arguments: Json, write: HeldBack) -> Json:
    impact = await tool.impact(api, arguments) if tool.impact else Impact(None)
    preview: Json = {"dry_run": True, "would_send": f"{write.method} {write.path}"}
    if write.body:
        # Both sides keep the record's own nesting, so that its secret paths still apply.
        preview["before"], preview["after"] = _difference(impact.current, write.body)
    else:
        preview["before"] = impact.current
    api.note("This was a dry run: nothing was changed.")
    return preview | {"dependents": impact.dependents} if tool.impact else preview


def _difference(before: Any, after: Any) -> tuple[Any, Any]:
    """The fields that the write names and changes. Below those, values are shown whole."""
    if not isinstance(before, dict) or not isinstance(after, dict):
        return before, after
    changed = [key for key, value in after.items() if before.get(key) != value]
    return {key: before.get(key) for key in changed}, {key: after[key] for key in changed}
