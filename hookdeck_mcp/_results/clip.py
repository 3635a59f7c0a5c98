"""Cuts JSON data down to a size. It stays JSON, and each cut is marked where it was made."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import islice
from typing import Any

from hookdeck_mcp import _json

# Records keep their fields, and ids and times their text, however tight the room.
_MIN_KEYS = 32
_MIN_CHARACTERS = 64
_BYTES_PER_ITEM = 16
_MAX_DEPTH = 32


def largest(limit: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `limit` that fits, or -1."""
    return bisect_left(range(limit + 1), True, key=lambda number: not fits(number)) - 1


def clip_to_fit(value: Any, room: int) -> Any:
    """`value` within `room` bytes. The longest texts and lists give way first."""
    if _json.size(value) <= room:
        return value
    allowance = largest(room, lambda number: _json.size(_clip(value, number)) <= room)
    if allowance >= 0:
        return _clip(value, allowance)
    text = _json.dumps(value)
    length = largest(room, lambda number: _json.size(_cut_text(text, number)) <= room)
    return _cut_text(text, max(length, 0))


def _cut_text(text: str, length: int) -> str:
    rest = len(text) - length
    return text if rest <= 0 else f"{text[:length]}…[cut: {rest} more characters]"


def _clip(value: Any, allowance: int, depth: int = 0) -> Any:
    items = max(allowance // _BYTES_PER_ITEM, 1)
    if isinstance(value, str):
        return _cut_text(value, max(allowance, _MIN_CHARACTERS))
    if not isinstance(value, dict | list):
        return value
    if depth > min(items + 2, _MAX_DEPTH):
        return "…[cut: nested data]"
    if isinstance(value, list):
        rest = len(value) - items
        head = [_clip(item, allowance, depth + 1) for item in value[:items]]
        return [*head, f"…[cut: {rest} more items]"] if rest > 0 else head
    kept = islice(value.items(), max(items, _MIN_KEYS))
    clipped = {key: _clip(item, allowance, depth + 1) for key, item in kept}
    rest = len(value) - len(clipped)
    return clipped | {"…": f"[cut: {rest} more keys]"} if rest > 0 else clipped
