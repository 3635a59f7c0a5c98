"""Filters on a whole number, as people write them: 3, "502,504", "5xx", "2-4" or ">=2"."""

import json
import re
from typing import Any

CountFilter = int | list[int] | dict[str, int]
"""One number, any of several, or a range with `gte` and `lte`."""

_COMPARISONS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
# How the API spells "less than" is unconfirmed, and it ignores what it does not know.
_INCLUSIVE = {"gt": ("gte", 1), "gte": ("gte", 0), "lt": ("lte", -1), "lte": ("lte", 0)}
_HTTP_STATUSES = range(200, 601)
_MAX_CHARACTERS = 1000
_FORMS = "must be a whole number, several with commas, or a range such as 500-599, 5xx or >=2"


def parse_count(value: Any) -> CountFilter:
    if isinstance(value, str) and value.strip().startswith(("{", "[")):
        value = _decoded(value)
    if isinstance(value, dict):
        return _range(value)
    if isinstance(value, list):
        value = ",".join(map(str, value))
    text = str(value).strip().lower()
    if compared := re.fullmatch(r"([<>]=?) *(\d+)", text):
        return _range({_COMPARISONS[compared[1]]: compared[2]})
    if re.fullmatch(r"[1-9]xx", text):
        return _range({"gte": f"{text[0]}00", "lte": f"{text[0]}99"})
    if span := re.fullmatch(r"(\d+) *- *(\d+)", text):
        return _range({"gte": span[1], "lte": span[2]})
    numbers = [_whole(part) for part in text.split(",")]
    return numbers if len(numbers) > 1 else numbers[0]


def parse_response_statuses(value: Any) -> CountFilter:
    statuses = parse_count(value)
    if isinstance(statuses, dict):
        # A range may reach past the statuses that exist, as ">0" does.
        lowest = max(statuses.get("gte", 0), _HTTP_STATUSES[0])
        highest = min(statuses.get("lte", _HTTP_STATUSES[-1]), _HTTP_STATUSES[-1])
        if lowest <= highest:
            bounds = {"gte": lowest, "lte": highest}
            return {name: bounds[name] for name in statuses}
    elif all(status in _HTTP_STATUSES for status in _as_list(statuses)):
        return statuses
    raise ValueError(
        "must be from 200 to 600. An attempt that got no response has no status: filter those by "
        "error_code, such as TIMEOUT or CONNECTION_REFUSED"
    )


def _as_list(numbers: int | list[int]) -> list[int]:
    return numbers if isinstance(numbers, list) else [numbers]


def _decoded(text: str) -> Any:
    try:
        return json.loads(text[:_MAX_CHARACTERS])
    except (ValueError, RecursionError):
        raise ValueError(_FORMS) from None


def _whole(value: Any) -> int:
    text = str(value).strip()
    if re.fullmatch(r"0[0-9]{2}", text):
        raise ValueError("must have no thousands separator, since a comma parts several numbers")
    if not re.fullmatch(r"[0-9]{1,9}(\.0)?", text):
        raise ValueError(_FORMS)
    return int(float(text))


def _range(comparisons: dict[str, Any]) -> dict[str, int]:
    if not comparisons or comparisons.keys() - _INCLUSIVE.keys():
        raise ValueError("takes only gt, gte, lt and lte in a range")
    bounds: dict[str, int] = {}
    for comparison, bound in comparisons.items():
        name, step = _INCLUSIVE[comparison]
        if name in bounds:
            raise ValueError("gives the same end of a range twice")
        bounds[name] = _whole(bound) + step
    if "lte" in bounds and bounds["lte"] < bounds.get("gte", 0):
        raise ValueError("is a range that ends before it starts, so nothing could match")
    return bounds
