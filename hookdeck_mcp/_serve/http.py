"""MCP over streamable HTTP."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable
from types import FrameType

import anyio
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hookdeck_mcp._errors import SetupError
from hookdeck_mcp._options import Options
from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp._serve.access import BearerTokens, Callers, check_access
from hookdeck_mcp._serve.server import build_server

MAX_BODY_BYTES = 2 * 1024 * 1024

logger = logging.getLogger("hookdeck_mcp")


async def serve_http(runtime: Runtime, on_ready: Callable[[], None]) -> None:
    options = runtime.options
    check_access(options)
    if options.caller_keys and options.project:
        logger.warning("--project and HOOKDECK_PROJECT do not apply with --caller-keys.")
    logging.getLogger("fastmcp.server.http").addFilter(_name_our_option)
    server = build_server(runtime, Callers(options), on_ready)

    @server.custom_route("/healthz", methods=["GET"])
    async def healthz(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok"})

    app = server.http_app(
        path="/mcp",
        json_response=False,  # Plain JSON replies lose progress and cancellation.
        stateless_http=options.stateless,
        host_origin_protection=True,
        allowed_hosts=list(options.allowed_hosts),
        # Behind a proxy that ends TLS, the page's origin differs from the scheme that we see.
        allowed_origins=[f"https://{host}" for host in options.allowed_hosts],
        session_idle_timeout=None if options.stateless else options.session_timeout,
        max_request_body_size=MAX_BODY_BYTES,
        auth=BearerTokens(options.token) if options.shared else None,
    )
    listener = _listen(options)
    address, port = listener.getsockname()[:2]
    logger.info("Serving http://%s:%d/mcp", f"[{address}]" if ":" in address else address, port)
    await _DrainingServer(_Front(app, options), options.timeout).serve([listener])


def _name_our_option(record: logging.LogRecord) -> bool:
    """FastMCP's warning about a Host advises settings of its own, which have no effect here."""
    if "FASTMCP_HTTP_ALLOWED_HOSTS" in str(record.msg):
        record.msg = "Refused a request for the Host %r. To accept it, pass --allowed-host."
    return True


def _listen(options: Options) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(f"--host and --port cannot be used: {error.strerror}.") from None
    # Connections inherit this. Without it a streamed reply waits for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Front:
    """Counts running calls, and makes the framework's bare refusals name the setting."""

    def __init__(self, app: ASGIApp, options: Options) -> None:
        self._app = app
        self.running = 0
        token = (
            "your Hookdeck API key (--caller-keys)"
            if options.caller_keys
            else ("this server's HOOKDECK_MCP_TOKEN")
        )
        self._reasons = {
            401: f"Send `Authorization: Bearer` with {token}.",
            403: "This Origin is not allowed. The operator adds its host with --allowed-host.",
            413: "The request is larger than the limit of 2 MB. Arguments may take up to 1 MB.",
            421: "This Host is not allowed. The operator adds it with --allowed-host.",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def explain(message: Message) -> None:
            nonlocal replaced
            if reason := self._reasons.get(message.get("status", 0)):
                replaced = True
                challenge = {"WWW-Authenticate": "Bearer"} if message["status"] == 401 else None
                await JSONResponse({"error": reason}, message["status"], challenge)(
                    scope, receive, send
                )
            elif not replaced:
                await send(message)

        is_call = scope.get("method") == "POST"
        self.running += is_call
        try:
            await self._app(scope, receive, explain)
        finally:
            self.running -= is_call


class _DrainingServer(uvicorn.Server):
    """On a signal: stop listening, let running calls finish, and only then shut down.

    Shutting down ends every event stream at once, and a call's reply is such a stream.
    """

    def __init__(self, front: _Front, call_timeout: float) -> None:
        # No access log: it would record whatever a client puts in the URL.
        config = uvicorn.Config(
            front,
            log_level="warning",
            access_log=False,
            lifespan="on",
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._front, self._call_timeout = front, call_timeout
        self._stop_at: float | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self._stop_at is None:
            self._stop_at = asyncio.get_running_loop().time() + self._call_timeout + 1
        elif sig == signal.SIGINT:
            self._stop_at = 0

    async def on_tick(self, counter: int) -> bool:
        if self._stop_at is not None:
            for server in self.servers:
                server.close()
            if not self._front.running or anyio.current_time() >= self._stop_at:
                self.should_exit = True
        return await super().on_tick(counter)
