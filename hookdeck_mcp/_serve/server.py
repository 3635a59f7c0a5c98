"""Presents a runtime's catalog as a FastMCP server."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import mcp_types
from fastmcp import FastMCP
from fastmcp.server.dependencies import get_context
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.tools import Tool, ToolResult
from mcp.server.request_state import RequestStateSecurity
from pydantic import PrivateAttr, SecretStr

from hookdeck_mcp import _json
from hookdeck_mcp._account.caller import Caller, Session
from hookdeck_mcp._call.outcome import Failure, Question, Success
from hookdeck_mcp._json import Json
from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp._serve.asking import Asker
from hookdeck_mcp._serve.prompts import TextPrompt
from hookdeck_mcp._serve.views import view_meta, view_resources
from hookdeck_mcp._table.catalog import Catalog
from hookdeck_mcp._table.descriptions import instructions
from hookdeck_mcp._version import VERSION

Identify = Callable[[], Caller]


def build_server(
    runtime: Runtime, identify: Identify | None = None, on_ready: Callable[[], None] = lambda: None
) -> FastMCP:
    """`identify` says who sent the current request. Without it there is one client."""
    only_client = Caller(Session())

    @asynccontextmanager
    async def lifespan(server: FastMCP) -> AsyncIterator[None]:
        on_ready()
        try:
            yield
        finally:
            await runtime.aclose()

    dispatcher = _Dispatcher(runtime, identify or (lambda: only_client))
    server = FastMCP(
        "hookdeck-mcp",
        instructions(runtime.catalog, runtime.products, runtime.problems),
        version=VERSION,
        lifespan=lifespan,
        middleware=[dispatcher],
        tools=dispatcher.tools(runtime.catalog),
        on_duplicate="error",
        mask_error_details=True,
        dereference_schemas=False,
        request_state_security=_shared_seal(runtime.options.state_key),
    )
    for product in runtime.products:
        for prompt in product.plugin.prompts:
            name = f"{product.name}_{prompt.__name__}"
            server.add_prompt(
                TextPrompt.of(name, prompt, lambda text: dispatcher.catalog().reword(text))
            )
    for resource in view_resources(runtime.catalog, dispatcher.catalog):
        server.add_resource(resource)
    return server


def _shared_seal(key: SecretStr | None) -> RequestStateSecurity | None:
    """Lets one replica take the answer to another's question. By default each has its own key."""
    return RequestStateSecurity(keys=[key.get_secret_value()]) if key else None


class _Dispatcher(Middleware):
    """Gives each request the catalog that applies to it."""

    def __init__(self, runtime: Runtime, identify: Identify) -> None:
        self._runtime, self._identify = runtime, identify
        self._tools: dict[Catalog, list[Tool]] = {}
        self._asker = Asker() if runtime.options.confirm else None

    def catalog(self) -> Catalog:
        return self._runtime.catalog_for(self._identify())

    def tools(self, catalog: Catalog) -> list[Tool]:
        if catalog not in self._tools:
            self._tools[catalog] = [
                _ActionTool(
                    name=served.name,
                    description=catalog.describe(served),
                    parameters=served.input_schema,
                    annotations=mcp_types.ToolAnnotations(
                        read_only_hint=served.read_only, destructive_hint=served.destructive
                    ),
                    meta=view_meta(served),
                ).served_by(self)
                for served in catalog.tools.values()
            ]
        return self._tools[catalog]

    async def call(self, name: str, arguments: Json) -> ToolResult:
        context = get_context()
        caller = replace(self._identify(), progress=context.report_progress)
        run = partial(self._runtime.call, name, arguments, caller)
        outcome = await (self._asker.run(context, run) if self._asker else run())
        if isinstance(outcome, ToolResult):
            return outcome
        assert not isinstance(outcome, Question), "only a server with --confirm asks"
        return _tool_result(outcome)

    async def on_list_tools(
        self,
        context: MiddlewareContext[mcp_types.ListToolsRequest],
        call_next: CallNext[mcp_types.ListToolsRequest, Sequence[Tool]],
    ) -> Sequence[Tool]:
        return self.tools(self.catalog())

    async def on_call_tool(
        self,
        context: MiddlewareContext[mcp_types.CallToolRequestParams],
        call_next: CallNext[mcp_types.CallToolRequestParams, ToolResult],
    ) -> ToolResult:
        if context.message.name in self._runtime.catalog.tools:
            return await call_next(context)
        # FastMCP would say only "unknown tool". The guard says why, and how to get it.
        return await self.call(context.message.name, context.message.arguments or {})


def _tool_result(outcome: Success | Failure) -> ToolResult:
    text = outcome.message if isinstance(outcome, Failure) else _json.dumps(outcome.envelope())
    # One text block: structured content would reach some models twice.
    block = mcp_types.TextContent(type="text", text=text)
    return ToolResult([block], is_error=isinstance(outcome, Failure))


class _ActionTool(Tool):
    _dispatcher: _Dispatcher = PrivateAttr()

    def served_by(self, dispatcher: _Dispatcher) -> Tool:
        self._dispatcher = dispatcher
        return self

    async def run(self, arguments: Json) -> ToolResult:
        return await self._dispatcher.call(self.name, arguments)

    def to_mcp_tool(self, **overrides: Any) -> mcp_types.Tool:
        # FastMCP's own title and tags cost every conversation tokens and tell a model nothing.
        return super().to_mcp_tool(**{"title": None, "_meta": self.meta} | overrides)
