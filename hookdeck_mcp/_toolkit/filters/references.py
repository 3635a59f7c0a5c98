"""Gateway's `$ref`: a JSONPath to another value of the same input.

This follows the JavaScript package that Gateway uses, where it departs from the JSONPath standard
and so from Python's libraries. A wildcard takes only the first child, a list has a `length`, an
index cannot be negative, and a quoted key has no escapes.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from hookdeck_mcp._toolkit.filters.javascript import is_array_index, ordered_keys

_INTEGER = r"-?(?:0|[1-9][0-9]{0,17})"
_SLICE = rf"(?:{_INTEGER})?:(?:{_INTEGER})?(?::(?:{_INTEGER})?)?"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_SUBSCRIPT = re.compile(rf"{_SLICE}|{_INTEGER}|{_QUOTED}")
_STEP = re.compile(
    rf"(?P<dots>\.\.?)(?P<member>\*|[A-Za-z_][A-Za-z0-9_]*|{_INTEGER})"
    rf"|(?P<deep>\.\.)?\[(?P<subscripts>\*|(?:{_SUBSCRIPT.pattern})(?:,(?:{_SUBSCRIPT.pattern}))*)\]"
)
_FORBIDDEN_KEYS = ("constructor", "prototype", "__proto__")

_Selector = str | int | slice | None
"""A key, an index, a range of indexes, or None for any child."""


class InvalidReferenceError(ValueError):
    """The path cannot be read, or there is no object or list to look in."""


class _Step(NamedTuple):
    selectors: list[_Selector]
    at_any_depth: bool


def resolve(reference: Any, root: Any, indexes: Sequence[int]) -> Any:
    """The first value at that path, or None. Each `$index` stands for one of `indexes`."""
    if not isinstance(reference, str) or not isinstance(root, dict | list):
        raise InvalidReferenceError
    if "[$index]" in reference:
        for index in indexes:
            reference = reference.replace("$index", str(index), 1)
    found = [root]
    for step in _parse(reference):
        found = [child for parent in found for child in _select(parent, step)]
    return found[0] if found else None


def is_readable(reference: Any) -> bool:
    """Whether `resolve` understands this path. It evaluates no script expression."""
    try:
        resolve(reference, {}, [0] * str(reference).count("$index"))
    except InvalidReferenceError:
        return False
    return True


@lru_cache(maxsize=256)
def _parse(reference: str) -> list[_Step]:
    if reference.startswith(("$", "[")):
        path = reference.removeprefix("$")
    elif reference.startswith("."):
        raise InvalidReferenceError
    elif reference.startswith(("*.", "*[")):
        # The package reads the first of several steps as a key, whatever it is.
        path = f"['*']{reference[1:]}"
    else:
        path = f".{reference}"
    steps = []
    position = 0
    while position < len(path):
        step = _STEP.match(path, position)
        if step is None:
            raise InvalidReferenceError
        steps.append(_Step(_selectors(step), at_any_depth=".." in (step["dots"], step["deep"])))
        position = step.end()
    return steps


def _selectors(step: re.Match[str]) -> list[_Selector]:
    if "*" in (step["member"], step["subscripts"]):
        return [None]
    if step["member"]:
        selectors: list[_Selector] = [step["member"]]
    else:
        selectors = [_subscript(text) for text in _SUBSCRIPT.findall(step["subscripts"])]
    if any(selector in _FORBIDDEN_KEYS for selector in selectors):
        raise InvalidReferenceError
    return selectors


def _subscript(text: str) -> _Selector:
    if text[0] in "'\"":
        return text[1:-1]
    if ":" not in text:
        return int(text)
    bounds = slice(*(int(bound) if bound else None for bound in text.split(":")))
    if bounds.step == 0:
        raise InvalidReferenceError
    return bounds


def _select(parent: Any, step: _Step) -> list[Any]:
    if step.at_any_depth:
        return list(islice(_descendants(parent, step.selectors), 1))
    if step.selectors == ["length"] and isinstance(parent, list):
        return [len(parent)]
    # A child that is selected twice is kept once, so that repeats cannot multiply the work.
    keys = dict.fromkeys(key for selector in step.selectors for key in _keys(parent, selector))
    return [parent[key] for key in keys]


def _descendants(parent: Any, selectors: Sequence[_Selector]) -> Iterator[Any]:
    for selector in selectors:
        yield from (parent[key] for key in _keys(parent, selector))
    for key in _all_keys(parent):
        yield from _descendants(parent[key], selectors)


def _keys(parent: Any, selector: _Selector) -> Sequence[Any]:
    if selector is None:
        return _all_keys(parent)[:1]
    if isinstance(parent, dict):
        return [selector] if isinstance(selector, str) and selector in parent else []
    indexes = _all_keys(parent)
    if isinstance(selector, slice):
        return indexes[selector]
    if isinstance(selector, str) and is_array_index(selector):
        selector = int(selector)
    return [selector] if selector in indexes else []


def _all_keys(parent: Any) -> Sequence[Any]:
    if isinstance(parent, dict):
        return ordered_keys(parent)
    return range(len(parent) if isinstance(parent, list) else 0)
