"""Set-up for each MCP client, with the options that `config` was given."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hookdeck_mcp._declare.plugin import OwnHost
from hookdeck_mcp._flags import flags_of
from hookdeck_mcp._options import Options
from hookdeck_mcp._table.product import Product

SERVER_NAME = "hookdeck"


class Client(NamedTuple):
    where: str
    render: Callable[[str, list[str]], str]
    variables: str = 'to the server\'s "env" there'


def _json_file(key: str, **more: str) -> Callable[[str, list[str]], str]:
    return lambda command, args: json.dumps(
        {key: {SERVER_NAME: {**more, "command": command, "args": args}}}, indent=2
    )


def _shell(command: str, args: list[str]) -> str:
    return shlex.join(["claude", "mcp", "add", SERVER_NAME, "--", command, *args])


def _toml(command: str, args: list[str]) -> str:
    import tomlkit

    return tomlkit.dumps({"mcp_servers": {SERVER_NAME: {"command": command, "args": args}}}).strip()


CLIENTS = {
    "claude-code": Client("Run this:", _shell, "to it, each as --env NAME=VALUE before the --"),
    "claude-desktop": Client("Add this to claude_desktop_config.json:", _json_file("mcpServers")),
    "cursor": Client("Add this to ~/.cursor/mcp.json:", _json_file("mcpServers")),
    "vscode": Client("Add this to .vscode/mcp.json:", _json_file("servers", type="stdio")),
    "codex": Client("Add this to ~/.codex/config.toml:", _toml),
}


def launch_command(options: Options) -> tuple[str, list[str]]:
    """With full paths, because a client has its own PATH and working directory."""
    script = shutil.which("hookdeck-mcp", path=os.path.dirname(sys.executable))
    args = [] if script else ["-m", "hookdeck_mcp"]
    if options.product:
        args.append(options.product)
    return script or sys.executable, [*args, *_flags_for(options)]


def _flags_for(options: Options) -> Iterator[str]:
    """The flags that give another process these options, those from variables included."""
    for field, flag in flags_of(Options).items():
        value = getattr(options, field)
        if field not in options.model_fields_set or not value:
            continue
        if field == "config_file":
            value = os.path.abspath(os.path.expanduser(value))
        if not flag.placeholder:
            yield flag.name
            continue
        for item in value if isinstance(value, tuple) else [value]:
            if str(item).startswith("-"):
                yield f"{flag.name}={item}"  # On its own, it would be taken for a flag.
            else:
                yield from (flag.name, str(item))


def variables_needed(products: Sequence[Product], options: Options) -> list[str]:
    """Each product's key, and its settings that are set here. Values are never printed."""
    names = ["HOOKDECK_API_BASE"] if options.api_base else []
    for product in products:
        if isinstance(product.host, OwnHost):
            names += [product.host.key_source] if product.host.key_source.isidentifier() else []
        elif not (options.profile or options.config_file):
            names.append("HOOKDECK_API_KEY")
        if settings := product.settings:
            prefix = settings.model_config.get("env_prefix", "")
            names += [f"{prefix}{field}".upper() for field in settings.model_fields_set]
    return sorted(set(names))
