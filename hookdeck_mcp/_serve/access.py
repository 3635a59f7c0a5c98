"""Who may reach the HTTP server, and what each request says about its caller."""

import hmac
import ipaddress
import weakref

from fastmcp.server.auth import AccessToken, TokenVerifier
from fastmcp.server.dependencies import get_context, get_http_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import SecretStr

from hookdeck_mcp._account.caller import Caller, Session
from hookdeck_mcp._api.endpoint import fingerprint, usable_key
from hookdeck_mcp._errors import ActionError, SetupError
from hookdeck_mcp._options import Options
from hookdeck_mcp._variables import parse_switch


def check_access(options: Options) -> None:
    """Refuse, before anything listens, a set-up that would let the wrong people in."""
    if options.token is not None:
        if options.caller_keys:
            raise SetupError(
                "HOOKDECK_MCP_TOKEN and --caller-keys both claim the bearer token. Choose one."
            )
        try:
            usable_key(options.token, "HOOKDECK_MCP_TOKEN")
        except ActionError as error:
            raise SetupError(str(error)) from None
    if any("/" in host for host in options.allowed_hosts):
        raise SetupError("--allowed-host takes a name such as mcp.example.com, not a URL.")
    if not options.shared and not _is_loopback(options.host):
        raise SetupError(
            f"--host {options.host} would offer your Hookdeck credential to the network. Set "
            "HOOKDECK_MCP_TOKEN, or pass --caller-keys."
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class BearerTokens(TokenVerifier):
    """Admits the server's token or, without one, any key: Hookdeck judges that at each call."""

    def __init__(self, token: SecretStr | None) -> None:
        super().__init__()
        self._expected = fingerprint(token.get_secret_value()) if token else None

    async def verify_token(self, token: str) -> AccessToken | None:
        subject = fingerprint(token.strip())
        if not token.strip() or (
            self._expected and not hmac.compare_digest(subject, self._expected)
        ):
            return None
        # Without a subject, every caller could use every other's session.
        return AccessToken(token=subject, client_id="hookdeck-mcp", subject=subject, scopes=[])


class Callers:
    """Identifies the caller of the current HTTP request."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._sessions: dict[str, Session] = {}

    def __call__(self) -> Caller:
        headers = get_http_request().headers
        token = headers.get("authorization", "").partition(" ")[2].strip()
        return Caller(
            session=self._session(headers.get("mcp-session-id")),
            token=token if self._options.shared else None,
            # A value that is unclear narrows too.
            read_only=any(parse_switch(v) is not False for v in headers.getlist("x-mcp-readonly")),
            project=headers.get("x-hookdeck-project", "").strip() or None,
        )

    def _session(self, id: str | None) -> Session | None:
        # Only on a stateful handshake connection has the SDK checked that it issued this id, and
        # to this caller. Anywhere else the header is whatever the client chose.
        revision = get_http_request().headers.get("mcp-protocol-version")
        handshake = revision is None or revision in HANDSHAKE_PROTOCOL_VERSIONS
        greeting = get_context().session.client_params
        if self._options.stateless or not handshake or not id or greeting is None:
            return None
        if id not in self._sessions:
            self._sessions[id] = Session()
            # The SDK drops the client's greeting with the session, however that ends.
            weakref.finalize(greeting, self._sessions.pop, id)
        return self._sessions[id]
