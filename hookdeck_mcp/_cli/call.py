"""`hookdeck-mcp call`: one call, or with `--all` one for each page of a list."""

import sys
from collections.abc import Sequence
from typing import Any

from rich.console import Console

from hookdeck_mcp import _json
from hookdeck_mcp._call.guard import find_entry
from hookdeck_mcp._call.outcome import Failure, Success
from hookdeck_mcp._cli.asking import call_at_terminal
from hookdeck_mcp._cli.readable import Readable
from hookdeck_mcp._declare.shape import Shape
from hookdeck_mcp._errors import ActionError, SetupError, quoted
from hookdeck_mcp._json import Json
from hookdeck_mcp._results.paging import is_page, next_cursor
from hookdeck_mcp._runtime import Runtime

_EXAMPLE = "For example: hookdeck-mcp call gateway_events list status=FAILED"
_ROWS_PER_PAGE = 100


async def call_once(console: Console, runtime: Runtime, words: Sequence[str]) -> None:
    tool, arguments = _parse(runtime, words)
    result = await _send(runtime, tool, arguments)
    if sys.stdout.isatty():
        Readable(console, runtime.options).print(result)
    else:
        _print_json_line(result.envelope())


async def call_for_all_pages(runtime: Runtime, words: Sequence[str]) -> None:
    """Only rows go to stdout. Notes go to stderr, each once."""
    tool, arguments = _parse(runtime, words)
    entry = find_entry(runtime.catalog, tool, arguments.get("action"))
    if entry.action.write or entry.action.changes:
        raise SetupError(f"--all repeats a call, so it is for reads. {entry.label} is not one.")
    if "prev" in arguments:
        raise SetupError("--all pages forwards. Leave out prev, or give next to start from.")
    parameters = entry.action.parameters
    if "limit" in parameters and "next" in parameters:
        arguments.setdefault("limit", str(_rows_per_page(parameters["limit"])))

    notes_shown: set[str] = set()
    cursors_followed: set[str] = set()
    result = await _send(runtime, tool, arguments)
    while True:
        if not is_page(result.data):
            raise ActionError(f"{entry.label} does not return a list. Call it without --all.")
        for row in result.data["models"]:
            _print_json_line(row)
        sys.stdout.flush()
        for note in result.notes:
            if note not in notes_shown:
                notes_shown.add(note)
                print(note, file=sys.stderr)

        cursor = next_cursor(result.data)
        if cursor is None:
            return
        if cursor in cursors_followed:
            raise ActionError("The API gave the same cursor twice, so the list is incomplete.")
        cursors_followed.add(cursor)
        try:
            result = await _send(runtime, tool, arguments | {"next": cursor})
        except ActionError as error:
            raise ActionError(
                f"{error}\nThe list is incomplete. To go on from here, add next={cursor!r}."
            ) from None


def _rows_per_page(limit: Shape) -> int:
    """More than a model would be given, so that a long list takes few requests."""
    ceilings = [getattr(constraint, "le", _ROWS_PER_PAGE) for constraint in limit.constraints]
    return min([_ROWS_PER_PAGE, *ceilings])


def _parse(runtime: Runtime, words: Sequence[str]) -> tuple[str, Json]:
    """The tool and its arguments. Values stay text: they are converted as a model's would be."""
    if not words:
        raise SetupError(f"call needs a tool. {_EXAMPLE}")
    tool, *pairs = words
    if tool == "hookdeck_login" and not runtime.options.demo:
        raise SetupError(
            "A sign-in outlasts one call. Run hookdeck-mcp login, or doctor to check it."
        )
    if pairs and "=" not in pairs[0]:
        pairs[0] = f"action={pairs[0]}"
    arguments: Json = {}
    for number, pair in enumerate(pairs, start=1):
        key, equals, value = pair.partition("=")
        if not equals:
            raise SetupError(f"Argument {number} after the tool is not key=value. {_EXAMPLE}")
        if arguments.setdefault(key, value) != value:
            raise SetupError(
                f"{quoted(key)} is given twice. Put several values in one, with commas."
            )
    return tool, arguments


async def _send(runtime: Runtime, tool: str, arguments: Json) -> Success:
    outcome = await call_at_terminal(runtime, tool, arguments)
    if isinstance(outcome, Failure):
        raise ActionError(outcome.message)
    return outcome


def _print_json_line(value: Any) -> None:
    # As bytes, so that the result is UTF-8 whatever the locale is.
    sys.stdout.buffer.write(_json.encode(value) + b"\n")
