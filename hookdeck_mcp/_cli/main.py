"""Parses the command line and runs one command."""

import gc
import logging
import os
import sys
from collections.abc import Collection, Sequence
from typing import NoReturn

import anyio

from hookdeck_mcp._cli.gather import gather_options
from hookdeck_mcp._cli.parser import build_parser
from hookdeck_mcp._commands import COMMANDS
from hookdeck_mcp._errors import ActionError, SetupError, quoted
from hookdeck_mcp._flags import flags_of
from hookdeck_mcp._options import Options
from hookdeck_mcp._runtime import Runtime


def main(argv: Sequence[str] | None = None) -> NoReturn:
    """Exits with 1 when a call or check fails, and 2 when the set-up is wrong."""
    flags = vars(build_parser().parse_intermixed_args(argv))
    words = flags.pop("words")
    if words and words[0] not in COMMANDS:
        flags["product"] = words.pop(0)
    elif words[:1] in (["tools"], ["doctor"]) and len(words) == 2:
        flags["product"] = words.pop()
    _log_to_stderr()
    try:
        _check_http_flags(flags)
        options = gather_options(flags)
        if not words:
            _serve(options)
        elif words[0] in COMMANDS:
            from hookdeck_mcp._cli.commands import run_command

            anyio.run(run_command, words[0], words[1:], options)
        else:
            raise SetupError(
                f"{quoted(words[0])} is not a command. Commands: {', '.join(COMMANDS)}."
            )
    except SetupError as error:
        print(f"hookdeck-mcp: {error}", file=sys.stderr)
        sys.exit(2)
    except ActionError as error:
        print(error, file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)


def _check_http_flags(given: Collection[str]) -> None:
    if "http" in given:
        return
    for field, flag in flags_of(Options).items():
        if field in given and flag.group in ("HTTP", "OAuth"):
            raise SetupError(f"Options such as {flag.name} need --http.")


def _serve(options: Options) -> None:
    # Start-up makes only long-lived objects, so collecting among them is time lost.
    gc.disable()
    runtime = Runtime(options)
    # FastMCP reads its settings when imported, by default from the working directory's .env.
    os.environ["FASTMCP_ENV_FILE"] = os.devnull
    os.environ.setdefault("FASTMCP_LOG_LEVEL", "WARNING")
    if options.http:
        from hookdeck_mcp._serve.http import serve_http as serve
    else:
        from hookdeck_mcp._serve.stdio import serve_stdio as serve
    anyio.run(serve, runtime, _resume_collecting)


def _resume_collecting() -> None:
    gc.freeze()
    gc.enable()


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("hookdeck-mcp: %(message)s"))
    logger = logging.getLogger("hookdeck_mcp")
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    logger.propagate = False
