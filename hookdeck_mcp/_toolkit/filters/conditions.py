"""Takes a filter apart into its conditions, for whatever inspects one without running it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from hookdeck_mcp._toolkit.filters.operators import OPERATORS, comparisons_in


class Condition(NamedTuple):
    path: tuple[str, ...]
    """The keys that lead to the value which it tests."""
    test: Any
    under_key: bool
    """True directly under a field's key, and False at the top or inside a logical operator."""
    required: bool
    """Whether the filter fails when this does. Inside `$or` and `$not` it need not."""


def conditions(wanted: Any) -> Iterator[Condition]:
    """The filter itself and every condition in it. The operands of comparisons are data."""
    pending = [Condition((), wanted, under_key=False, required=True)]
    while pending:
        condition = pending.pop()
        yield condition
        pending.extend(reversed(list(_inside(condition))))


def _inside(outer: Condition) -> Iterator[Condition]:
    if isinstance(outer.test, list):
        yield from (outer._replace(test=item) for item in outer.test)
    if not isinstance(outer.test, dict):
        return
    # Under a key, whatever stands beside a comparison or an $or is ignored.
    overruled = bool(comparisons_in(outer.test)) or "$or" in outer.test
    required = outer.required and not (overruled and outer.under_key)
    for key, test in outer.test.items():
        if key not in OPERATORS:
            yield Condition((*outer.path, key), test, under_key=True, required=required)
        elif key == "$not":
            yield Condition(outer.path, test, under_key=False, required=False)
        elif key in ("$or", "$and") and isinstance(test, list):
            each_required = required and key == "$and"
            yield from (Condition(outer.path, item, False, each_required) for item in test)


def filter_paths(wanted: Any, *, required: bool = False) -> list[tuple[str, ...]]:
    """The fields that a filter names, each as its keys, with the fields that hold them.

    >>> filter_paths({"$or": [{"order": {"total": {"$gte": 100}}}, {"vip": True}]})
    [('order',), ('order', 'total'), ('vip',)]

    With `required`, only those that a payload must have in order to pass.
    """
    named = [each for each in conditions(wanted) if each.path]
    if required:
        named = [each for each in named if each.required and not _allows_absence(each.test)]
    return list(dict.fromkeys(each.path for each in named))


def _allows_absence(test: Any) -> bool:
    return isinstance(test, dict) and test.get("$exist") is False
