"""Recognises a filter that nothing can pass, whatever the payloads are."""

from collections.abc import Iterator
from typing import Any

from hookdeck_mcp._toolkit.filters import checking
from hookdeck_mcp._toolkit.filters.conditions import Condition, conditions
from hookdeck_mcp._toolkit.filters.operators import Dialect, comparisons_in, is_number


def why_filter_cannot_match(wanted: Any, dialect: Dialect = "outpost") -> str | None:
    """The reason, or None if some payload may pass.

    >>> why_filter_cannot_match({"total": {"$gt": 100, "$lt": 10}})
    'no number is within the bounds on total'
    """
    required = (condition for condition in conditions(wanted) if condition.required)
    return next((reason for each in required for reason in _reasons(each, dialect)), None)


def _reasons(condition: Condition, dialect: Dialect) -> Iterator[str]:
    test, field = condition.test, checking.field_name(condition)
    if condition.path and (meant := checking.operator_meant(condition.path[-1])):
        yield f"{field} is taken for a key; use {meant}"
    if not isinstance(test, dict):
        return
    if test.get("$or") == []:
        yield f"$or on {field} is empty"
    if "$or" in test:
        return
    comparisons = comparisons_in(test)
    for name, operand in comparisons.items():
        if needed := checking.operand_needed(name, operand, dialect):
            yield f"{name} on {field} takes {needed}"
    if _bounds_exclude_all(comparisons):
        yield f"no number is within the bounds on {field}"
    if condition.under_key and not comparisons:
        if "$not" in test and checking.tests_a_scalar(test["$not"]):
            yield f"$not cannot negate the value of {field}; use $neq or $nin"
        if checking.joins_scalar_tests(test):
            yield f"$and does not work on the value of {field}; put its operators in one object"


def _bounds_exclude_all(comparisons: dict[str, Any]) -> bool:
    bounds = {name: bound for name, bound in comparisons.items() if is_number(bound)}
    for lower in bounds.keys() & {"$gt", "$gte"}:
        for upper in bounds.keys() & {"$lt", "$lte"}:
            inclusive = (lower, upper) == ("$gte", "$lte")
            if bounds[lower] > bounds[upper] or (bounds[lower] == bounds[upper] and not inclusive):
                return True
    return False
