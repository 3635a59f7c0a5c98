"""The PATCH that makes an update. In it a null deletes, so only `clear` and metadata send one."""

import json
from collections.abc import Sequence
from typing import Annotated, TypedDict

from pydantic import AfterValidator

from hookdeck_mcp import (
    ActionError,
    Api,
    Arg,
    Json,
    check_filter,
    filter_paths,
    filter_warnings,
    given,
)
from hookdeck_mcp_outpost.arguments import Strings, Topics
from hookdeck_mcp_outpost.destination_fields import TypeFields, custom_headers

MERGED = ("config", "credentials", "metadata", "delivery_metadata")
_HEADER = "config.custom_headers."
_EVENT_PARTS = ("id", "topic", "time", "metadata", "data")


def _event_filter(filter: Json) -> Json:
    check_filter(filter, "outpost")
    if any(path[0] not in _EVENT_PARTS for path in filter_paths(filter)):
        raise ValueError(
            f"would match no event: its top-level keys are {', '.join(_EVENT_PARTS)}. Put "
            'conditions on the payload under data, as in {"data":{"total":100}}'
        )
    return filter


class Fields(TypedDict, total=False):
    topics: Annotated[Topics, 'The whole list. A new one gets ["*"], which is all.']
    config: Annotated[
        Strings,
        Arg(
            "Keys depend on the type: outpost_help topic=setup.",
            example={"url": "https://customer.example.test/hooks"},
        ),
    ]
    credentials: Annotated[Strings, Arg(example={"secret": "whsec_0123456789abcdef"})]
    filter: Annotated[
        Json,
        AfterValidator(_event_filter),
        Arg("The whole filter: outpost_help topic=filters.", example={"data": {"currency": "EUR"}}),
    ]
    metadata: Strings
    delivery_metadata: Annotated[Strings, "Added to each delivery's metadata."]


def note_doubts(api: Api, fields: Fields) -> None:
    for warning in filter_warnings(fields.get("filter"), "outpost"):
        api.note(warning)


async def patch_for(api: Api, stored: Json, fields: Fields, clear: Sequence[str]) -> Json:
    note_doubts(api, fields)
    changes: Json = dict(fields)
    if fields.keys() & {"config", "credentials"}:
        known = await TypeFields.of(api, stored["type"])
        changes["config"] = known.checked("config", fields.get("config"))
        changes["credentials"] = known.checked("credentials", fields.get("credentials"))

    patch = _removals(stored, [path for path in clear if not path.startswith(_HEADER)])
    for name, value in changes.items():
        if value:
            patch[name] = (patch.get(name) or {}) | value if name in MERGED else value
    gone = [path.removeprefix(_HEADER) for path in clear if path.startswith(_HEADER)]
    if gone or changes.get("config", {}).get("custom_headers"):
        kept = {} if "config.custom_headers" in clear else custom_headers(stored["config"])
        headers = _edited_headers(kept, given(**custom_headers(changes.get("config"))), gone)
        patch["config"] = patch.get("config", {}) | {"custom_headers": headers}
    if not patch:
        raise ActionError(
            "There is nothing to change. Name a field to set. An empty value means not given, so "
            "to remove something, name it in clear."
        )
    return {"type": stored["type"]} | patch


def _removals(stored: Json, clear: Sequence[str]) -> Json:
    patch: Json = {}
    for path in clear:
        name, _, key = path.partition(".")
        if path == "filter":
            patch[name] = {}
        elif path in ("metadata", "delivery_metadata"):
            patch[name] = dict.fromkeys(stored.get(name) or {})
        elif name in MERGED and key in (stored.get(name) or {}):
            patch.setdefault(name, {})[key] = None
        else:
            raise ActionError(
                f"Nothing was changed: {path[:80]!r} cannot be cleared. clear takes filter, "
                "metadata, delivery_metadata, or a key that is set, as in config.KEY."
            )
    return patch


def _edited_headers(stored: Json, changes: Json, gone: Sequence[str]) -> str | None:
    if {name.lower() for name in gone} - {name.lower() for name in stored}:
        raise ActionError(f"Nothing was changed: its custom headers are: {', '.join(stored)}.")
    replaced = {name.lower() for name in (*changes, *gone)}
    headers = {name: v for name, v in stored.items() if name.lower() not in replaced} | changes
    return json.dumps(headers) if headers else None
