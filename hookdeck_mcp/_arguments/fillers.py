"""Fillers: what a model sends for an argument that it does not mean to give."""

from typing import Any

from hookdeck_mcp._declare.shape import Shape

_ZERO_VALUES = (0, "null", "0", "false", "[]", "{}")  # False equals 0.


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or value in ([], {})


def is_null(shape: Shape, raw: Any) -> bool:
    """Where text is expected, the word "null" is text."""
    return raw is None or (raw == "null" and shape.kind not in ("string", "any"))


def is_declared_filler(shape: Shape, raw: Any) -> bool:
    if not shape.arg.fillers or not isinstance(raw, str | int):
        return False
    return str(raw).strip() in map(str, shape.arg.fillers)


def is_filler_of_any_type(raw: Any) -> bool:
    """For an argument that the action does not take, zero and false are fillers too."""
    return is_blank(raw) or raw in _ZERO_VALUES
