"""Cuts the rows of a list down to the paths that the caller asked for."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator

from hookdeck_mcp import _json
from hookdeck_mcp._call.api import Api
from hookdeck_mcp._declare.arg import Arg
from hookdeck_mcp._errors import quoted
from hookdeck_mcp._json import Json

MAX_FIELDS = 20
_MAX_PATH_LENGTH = 200
_STEP = re.compile(r"[^.\[\]]+")


def _valid_paths(paths: list[str]) -> list[str]:
    if len(paths) > MAX_FIELDS:
        raise ValueError(f"takes at most {MAX_FIELDS} paths")
    for path in paths:
        if len(path) > _MAX_PATH_LENGTH or not _STEP.match(path.strip()):
            raise ValueError(
                f"must be paths such as body.items[0].sku, of up to {_MAX_PATH_LENGTH} characters"
            )
    return [path.strip() for path in paths]


Fields = Annotated[
    list[str],
    AfterValidator(_valid_paths),
    Arg("250 rows of only id and these paths, e.g. body.order.id.", example=["body.id"]),
]
"""The paths to show of each row: `fields: Fields | None = None`. See `pick_fields`."""


def pick_fields(
    api: Api, page: Json, fields: Sequence[str], root: Callable[[Json], Json] | None = None
) -> Json:
    """The page with rows of only the id and these paths, each under the path as its key.

    Secrets are masked first. `root` turns a row into the object at which the paths start. Values
    leave their declared places, so list the new keys among the tool's `untrusted` paths.

        orders = Tool("orders", "...", untrusted=["models.notes*"])
        pick_fields(api, page, ["notes.text"])  # rows such as {"id": "o_1", "notes.text": "Hi"}
    """
    rows = []
    for record in api.masked(page)["models"]:
        start = root(record) if root else record
        values = {path: _value_at(start, _STEP.findall(path)) for path in fields}
        rows.append({"id": record["id"]} | values)
    never_seen = [path for path in fields if all(row[path] is None for row in rows)]
    if rows and never_seen:
        listed = ", ".join(quoted(path) for path in never_seen)
        api.note(f"No row has a value at {listed}. Get one record to see its paths.")
    return page | {"models": rows}


def _value_at(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    if isinstance(value, str):
        value = _decoded(value)
    if isinstance(value, list):
        return _value_in_list(value, steps)
    if isinstance(value, dict):
        return _value_in_object(value, steps)
    return None


def _value_in_object(value: Json, steps: list[str]) -> Any:
    # A key may itself hold dots, and header names are stored in lower case.
    for length in range(1, len(steps) + 1):
        key = ".".join(steps[:length])
        for spelling in (key, key.lower()):
            if spelling in value:
                return _value_at(value[spelling], steps[length:])
    return None


def _value_in_list(items: list[Any], steps: list[str]) -> Any:
    """An index picks one item. Any other step applies to each."""
    if steps[0].isdecimal():
        index = int(steps[0])
        return _value_at(items[index], steps[1:]) if index < len(items) else None
    rest = steps[1:] if steps[0] == "*" else steps
    values = [_value_at(item, rest) for item in items]
    return values if any(value is not None for value in values) else None


def _decoded(text: str) -> Any:
    """An API may give a body or its headers as JSON text."""
    try:
        return _json.loads(text)
    except ValueError:
        return None
