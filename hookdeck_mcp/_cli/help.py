"""What `--help` says about the command, and about each subcommand."""

from typing import NamedTuple

from hookdeck_mcp._cli.clients import CLIENTS


class Help(NamedTuple):
    usage: str
    text: str
    options: tuple[str, ...]
    """The groups and the single flags that are worth showing. The others are still accepted."""


OVERVIEW = Help(
    "[COMMAND]",
    """\
An MCP server for Hookdeck Event Gateway and Outpost.

commands:
  (none)     serve every installed product
  PRODUCT    serve one product, such as gateway or outpost
  tools      print the tools and actions that these options serve
  call       make one call and print its result
  login      sign in through the browser
  doctor     check the key, the project, the plugins and the API
  config     print the set-up for an MCP client

A product's name may stand before any command, and each command has its own --help.
Set HOOKDECK_API_KEY to a project API key, or sign in with `hookdeck-mcp login`.
Without an account, try: hookdeck-mcp tools --demo""",
    ("permissions", "account", "limits", "HTTP", "OAuth"),
)

BY_COMMAND = {
    "tools": Help(
        "tools",
        """\
Print the tools and actions that a server with these options would offer.

examples:
  hookdeck-mcp tools --allow-write
  hookdeck-mcp gateway tools --allow-write --deny '*.delete'""",
        ("--read-only", "--allow-write", "--deny", "--split-tools", "--demo"),
    ),
    "call": Help(
        "call TOOL [ACTION] [key=value ...]",
        """\
Make one call and print its result: laid out for reading at a terminal, and as one line of JSON
in a pipe. Several values go with commas, and objects as JSON text.

examples:
  hookdeck-mcp call gateway_investigate overview --demo
  hookdeck-mcp call gateway_help topic=events.list
  hookdeck-mcp call gateway_events list status=FAILED --all > failed.jsonl""",
        ("--all", "permissions", "account", "limits"),
    ),
    "login": Help(
        "login",
        """\
Sign in to Hookdeck through the browser, and save the key in the official CLI's config.toml.
HOOKDECK_API_KEY wins over the saved key, unless --profile or --hookdeck-config is given.

example:
  hookdeck-mcp login --profile work""",
        ("--profile", "--hookdeck-config"),
    ),
    "doctor": Help(
        "doctor",
        """\
Check a set-up: the plugins, the key, the project, the API and any OAuth issuer. Give it the
options that the server has. It changes nothing, and exits with 1 if a check fails.

examples:
  hookdeck-mcp doctor --project staging
  hookdeck-mcp doctor --oauth-issuer https://login.example.com --public-url https://example.com""",
        ("--allowed-project", "account", "--timeout", "OAuth"),
    ),
    "config": Help(
        "config CLIENT",
        f"""\
Print the set-up with which a client starts this server, with the options given. It never holds
a key. Only the set-up goes to stdout, so it can be redirected.

clients:
  {", ".join(CLIENTS)}

example:
  hookdeck-mcp gateway config claude-code --allow-write --confirm destructive""",
        ("permissions", "account", "limits"),
    ),
}
