"""Describes the write that a dry run held back."""

from collections.abc import Iterator
from typing import Any

from hookdeck_mcp._call.api import Api, HeldBack
from hookdeck_mcp._declare.tool import Impact, Tool
from hookdeck_mcp._json import Json, given


async def describe(api: Api, tool: Tool, arguments: Json, write: HeldBack) -> Json:
    impact = await tool.impact(api, arguments) if tool.impact else Impact(None)
    preview: Json = {"dry_run": True, "would_send": f"{write.method} {write.path}"}
    if write.body:
        preview |= _difference(impact, write.body)
    else:
        preview["before"] = impact.current
    api.note("This was a dry run: nothing was changed.")
    return preview | {"dependents": impact.dependents} if tool.impact else preview


def _difference(impact: Impact, body: Any) -> Json:
    """The fields that the write changes. They keep their nesting, so secret paths still apply."""
    before = impact.current
    if not isinstance(before, dict) or not isinstance(body, dict):
        return {"before": before, "after": body}
    after = body | {
        name: given(**(before.get(name) or {}) | body[name])
        for name in impact.merged
        if isinstance(body.get(name), dict)
    }
    changed = [name for name, value in after.items() if before.get(name) != value]
    return {
        "changes": [p for name in changed for p in _paths(name, before.get(name), after[name])],
        "before": {name: before.get(name) for name in changed},
        "after": {name: after[name] for name in changed},
    }


def _paths(path: str, before: Any, after: Any) -> Iterator[str]:
    """Where two values differ. A secret is masked on both sides, so only this shows its change."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _paths(f"{path}.{key}", before.get(key), after.get(key))
    elif before != after:
        yield path
