"""Turns an action's `Undo` into a call that this server accepts, or says why there is none."""

from typing import Any

from hookdeck_mcp import _json
from hookdeck_mcp._call import guard
from hookdeck_mcp._call.context import Call
from hookdeck_mcp._declare.change import Irreversible, Undo
from hookdeck_mcp._errors import RefusalError
from hookdeck_mcp._json import Json
from hookdeck_mcp._table.catalog import Entry


def obstacle(call: Call, entry: Entry, undo: Undo | Irreversible) -> Irreversible | None:
    """What is known, before the change is made, to keep it from being undone."""
    if isinstance(undo, Irreversible):
        return undo
    inverse = call.catalog.sibling(entry, undo.action)
    if inverse.withheld:
        return Irreversible(f"This server does not offer the inverse, {undo.action}.")
    if callable(undo.arguments):
        return None
    return _fault_of(call, inverse, undo.arguments)


def undo_call(
    call: Call, entry: Entry, undo: Undo | Irreversible, reply: Any
) -> Json | Irreversible:
    """For a change that was made, and answered with `reply`."""
    if isinstance(undo, Irreversible):
        return undo
    try:
        arguments = undo.arguments(reply) if callable(undo.arguments) else undo.arguments
    except (KeyError, TypeError):  # The change stands, so this must not fail the call.
        return Irreversible("The API's reply does not name the record that it made.")
    if found := obstacle(call, entry, Undo(undo.action, arguments)):
        return found
    inverse = call.catalog.sibling(entry, undo.action)
    # The session may have moved to another project by the time that it is sent.
    if call.log.project and "project" in inverse.action.parameters:
        arguments = arguments | {"project": call.log.project.id}
    return inverse.call(arguments)


def _fault_of(call: Call, inverse: Entry, arguments: Json) -> Irreversible | None:
    if _json.size(arguments) > call.options.max_result_bytes // 2:
        return Irreversible("The old value is too large to return within --max-result-bytes.")
    if call.redactor(inverse).redact(arguments) != arguments:
        return Irreversible("The old value holds a secret, which is never returned.")
    try:
        guard.accepted_arguments(call.catalog, inverse, arguments)
    except RefusalError:
        return Irreversible(f"{inverse.label} would refuse the old value.")
    return None
