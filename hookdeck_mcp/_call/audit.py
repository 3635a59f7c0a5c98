"""One JSON line on stderr for each change and each refused write. It holds no payload."""

import json
import sys
from datetime import UTC, datetime
from typing import Any

from hookdeck_mcp._api.endpoint import fingerprint
from hookdeck_mcp._call.state import Call
from hookdeck_mcp._errors import RefusalError
from hookdeck_mcp._json import Json
from hookdeck_mcp._secrets.masking import scrub
from hookdeck_mcp._table.catalog import Entry
from hookdeck_mcp._times import timestamp


def audit(call: Call, entry: Entry, arguments: Json, error: BaseException | None) -> None:
    if not (entry.action.write or entry.action.changes):
        return
    line = {
        "time": timestamp(datetime.now(UTC)),
        "caller": fingerprint(call.caller.token)[:12] if call.caller.token else "local",
        "project": call.project and call.project.id,
        "tool": entry.served_as,
        "action": entry.action.name,
        "target": {
            name: scrub(_short(arguments[name]), call.secrets)
            for name, shape in entry.action.parameters.items()
            if (shape.item or shape).arg.target and arguments.get(name)
        },
        "outcome": _outcome(call, error),
    }
    sys.stderr.write(json.dumps(line) + "\n")


def _short(value: Any) -> str:
    """A refused call's arguments are unchecked, and may hold anything."""
    values = value if isinstance(value, list) else [value]
    return ",".join(str(item) for item in values if isinstance(item, str | int))[:200]


def _outcome(call: Call, error: BaseException | None) -> str:
    if error is None:
        return "dry_run" if call.dry_run else "ok"
    if call.writes_begun:
        return "unknown"
    if isinstance(error, RefusalError):
        return "refused"
    return "failed" if isinstance(error, Exception) else "cancelled"
