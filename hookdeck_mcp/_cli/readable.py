"""Lays a call's result out for a person at a terminal."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from hookdeck_mcp import _json
from hookdeck_mcp._call.outcome import Success
from hookdeck_mcp._cli.clients import arguments_for
from hookdeck_mcp._json import Json
from hookdeck_mcp._options import Options
from hookdeck_mcp._results.paging import is_page, next_cursor

_FIRST_COLUMNS = ("id", "name", "status")
_GAP = "  "


class Readable:
    """A list becomes a table, other data an outline, and a suggested call a command to paste."""

    def __init__(self, console: Console, options: Options) -> None:
        self._console = console
        self._options = options

    def print(self, result: Success) -> None:
        # As plain JSON, whatever the action returned.
        data, suggestions = _json.loads(_json.encode([result.data, result.suggestions]))
        data = self._with_commands(data, suggestions)
        if is_page(data):
            self._print_page(data)
        else:
            self._print_outline(data)

        self._console.print()
        if result.undo:
            self._print_outline({"undo": self._command(result.undo)})
        if result.undo_impossible:
            self._print_outline({"cannot be undone": result.undo_impossible})
        for note in result.notes:
            self._console.print(_printable(note), style="yellow")
        if result.project:
            self._console.print(_printable(f"Project: {result.project.label}"), style="dim")

    def _print_page(self, page: Json) -> None:
        rows = page["models"]
        if not rows:
            self._console.print("No rows.")
        elif len(rows) > 1 and all(isinstance(row, dict) for row in rows):
            self._print_table(rows)
        else:
            self._print_outline(rows)
        rest = {key: page[key] for key in page if key not in ("models", "pagination", "count")}
        if rest:
            self._print_outline(rest)
        if cursor := next_cursor(page):
            more = f"For more, add --all or {shlex.quote(f'next={cursor}')}"
            self._console.print(_printable(more), style="dim")

    def _print_table(self, rows: Sequence[Json]) -> None:
        """As many whole columns as fit. A cut id could not be pasted into the next call."""
        keys = list(dict.fromkeys(key for row in rows for key in row))
        keys.sort(key=lambda key: _column_rank(key, rows))
        columns: list[list[str]] = []
        left_out = []
        room = self._console.width
        for key in keys:
            cells = [_printable(key), *(_cell(row.get(key)) for row in rows)]
            width = max(map(cell_len, cells))
            if width <= room:
                columns.append([set_cell_size(cell, width) for cell in cells])
                room -= width + len(_GAP)
            else:
                left_out.append(_printable(key))
        if not columns:
            self._print_outline(rows)
            return

        heading, *lines = (_GAP.join(cells).rstrip() for cells in zip(*columns, strict=True))
        self._console.print(heading, style="bold")
        self._console.print("\n".join(lines))
        if left_out:
            remark = f"No room for {', '.join(left_out)}. A pipe gets everything, as JSON."
            self._console.print(remark, style="dim")

    def _print_outline(self, value: Any) -> None:
        for line in _outline(value):
            self._console.print(line)

    def _with_commands(self, value: Any, suggestions: Sequence[Json]) -> Any:
        if value in suggestions:
            return self._command(value)
        if isinstance(value, dict):
            return {key: self._with_commands(item, suggestions) for key, item in value.items()}
        if isinstance(value, list):
            return [self._with_commands(item, suggestions) for item in value]
        return value

    def _command(self, call: Json) -> str | Json:
        """The call as a command with today's options, or as it is if it would not paste."""
        arguments = dict(call["arguments"])
        words = ["call", call["tool"]]
        if "action" in arguments:
            words.append(arguments.pop("action"))
        for key, value in arguments.items():
            words.append(f"{key}={value if isinstance(value, str) else _json.dumps(value)}")
        command = shlex.join(["hookdeck-mcp", *arguments_for(self._options, words)])
        return command if command.isprintable() else call


def _column_rank(key: str, rows: Sequence[Json]) -> int:
    """Columns with a lower rank are the first to get room."""
    if key in _FIRST_COLUMNS:
        return 0
    cells = {_cell(row.get(key)) for row in rows}
    if len(cells) == 1:
        return 3
    if any(cell.startswith(("{", "[")) for cell in cells):
        return 2
    return 1


def _outline(value: Any) -> Iterator[Text]:
    """Lines in the manner of YAML."""
    if not _is_nested(value):
        yield Text(_scalar(value))
    elif isinstance(value, list):
        for item in value:
            first, *rest = _outline(item)
            yield Text("- ") + first
            yield from (Text("  ") + line for line in rest)
    else:
        for key, item in value.items():
            label = Text.assemble((f"{_printable(key)}:", "cyan"))
            if _is_nested(item):
                yield label
                yield from (Text("  ") + line for line in _outline(item))
            else:
                yield label + f" {_scalar(item)}"


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list) and len(value) > 0


def _cell(value: Any) -> str:
    """In a table, a record that a row embeds goes by its name."""
    if value is None:
        return ""
    if isinstance(value, dict) and "id" in value and "name" in value:
        return _scalar(value["name"])
    return _scalar(value)


def _scalar(value: Any) -> str:
    return _printable(value if value and isinstance(value, str) else _json.dumps(value))


def _printable(text: str) -> str:
    """With control characters spelled out, so that a payload cannot steer the terminal."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )
