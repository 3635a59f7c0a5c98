"""Turns names into ids, with the look-up that an argument's type declares."""

from typing import Any, Self

from hookdeck_mcp._declare.arg import Lookup
from hookdeck_mcp._errors import ActionError, quoted

_MAX_LISTED = 10


class Reference(str):
    """A checked argument that may be an id or a name."""

    lookup: Lookup

    def __new__(cls, text: str, lookup: Lookup) -> Self:
        reference = super().__new__(cls, text)
        reference.lookup = lookup
        return reference


async def resolve(api: object, value: Any, *, doubt_ids: bool = False) -> Any:
    """`value` with an id for each reference.

    What looks like an id costs no request. With `doubt_ids` it is tried as a name too, since
    nothing stops people from naming a record like an id.
    """
    if isinstance(value, dict):
        return {key: await resolve(api, item, doubt_ids=doubt_ids) for key, item in value.items()}
    if isinstance(value, list):
        return [await resolve(api, item, doubt_ids=doubt_ids) for item in value]
    if not isinstance(value, Reference):
        return value
    lookup, text = value.lookup, str(value)
    looks_like_id = text.startswith(lookup.id_prefix)
    if looks_like_id and not doubt_ids:
        return text
    matches = await lookup.find(api, text)
    if len(matches) > 1:
        listed = [f"{id} ({label})" for id, label in matches.items()][:_MAX_LISTED]
        raise ActionError(
            f"The {lookup.noun} name {quoted(text)} is ambiguous, so nothing was done. "
            f"Use the id of one of its {len(matches)} matches: {', '.join(listed)}."
        )
    if not matches and not looks_like_id:
        raise ActionError(f"No {lookup.noun} is named {quoted(text)}. {lookup.hint}".strip())
    return next(iter(matches), text)
