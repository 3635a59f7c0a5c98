"""Turns names into ids, with the look-up that an argument's type declares."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Self

from hookdeck_mcp._arguments import convert
from hookdeck_mcp._declare.arg import Lookup, Matches
from hookdeck_mcp._declare.shape import Shape
from hookdeck_mcp._errors import ActionError, RefusalError, quoted
from hookdeck_mcp._json import Json

_MAX_LISTED = 10
_NAMES_PER_REQUEST = 100
# Without `find_many`, each id that is tried as a name costs a request.
_MAX_IDS_TRIED_SINGLY = 5


class Reference(str):
    """A checked argument that may be an id, a name or a record's own URL."""

    lookup: Lookup
    is_url: bool
    found_id: str | None = None
    """Kept once it is looked up, because a call may resolve its arguments twice."""

    def __new__(cls, text: str, lookup: Lookup, *, is_url: bool = False) -> Self:
        reference = super().__new__(cls, text)
        reference.lookup = lookup
        reference.is_url = is_url
        return reference

    @property
    def looks_like_id(self) -> bool:
        return not self.is_url and self.startswith(self.lookup.id_prefix)


class ModelFields(Json):
    """The fields of a pydantic model, kept as data until its names and secrets are checked."""

    def __init__(self, values: Json, shape: Shape, name: str) -> None:
        super().__init__(values)
        self.shape = shape
        self.name = name


async def resolve(api: object, value: Any, *, ids_as_names: bool = False) -> Any:
    """`value` with an id for each reference, and with its pydantic models built.

    What looks like an id costs no request. With `ids_as_names` it is tried as a name too, since
    nothing stops people from naming a record like an id.
    """
    by_lookup: dict[Lookup, list[Reference]] = defaultdict(list)
    for reference in _references(value):
        if reference.found_id is None and (ids_as_names or not reference.looks_like_id):
            by_lookup[reference.lookup].append(reference)
    for lookup, references in by_lookup.items():
        ids = await _find_ids(api, lookup, list(dict.fromkeys(references)))
        for reference in references:
            reference.found_id = ids.get(reference)
    return _with_ids(value)


def ids_found_in(value: Any) -> set[str]:
    """The ids that `resolve` has looked up for the names in `value`."""
    return {reference.found_id for reference in _references(value) if reference.found_id}


def _references(value: Any) -> Iterator[Reference]:
    if isinstance(value, Reference):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _references(item)


def _with_ids(value: Any) -> Any:
    if isinstance(value, Reference):
        return value.found_id or str(value)
    if isinstance(value, list):
        return [_with_ids(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: _with_ids(item) for key, item in value.items()}
    if not isinstance(value, ModelFields):
        return fields
    try:
        return convert.to_python(value.shape, fields)
    except ValueError as error:
        raise RefusalError(convert.problem(value.name, error)) from None


async def _find_ids(api: object, lookup: Lookup, references: Sequence[Reference]) -> dict[str, str]:
    """The id for each reference. The first that names no single record ends the search."""
    matches: dict[str, Matches] = {}
    names = [str(reference) for reference in references if not reference.is_url]
    if lookup.find_many and len(names) > 1:
        matches = {name: {} for name in names}
        for start in range(0, len(names), _NAMES_PER_REQUEST):
            matches |= await lookup.find_many(api, names[start : start + _NAMES_PER_REQUEST])
    elif sum(reference.looks_like_id for reference in references) > _MAX_IDS_TRIED_SINGLY:
        references = [reference for reference in references if not reference.looks_like_id]

    ids: dict[str, str] = {}
    for reference in references:
        if reference.is_url and lookup.find_url:
            matches[reference] = await lookup.find_url(api, str(reference))
        elif reference not in matches:
            matches[reference] = await lookup.find(api, str(reference))
        ids[reference] = _only_match(reference, matches[reference])
    return ids


def _only_match(reference: Reference, matches: Matches) -> str:
    noun, hint = reference.lookup.noun, reference.lookup.hint
    if len(matches) > 1:
        # A URL may hold a token, so it is not repeated.
        what = "URL" if reference.is_url else f"name {quoted(reference)}"
        listed = [f"{id} ({label})" for id, label in matches.items()][:_MAX_LISTED]
        raise ActionError(
            f"The {noun} {what} is ambiguous, so nothing was done. "
            f"Use the id of one of its {len(matches)} matches: {', '.join(listed)}."
        )
    if matches:
        return next(iter(matches))
    if reference.is_url:
        raise ActionError(f"No {noun} of this project has that URL. {hint}".strip())
    if not reference.looks_like_id:
        raise ActionError(f"No {noun} is named {quoted(reference)}. {hint}".strip())
    return str(reference)
