"""The marks that stand where a result was shortened, and how to find one that comes back."""

import re
from typing import Any

NESTED_DATA = "…[cut: nested data]"

# Without the ellipsis, which may come back as three dots or as a JSON escape.
_MARK = re.compile(r"\[cut: (?:\d+ more (?:characters|items|keys)|nested data)\]")


def more_characters(count: int) -> str:
    return f"…[cut: {count} more characters]"


def more_items(count: int) -> str:
    return f"…[cut: {count} more items]"


def more_keys(count: int) -> dict[str, str]:
    return {"…": f"[cut: {count} more keys]"}


def holds_cut(value: Any) -> bool:
    """Whether any text in this JSON data has one of the marks."""
    if isinstance(value, dict):
        return any(holds_cut(key) or holds_cut(item) for key, item in value.items())
    if isinstance(value, list):
        return any(holds_cut(item) for item in value)
    return isinstance(value, str) and _MARK.search(value) is not None
