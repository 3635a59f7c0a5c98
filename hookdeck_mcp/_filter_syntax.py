"""The JSON filter syntax that Hookdeck's products share."""

import operator
from collections.abc import Callable
from typing import Any

_ABSENT = object()
_ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def matches_filter(wanted: Any, value: Any) -> bool:
    """Whether `value` passes the filter: a nested subset match with `$` operators."""
    if isinstance(wanted, dict):
        return all(
            _operator(key, part, value)
            if key.startswith("$")
            else any(
                isinstance(item, dict) and matches_filter(part, item.get(key, _ABSENT))
                for item in _each(value)
            )
            for key, part in wanted.items()
        )
    if isinstance(value, list):
        return all(any(matches_filter(part, item) for item in value) for part in _each(wanted))
    return bool(wanted == value)


def _operator(name: str, operand: Any, value: Any) -> bool:
    operators: dict[str, Callable[[], Any]] = {
        "$eq": lambda: value == operand,
        "$neq": lambda: value != operand,
        "$in": lambda: value in operand if isinstance(operand, list) else operand in value,
        "$nin": lambda: not _operator("$in", operand, value),
        "$startsWith": lambda: value.startswith(tuple(_each(operand))),
        "$endsWith": lambda: value.endswith(tuple(_each(operand))),
        "$exist": lambda: (value is not _ABSENT) == operand,
        "$or": lambda: any(matches_filter(part, value) for part in operand),
        "$and": lambda: all(matches_filter(part, value) for part in operand),
        "$not": lambda: not matches_filter(operand, value),
    }
    try:
        return bool(operators[name]() if name in operators else _ORDER[name](value, operand))
    except (TypeError, AttributeError, KeyError):
        return False


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
