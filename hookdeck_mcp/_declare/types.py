"""Argument types that most plugins need."""

from datetime import datetime
from typing import Annotated, Any, TypedDict

from pydantic import AfterValidator, Field

from hookdeck_mcp._declare.arg import Arg, Noted
from hookdeck_mcp._times import NAMED_DAYS, parse_time, timestamp

_EARLIEST_YEAR = 1900
_NO_CURSOR = ("null", "NULL", "None", "none", "undefined", "false", False, 0, "[]", "{}", '""')


def _one_segment(id: str) -> str:
    # Servers decode %2F before they route, so escaping a slash would not contain it.
    id = id.strip()
    if "/" in id or "\\" in id or id in (".", "..") or not id.isprintable():
        raise ValueError("must be one id, without slashes or control characters, and not . or ..")
    if len(id) > 255:
        raise ValueError("must be at most 255 characters")
    return id


def _time(value: Any) -> datetime | Noted:
    moment = parse_time(value)
    if moment.year < _EARLIEST_YEAR:
        raise ValueError(f"is before the year {_EARLIEST_YEAR}. Give a later time, such as 30d")
    day = str(value).strip().lower()
    if day in NAMED_DAYS:
        return Noted(moment, f"{day} means the start of that day in UTC: {timestamp(moment)}.")
    return moment


Id = Annotated[
    str, AfterValidator(_one_segment), Arg(fillers=("null",), takes_link=True, target=True)
]
"""An id. In a path it stays one segment, whatever the caller sent."""

Ids = Annotated[list[Id], Arg(json_type="string")]
"""Several ids, published as a string so that `get` and `list` can share the argument."""

Time = Annotated[datetime, Arg(parse=_time, json_type="string", example="2h")]
"""ISO 8601, a Unix time, a date from a log or header, `now`, `today`, or a time ago: `15m`."""

Cursor = Annotated[str, Arg(fillers=_NO_CURSOR)]
"""Where a page starts. The words that programs have for "nothing" mean the first page."""

Limit = Annotated[int, Field(ge=1), Arg(fillers=(0,), example=5)]
"""Rows in a page. The core lowers an argument named `limit` until the page fits the budget."""

Offset = Annotated[int, Field(ge=0), Arg("Characters to skip.", example=2)]


class Paging(TypedDict, total=False):
    """The cursors of a paged list: `**paging: Unpack[Paging]`."""

    next: Annotated[Cursor, "Cursor from pagination.next."]
    prev: Cursor
