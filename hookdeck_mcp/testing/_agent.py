from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal

import httpx
from fastmcp import Client
from fastmcp.client.elicitation import ElicitationHandler
from mcp_types import TextContent, Tool
from pydantic_settings import BaseSettings

from hookdeck_mcp import _json
from hookdeck_mcp._declare.plugin import Plugin
from hookdeck_mcp._errors import PluginError
from hookdeck_mcp._json import Json
from hookdeck_mcp._options import Options
from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp._serve.server import build_server
from hookdeck_mcp.sandbox import Sandbox

Handler = Callable[[httpx.Request], Any]
"""Answers a request with an `httpx.Response`. It may be async."""


@dataclass
class Agent:
    """An MCP client, with the shortcuts that tests want.

    `ticket = await agent.data("desk_tickets", "get", id="7")`
    """

    client: Client[Any]
    sandbox: Sandbox | None = None

    async def tools(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in await self.client.list_tools()}

    async def send(
        self, tool: str, action: str | None = None, /, **arguments: Any
    ) -> tuple[str, bool]:
        """The result's text, and whether it is an error."""
        named = {"action": action} if action else {}
        result = await self.client.call_tool(tool, named | arguments, raise_on_error=False)
        (block,) = result.content
        assert isinstance(block, TextContent)
        return block.text, result.is_error

    async def result(self, tool: str, action: str | None = None, /, **arguments: Any) -> Json:
        """The `{data, meta}` of a call that must succeed."""
        text, failed = await self.send(tool, action, **arguments)
        assert not failed, text
        envelope: Json = _json.loads(text)
        return envelope

    async def data(self, tool: str, action: str | None = None, /, **arguments: Any) -> Any:
        """The data of a call that must succeed."""
        return (await self.result(tool, action, **arguments))["data"]

    async def error(self, tool: str, action: str | None = None, /, **arguments: Any) -> str:
        """The message of a call that must fail."""
        text, failed = await self.send(tool, action, **arguments)
        assert failed, f"The call succeeded: {text}"
        return text


@asynccontextmanager
async def connect(
    *plugins: Plugin,
    api: Handler | None = None,
    settings: BaseSettings | None = None,
    mode: Literal["auto", "legacy"] = "auto",
    elicitation_handler: ElicitationHandler[Any, Any] | None = None,
    **options: Any,
) -> AsyncIterator[Agent]:
    """Serve these plugins to an in-memory client. Nothing reaches the network.

        async with connect(plugin, allow_write=True) as agent:
            await agent.data("desk_tickets", "rename", id="7", title="Refund")

    Requests go to the plugins' sandbox, or to `api` if given. `settings` replace those of the
    plugin that they belong to. `mode="legacy"` uses the handshake protocol. Options are named
    after the command's flags: `allow_write=True`, `max_result_bytes=4000`. With `confirm="all"`,
    `elicitation_handler` plays the person, as in a FastMCP client.
    """
    runtime = runtime_for(plugins, api, settings, options)
    server = build_server(runtime)
    async with Client(server, mode=mode, elicitation_handler=elicitation_handler) as client:
        yield Agent(client, runtime.sandbox)


def runtime_for(
    plugins: tuple[Plugin, ...], api: Handler | None, settings: BaseSettings | None, options: Json
) -> Runtime:
    own = {p.name: settings for p in plugins if p.settings and isinstance(settings, p.settings)}
    if api:
        options = {"api_key": "key_for_tests", "project": "tm_test"} | options
    runtime = Runtime(
        Options(demo=api is None, **options),
        plugins,
        network=httpx.MockTransport(api) if api else None,
        settings=own,
    )
    if runtime.problems:
        raise PluginError(" ".join(runtime.problems))
    return runtime
