"""The command line's grammar. The flags follow from the fields of `Options`."""

import argparse
from typing import Any, get_args

from hookdeck_mcp._cli.clients import CLIENTS
from hookdeck_mcp._flags import Flag, Group, flags_of
from hookdeck_mcp._options import Options
from hookdeck_mcp._version import VERSION

_COMMANDS = f"""\
An MCP server for Hookdeck Event Gateway and Outpost.

commands:
  (none)                   serve every installed product
  PRODUCT                  serve one product, such as gateway or outpost
  tools                    print the tools and actions that these options serve
  call TOOL key=value ...  make one call and print its result
  login                    sign in through the browser
  doctor                   check the key, the project, the plugins and the API
  config CLIENT            print the set-up for {", ".join(CLIENTS)}

A product's name may stand before any command. Try: hookdeck-mcp tools --demo"""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hookdeck-mcp",
        usage="%(prog)s [PRODUCT] [COMMAND] [options]",
        description=_COMMANDS,
        epilog="Set HOOKDECK_API_KEY to a project API key, or sign in with `hookdeck-mcp login`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,  # So that only given flags override variables.
        allow_abbrev=False,
    )
    parser.add_argument("words", nargs="*", default=[], help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    groups = {title: parser.add_argument_group(title) for title in get_args(Group)}
    for field, flag in flags_of(Options).items():
        names = [flag.short, flag.name] if flag.short else [flag.name]
        groups[flag.group].add_argument(*names, dest=field, **_behaviour(field, flag))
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
