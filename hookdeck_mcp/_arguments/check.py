"""Checks a call's arguments. Each one is applied or refused, never dropped."""

from typing import Any

from hookdeck_mcp._arguments.fillers import is_filler_of_any_type
from hookdeck_mcp._arguments.limits import refuse_oversized
from hookdeck_mcp._arguments.values import (
    ArgumentReader,
    UnknownNameError,
    field_named,
    has_filters,
    valid_names,
)
from hookdeck_mcp._declare.tool import SingleTool
from hookdeck_mcp._errors import RefusalError, quoted
from hookdeck_mcp._json import Json
from hookdeck_mcp._secrets.cuts import holds_cut
from hookdeck_mcp._table.catalog import Catalog, Entry

# n8n adds the first four to every call, and Gemini CLI the last.
_ADDED_BY_CLIENTS = ("toolCallId", "sessionId", "chatInput", "tool", "wait_for_previous")


def read_arguments(catalog: Catalog, entry: Entry, sent: Json, reader: ArgumentReader) -> Json:
    """The arguments as the action gets them."""
    refuse_oversized(sent)
    meant = {name: raw for name, raw in sent.items() if not _is_excused(catalog, entry, name, raw)}
    try:
        if entry.action.changes:
            _refuse_cuts(meant)
        arguments = reader.fields(entry.action.parameters, meant)
    except UnknownNameError as error:
        raise RefusalError(f"{entry.label}: {_explain_unknown(catalog, entry, error)}") from None
    except RefusalError as error:
        raise RefusalError(f"{entry.label}: {error}") from None
    if "next" in arguments and "prev" in arguments:
        raise RefusalError(f"{entry.label}: give next or prev, not both.")
    return arguments


def _is_excused(catalog: Catalog, entry: Entry, name: str, raw: Any) -> bool:
    """Whether a client added it, or it is a filler for another action of the tool.

    A tool's actions share one schema, and some models fill in all of it. Actions that this
    server withholds count too, so that a call means the same on every server.
    """
    if _takes(entry, name):
        return False
    if name == "action":
        return not isinstance(entry.tool, SingleTool)
    if name in _ADDED_BY_CLIENTS:
        return True
    if not is_filler_of_any_type(raw):
        return False
    # Every action does what dry_run=false asks for.
    return name == "dry_run" or bool(_actions_that_take(catalog, entry, name))


def _explain_unknown(catalog: Catalog, entry: Entry, error: UnknownNameError) -> str:
    others = _actions_that_take(catalog, entry, error.name)
    offered = [other.action.name for other in others if not other.withheld]
    if not offered:
        return str(error)
    return (
        f"{error.name} does not apply to this action, only to {', '.join(offered)}. "
        f"{valid_names(entry.action.parameters)}"
    )


def _actions_that_take(catalog: Catalog, entry: Entry, name: str) -> list[Entry]:
    """The tool's other actions that take this argument."""
    siblings = [other for other in catalog.entries.values() if other.tool is entry.tool]
    return [other for other in siblings if other is not entry and _takes(other, name)]


def _takes(entry: Entry, name: str) -> bool:
    parameters = entry.action.parameters
    if name == "filters" and has_filters(parameters):
        return True
    return field_named(name, parameters) is not None


def _refuse_cuts(sent: Json) -> None:
    for name, raw in sent.items():
        if holds_cut(raw):
            raise RefusalError(
                f"{quoted(name)} holds a value that was cut to fit a result, and writing it would "
                "lose the rest. Nothing was changed. Leave out what should stay as it is, or give "
                "the whole value."
            )
