"""How large arguments may be."""

from typing import Any

from hookdeck_mcp import _json
from hookdeck_mcp._declare.shape import Shape
from hookdeck_mcp._errors import RefusalError

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 64
MAX_ITEMS = 1000

_TOO_LARGE = "The arguments are larger than the limit of 1 MB. Send less at once."


def refuse_oversized(value: Any) -> None:
    # Level by level, because deep data would overflow the stack of a recursive walk.
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [child for parent in level for child in _children(parent)]
        if len(level) > MAX_BYTES:
            raise RefusalError(_TOO_LARGE)
    if level:
        raise RefusalError(f"The arguments are nested deeper than the limit of {MAX_DEPTH} levels.")
    if _json.size(value) > MAX_BYTES:
        raise RefusalError(_TOO_LARGE)


def refuse_long_list(shape: Shape, items: list[Any], name: str) -> None:
    """A declared `max_length` takes the place of the general limit."""
    declared = [each.max_length for each in shape.constraints if hasattr(each, "max_length")]
    limit = declared[-1] if declared else MAX_ITEMS
    if len(items) > limit:
        raise RefusalError(
            f"{name} has {len(items):,} items, more than the limit of {limit:,}. Send fewer."
        )


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []
