"""The JSON filter syntax that Hookdeck's products share."""

import operator
from collections.abc import Callable
from typing import Any

_ABSENT = object()
_ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
# Other query languages' operators, each with what to write instead.
_FOREIGN = {
    "$ne": "$neq",
    "$exists": "$exist",
    "$nor": "$not with $or",
    "$contains": "$in",
    "$startswith": "$startsWith",
    "$endswith": "$endsWith",
    **dict.fromkeys(("$regex", "$like"), "$startsWith, $endsWith or $in"),
}


def check_filter(wanted: Any) -> Any:
    """`wanted`, or a ValueError if it has an operator that would silently match nothing."""
    pending = [wanted]
    while pending:
        part = pending.pop()
        if isinstance(part, dict):
            for key in part.keys() & _FOREIGN:
                raise ValueError(f"has {key}, which is no operator here; use {_FOREIGN[key]}")
            pending.extend(part.values())
        elif isinstance(part, list):
            pending.extend(part)
    return wanted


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
