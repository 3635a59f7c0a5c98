"""Edits a transformation's code by replacing one piece, so that long code is never resent."""

from hookdeck_mcp import Json, RefusalError

_SHORT_CODE = 2000
_LEAST_CONTEXT = 16


def replaced(code: str, old: str, new: str) -> str:
    if old not in code:
        raise RefusalError(
            "old_code is not in the stored code. Copy it exactly, with its spaces and line breaks, "
            "from gateway_transformations read_code."
        )
    if not _occurs_once(old, code):
        raise RefusalError(
            "old_code occurs more than once in the stored code. Include more of what surrounds it."
        )
    return code.replace(old, new)


def restore(before: str, after: str) -> Json:
    """The arguments of an update that makes `before` of `after`: all of it, or one piece."""
    if before == after:
        return {}
    if len(before) <= _SHORT_CODE:
        return {"code": before}

    start = _shared_length(before, after)
    end = _shared_length(before[start:][::-1], after[start:][::-1])
    context = _LEAST_CONTEXT
    while context < len(after):
        head, tail = max(start - context, 0), max(end - context, 0)
        piece = after[head : len(after) - tail]
        if piece.strip() and _occurs_once(piece, after):
            return {"old_code": piece, "new_code": before[head : len(before) - tail]}
        context *= 2
    return {"code": before}


def _shared_length(one: str, other: str) -> int:
    """How many characters both begin with."""
    length = min(len(one), len(other))
    return next((index for index in range(length) if one[index] != other[index]), length)


def _occurs_once(piece: str, code: str) -> bool:
    """`str.count` would miss occurrences that overlap."""
    return code.find(piece, code.find(piece) + 1) < 0
