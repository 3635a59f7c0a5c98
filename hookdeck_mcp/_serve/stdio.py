"""MCP on stdin and stdout."""

import os
import signal
from collections.abc import Callable

from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp._serve.server import build_server


async def serve_stdio(runtime: Runtime, on_ready: Callable[[], None]) -> None:
    # The thread that reads stdin cannot be interrupted, and would keep the process alive.
    signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    server = build_server(runtime, on_ready=on_ready)
    # The banner would ask a package index for updates.
    await server.run_stdio_async(show_banner=False)
