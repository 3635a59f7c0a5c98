"""Paging for what an API returns all at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

from hookdeck_mcp._errors import ActionError
from hookdeck_mcp._json import Json


@dataclass(frozen=True)
class Excerpt:
    """Return this for a long text. The caller gets what fits, and the offset of the rest.

    `return Excerpt(ticket["log"], offset)`, in an action that takes `offset: Offset = 0`.
    """

    text: str
    offset: int = 0

    def __post_init__(self) -> None:
        if self.offset > len(self.text):
            raise ActionError(f"offset is past the end: there are {len(self.text)} characters.")

    def page(self, length: int) -> Json:
        end = min(self.offset + length, len(self.text))
        page = {"body": self.text[self.offset : end], "offset": self.offset}
        rest = {"next_offset": end} if end < len(self.text) else {}
        return page | {"total_characters": len(self.text)} | rest


def paginate(rows: Sequence[Any], limit: int, next: str | None = None) -> Json:
    """One page of `rows`, in the form of an API's list.

    `return paginate(await api.get("/labels"), limit, next)`
    """
    if next is not None and not (next.isdecimal() and len(next) < 10):
        raise ActionError("next is not a cursor of this list. Pass pagination.next as it came.")
    start = int(next or 0)
    more = {"next": str(start + limit)} if start + limit < len(rows) else {}
    return {"models": list(rows[start : start + limit]), "pagination": more, "count": len(rows)}


def next_cursor(page: Json | None) -> str | None:
    """The cursor of the page that follows, if one does.

    `next_cursor({"models": [], "pagination": {"next": "abc"}})` is `"abc"`.
    """
    return ((page or {}).get("pagination") or {}).get("next") or None


def is_page(data: Any) -> TypeGuard[Json]:
    return isinstance(data, dict) and isinstance(data.get("models"), list)
