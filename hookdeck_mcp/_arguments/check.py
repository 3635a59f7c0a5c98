"""Checks a call's arguments. Each one is applied or refused, never dropped."""

from hookdeck_mcp._arguments import values
from hookdeck_mcp._declare.tool import SingleTool
from hookdeck_mcp._errors import RefusalError
from hookdeck_mcp._json import Json
from hookdeck_mcp._table.catalog import Catalog, Entry

# n8n adds these to every call.
_INJECTED = ("toolCallId", "sessionId", "chatInput", "tool")


def check_arguments(catalog: Catalog, entry: Entry, sent: Json) -> Json:
    values.check_limits(sent)
    parameters = entry.action.parameters
    sent = {name: v for name, v in sent.items() if name in parameters or name not in _INJECTED}
    if not isinstance(entry.tool, SingleTool):
        sent.pop("action", None)

    def takers(name: str) -> list[str]:
        return [
            other.action.name
            for other in catalog.entries.values()
            if other.tool is entry.tool and not other.withheld and name in other.action.parameters
        ]

    try:
        arguments = values.check_fields(parameters, sent, takers=takers)
    except RefusalError as error:
        raise RefusalError(f"{entry.label}: {error}") from None
    if "next" in arguments and "prev" in arguments:
        raise RefusalError(f"{entry.label}: give next or prev, not both.")
    return arguments
