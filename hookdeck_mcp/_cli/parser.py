"""The command line's grammar."""

import argparse

from hookdeck_mcp._cli.clients import CLIENTS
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

HTTP_FLAGS = ("host", "port", "stateless", "allowed_hosts", "caller_keys")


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
    parser.add_argument("--demo", action="store_true", help="use the built-in sandbox, offline")

    add = parser.add_argument_group("permissions").add_argument
    add("--allow-write", action="store_true", help="offer write actions")
    add("--read-only", action="store_true", help="offer none, whatever else is set")
    add("--deny", action="append", metavar="PATTERN", help="remove tools or tool.actions by glob")
    add("--split-tools", action="store_true", help="serve TOOL_read and TOOL_write separately")

    add = parser.add_argument_group("account").add_argument
    add("--project", metavar="ID_OR_NAME", help="the project to start on")
    add("-p", "--profile", metavar="NAME", help="a profile in the official CLI's config.toml")
    add("--hookdeck-config", dest="config_file", metavar="PATH", help="the config.toml to use")

    add = parser.add_argument_group("limits").add_argument
    add("--timeout", metavar="SECONDS", help="for one call, retries included (default 30)")
    add("--max-result-bytes", metavar="BYTES", help="for one result (default 24000)")

    add = parser.add_argument_group("HTTP").add_argument
    add("--http", action="store_true", help="serve streamable HTTP at /mcp, not stdio")
    add("--host", help="the address to listen on (default 127.0.0.1)")
    add("--port", help="the port to listen on (default 8000)")
    add("--stateless", action="store_true", help="keep no sessions, so that replicas can share")
    add(
        "--allowed-host",
        dest="allowed_hosts",
        action="append",
        metavar="NAME",
        help="accept this Host",
    )
    add("--caller-keys", action="store_true", help="take each bearer token as the caller's key")
    return parser
