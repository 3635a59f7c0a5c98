"""The least that a FastMCP server can be: one tool, which makes one API request."""

import os
import sys
from functools import cache

import httpx
import uvicorn
from fastmcp import FastMCP
from fastmcp.tools import ToolResult

server = FastMCP("bare")


@cache
def client() -> httpx.AsyncClient:
    return httpx.AsyncClient(
        base_url=f"{os.environ['HOOKDECK_API_BASE']}/2026-09-01",
        headers={"Authorization": f"Bearer {os.environ['HOOKDECK_API_KEY']}"},
        timeout=30,
    )


@server.tool
async def gateway_events(action: str, id: str) -> ToolResult:
    return ToolResult((await client().get(f"/events/{id}")).raise_for_status().text)


if len(sys.argv) > 1:
    uvicorn.run(server.http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
else:
    server.run(show_banner=False, log_level="WARNING")
