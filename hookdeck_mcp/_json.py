"""JSON as it goes in and out: compact, exact for integers, and always valid."""

import json
import math
import re
from typing import Any

from pydantic_core import to_jsonable_python

Json = dict[str, Any]
"""A JSON object."""

# Controls, zero-width and direction marks, fillers, variation selectors and Unicode tags.
_INVISIBLE = re.compile(
    r"[\x80-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


class TooDeepError(ValueError):
    """The text is nested more deeply than the parser can follow."""


def given(**fields: Any) -> Json:
    """The fields that are not None, for a request body.

    `given(name="orders", description=None)` is `{"name": "orders"}`.
    """
    return {name: value for name, value in fields.items() if value is not None}


def loads(text: str | bytes) -> Any:
    """Parse JSON, or raise ValueError."""
    try:
        return json.loads(text, parse_float=_finite, parse_constant=str)
    except RecursionError:
        raise TooDeepError("nested too deeply") from None


def dumps(value: Any) -> str:
    return encode(value).decode()


def encode(value: Any) -> bytes:
    # A lone surrogate has no UTF-8 form; its backslash form is the JSON escape for it.
    return escape_invisible(_ENCODER.encode(value)).encode(errors="backslashreplace")


def escape_invisible(text: str) -> str:
    """Shows as JSON escapes the characters that a model would read and a person would not see."""
    if text.isascii():
        return text
    return _INVISIBLE.sub(lambda found: json.dumps(found[0])[1:-1], text)


def plain(value: Any) -> Any:
    """A time, a dataclass, a pydantic model or the like as JSON data."""
    return to_jsonable_python(value, fallback=_refuse)


def _refuse(value: Any) -> Any:
    raise TypeError(f"a {type(value).__name__} is not JSON data")


def size(value: Any) -> int:
    return len(encode(value))


def depth(value: Any) -> int:
    """The levels of objects and lists: 0 for `5`, and 2 for `{"a": [5]}`."""
    levels, values = 0, [value]
    while containers := [value for value in values if type(value) in (dict, list)]:
        levels, values = levels + 1, []
        for container in containers:
            values += container.values() if isinstance(container, dict) else container
    return levels


def _finite(literal: str) -> float | str:
    number = float(literal)
    return number if math.isfinite(number) else literal


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=plain)
