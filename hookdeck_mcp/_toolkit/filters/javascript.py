"""How JavaScript converts and compares JSON values, which Gateway's filters inherit."""

import json
import math
import re
from decimal import Decimal
from typing import Any

_WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_DECIMAL = re.compile(r"[+-]?(Infinity|(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?)", re.ASCII)
_OTHER_BASE = re.compile(r"0(x[0-9a-f]+|o[0-7]+|b[01]+)", re.ASCII | re.IGNORECASE)
_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_LONGEST_ARRAY = 2**32 - 1
_METHODS = (
    *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString"),
    *("toString", "valueOf", "__defineGetter__", "__defineSetter__"),
    *("__lookupGetter__", "__lookupSetter__"),
)

FUNCTION: dict[str, Any] = {}
"""Stands for a method: an object without keys, which has no JSON form."""
INHERITED: dict[str, Any] = dict.fromkeys(_METHODS, FUNCTION) | {"__proto__": {}}
"""What every object has under these keys, which are therefore never missing."""


def is_truthy(value: Any) -> bool:
    """Unlike in Python, an empty list or object counts as true."""
    return isinstance(value, dict | list) or bool(value)


def to_number(value: str | float) -> float:
    """A 64-bit float, as `Number(value)` gives. Text that is no number gives NaN."""
    if isinstance(value, str):
        return _parse_number(value.strip(_WHITESPACE))
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _parse_number(text: str) -> float:
    if not text:
        return 0.0
    if _DECIMAL.fullmatch(text):
        return float(text)
    if _OTHER_BASE.fullmatch(text):
        return to_number(int(text, base=0))
    return math.nan


def number_text(value: float) -> str:
    """As `String(value)` gives: 1.0 is "1", and only extreme numbers have an exponent."""
    number = to_number(value)
    if number == 0:
        return "0"
    digits = Decimal(repr(number)).normalize()
    return f"{digits:f}" if 1e-6 <= abs(number) < 1e21 else f"{digits:e}"


def loosely_equal(left: Any, right: Any) -> bool:
    """`left == right` for two scalars."""
    if left is None or right is None:
        return left is right
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    return to_number(left) == to_number(right)


def code_units(text: str) -> bytes:
    """Bytes that sort as JavaScript sorts texts, which is by UTF-16 code unit."""
    return text.encode("utf-16-be", errors="surrogatepass")


def is_array_index(key: str) -> bool:
    return bool(_ARRAY_INDEX.fullmatch(key)) and int(key) < _LONGEST_ARRAY


def ordered_keys(record: dict[str, Any]) -> list[str]:
    """An object keeps its keys in the order given, but puts those that are integers first."""
    integers = sorted(filter(is_array_index, record), key=int)
    return integers + [key for key in record if not is_array_index(key)]


def stringify(value: Any) -> str:
    """As `JSON.stringify(value)` gives."""
    if isinstance(value, dict):
        pairs = (f"{stringify(key)}:{stringify(value[key])}" for key in ordered_keys(value))
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(stringify, value)) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return number_text(value)
    return json.dumps(value, ensure_ascii=False)
