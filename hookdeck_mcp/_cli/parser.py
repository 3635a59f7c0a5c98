"""The command line's grammar. The flags follow from the fields of `Options`."""

import argparse
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, get_args

from hookdeck_mcp._cli.help import BY_COMMAND, OVERVIEW, Help
from hookdeck_mcp._commands import COMMANDS
from hookdeck_mcp._errors import SetupError, did_you_mean, quoted
from hookdeck_mcp._flags import Flag, Group, flags_of
from hookdeck_mcp._options import Options
from hookdeck_mcp._version import VERSION


class CommandLine(NamedTuple):
    command: str | None
    """None to serve."""
    words: Sequence[str]
    """What follows the command, flags aside."""
    flags: dict[str, Any]
    """The options that were given, by field."""
    all_pages: bool


def parse(argv: Sequence[str] | None) -> CommandLine:
    """Flags may stand anywhere, which argparse's own subcommands would not allow."""
    parser = build_parser()
    namespace, unknown = parser.parse_known_intermixed_args(argv)
    flags = vars(namespace)
    words = flags.pop("words")
    if words and words[0] not in COMMANDS:
        flags["product"] = words.pop(0)
    elif len(words) == 2 and words[0] in ("tools", "doctor"):
        flags["product"] = words.pop()
    command = words.pop(0) if words else None

    if flags.pop("help", False):
        build_parser(BY_COMMAND.get(command or "", OVERVIEW)).print_help()
        parser.exit()
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if command is not None and command not in COMMANDS:
        raise SetupError(
            f"{quoted(command)} is not a command.{did_you_mean(command, COMMANDS)} "
            f"Commands: {', '.join(COMMANDS)}."
        )
    if words and command not in ("call", "config"):
        raise SetupError(f"{command} takes no argument {quoted(words[0])}.")
    all_pages = flags.pop("all_pages", False)
    if all_pages and command != "call":
        raise SetupError("--all belongs to the command call.")
    if "http" not in flags and (needs_http := _flags_for_http(flags)):
        if command != "doctor":
            raise SetupError(f"Options such as {needs_http[0]} need --http.")
        flags["http"] = True
    return CommandLine(command, words, flags, all_pages)


def build_parser(help: Help = OVERVIEW) -> argparse.ArgumentParser:
    """A parser that accepts every flag, and shows those that `help` names."""
    parser = argparse.ArgumentParser(
        prog="hookdeck-mcp",
        usage=f"%(prog)s [PRODUCT] {help.usage} [options]",
        description=help.text,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,  # So that only given flags override variables.
        allow_abbrev=False,
        add_help=False,  # Which help to print is known only once the command is.
    )

    def help_text(text: str, *names: str) -> str:
        return text if any(name in help.options for name in names) else argparse.SUPPRESS

    parser.add_argument("words", nargs="*", default=[], help=argparse.SUPPRESS)
    parser.add_argument("-h", "--help", action="store_true", help="show this help")
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    parser.add_argument(
        "--all",
        dest="all_pages",
        action="store_true",
        help=help_text("follow a list's cursor, and print each row as a line of JSON", "--all"),
    )
    groups = {title: parser.add_argument_group(title) for title in get_args(Group)}
    for field, flag in flags_of(Options).items():
        names = [flag.short, flag.name] if flag.short else [flag.name]
        behaviour = _behaviour(field, flag)
        behaviour["help"] = help_text(behaviour["help"], flag.group, flag.name)
        groups[flag.group].add_argument(*names, dest=field, **behaviour)
    return parser


def _behaviour(field: str, flag: Flag) -> dict[str, Any]:
    """What argparse does with the flag. Values stay text, for `Options` to check."""
    default = Options.model_fields[field].default
    if not flag.placeholder:
        return {"action": "store_true", "help": flag.help}
    if isinstance(default, tuple):
        return {"action": "append", "metavar": flag.placeholder, "help": f"{flag.help}; repeatable"}
    if default is None:
        return {"metavar": flag.placeholder, "help": flag.help}
    return {"metavar": flag.placeholder, "help": f"{flag.help} (default {default})"}


def _flags_for_http(given: Collection[str]) -> list[str]:
    return [
        flag.name
        for field, flag in flags_of(Options).items()
        if field in given and flag.group in ("HTTP", "OAuth")
    ]
