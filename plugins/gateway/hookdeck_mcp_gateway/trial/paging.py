"""Fits the rows of an answer into its 4,000 B, and pages the rest."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field

from hookdeck_mcp import Api, Arg, Json, given

ANSWER_BYTES = 4000

RowsToSkip = Annotated[int, Field(ge=0), Arg("From next_page.", example=1)]


def fitting_page(
    api: Api,
    answer: Json,
    key: str,
    rows: Sequence[Json],
    offset: int,
    page_at: Callable[[int], Json | None],
) -> Json:
    """`answer` with the rows from `offset` on under `key`, and the call for those left out."""
    remaining = rows[offset:]
    room = api.room_within(ANSWER_BYTES) - _size(answer | {key: []})
    if len(fitting(remaining, room)) == len(remaining):
        return answer | {key: remaining}
    room -= _size({"left_out": len(rows), "next_page": page_at(len(rows))})
    shown = fitting(remaining, room)
    rest = given(left_out=len(remaining) - len(shown), next_page=page_at(offset + len(shown)))
    return answer | {key: shown} | rest


def fitting(rows: Sequence[Json], room: int) -> list[Json]:
    """The first rows that fit. There is at least one, so that paging always moves on."""
    for count, row in enumerate(rows):
        room -= _size(row) + 1
        if room < 0 and count:
            return list(rows[:count])
    return list(rows)


def _size(value: Any) -> int:
    # Counted with escapes, which is never less than the result takes.
    return len(json.dumps(value, separators=(",", ":")))
