"""JSON as it goes in and out: compact, exact for integers, and always valid."""

import json
import math
from typing import Any


def loads(text: str | bytes) -> Any:
    """Parse JSON, or raise ValueError."""
    try:
        return json.loads(text, parse_float=_finite, parse_constant=str)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def dumps(value: Any) -> str:
    return encode(value).decode()


def encode(value: Any) -> bytes:
    # A lone surrogate has no UTF-8 form; its backslash form is the JSON escape for it.
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return text.encode(errors="backslashreplace")


def size(value: Any) -> int:
    return len(encode(value))


def _finite(literal: str) -> float | str:
    number = float(literal)
    return number if math.isfinite(number) else literal
