"""Describes a change without making it."""

from typing import Any

from hookdeck_mcp._declare.change import Change, Write
from hookdeck_mcp._json import Json, given
from hookdeck_mcp.editing import changed_paths, same

_MAX_WRITES_SHOWN = 20


async def preview_of(change: Change) -> Json:
    writes = change.all_writes
    preview: Json = {
        "dry_run": True,
        **(_request_of(writes[0]) if writes else {"would_send": "nothing"}),
        **given(target=given(**vars(change.target)), summary=change.summary or None),
        **difference(change),
    }
    if len(writes) > 1:
        preview["write_count"] = len(writes)
        preview["writes"] = [
            _request_of(write) | given(sends=write.body or None)
            for write in writes[:_MAX_WRITES_SHOWN]
        ]
    preview["dependents"] = await change.dependents() if change.dependents else {}
    return preview | change.details


def _request_of(write: Write) -> Json:
    return given(would_send=write.label, query=dict(write.query) or None)


def difference(change: Change) -> Json:
    """What the first write changes. Fields keep their nesting, so that secret paths apply."""
    before = change.before
    body: Any = change.all_writes[0].body if change.all_writes else None
    if not body:
        return {"before": before}
    if not isinstance(before, dict) or not isinstance(body, dict):
        return {"before": before, "after": body}

    after = dict(body)
    for name in change.merged:
        if isinstance(body.get(name), dict):
            stored = before.get(name) or {}
            after[name] = given(**(stored | body[name]))
    old = {name: before.get(name) for name in after if not same(before.get(name), after[name])}
    new = {name: after[name] for name in old}
    # A secret is masked on both sides, so only its path shows that it changes.
    return {"changes": changed_paths(old, new), "before": old, "after": new}
