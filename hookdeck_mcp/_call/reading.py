"""Runs an action that reads, and fits its page to the result budget."""

from hookdeck_mcp._call.api import Api
from hookdeck_mcp._call.context import Call
from hookdeck_mcp._call.outcome import Success
from hookdeck_mcp._call.result import Result
from hookdeck_mcp._json import Json
from hookdeck_mcp._results.paging import is_page, next_cursor
from hookdeck_mcp._table.catalog import Entry

_SHORTER = "The page is shorter than asked, to fit the result budget."
_NO_CURSOR = "It has no cursor. For the rest, narrow the call, or have --max-result-bytes raised."


async def read(call: Call, entry: Entry, context: Api | Call, arguments: Json) -> Success:
    """A page that is too big is fetched again, smaller, so that its cursors stay the API's own."""
    action = entry.action
    data = await action.function(context, **arguments)
    result = Result(call, entry, data)
    while "limit" in action.parameters and not action.changes:
        limit = result.smaller_limit()
        if limit is None or limit >= arguments.get("limit", limit + 1):
            break
        arguments = arguments | {"limit": limit}
        data = await action.function(context, **arguments)
        call.log.notes.append(_SHORTER)
        if not (is_page(data) and next_cursor(data)):
            call.log.notes.append(_NO_CURSOR)
        result = Result(call, entry, data)
    return result.fitted()
