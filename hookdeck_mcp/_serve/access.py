"""Who may reach the HTTP server, and what each request says about its caller."""

import hmac
import weakref

from fastmcp.server.auth import AccessToken, AuthProvider, TokenVerifier
from fastmcp.server.dependencies import get_access_token, get_context, get_http_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.requests import Request

from hookdeck_mcp._account.caller import OPERATOR, Caller, Identity, Session
from hookdeck_mcp._api.endpoint import fingerprint
from hookdeck_mcp._options import Options
from hookdeck_mcp._serve.claims import has_claim, name_in
from hookdeck_mcp._table.read_only import BY_HEADER, ReadOnly, by_missing_claim
from hookdeck_mcp._variables import parse_switch


def auth_provider(options: Options) -> AuthProvider | None:
    """What checks each request's bearer token, on a server that asks for one."""
    if options.oauth_issuer:
        from hookdeck_mcp._serve.oauth import OAuthProvider  # Only its users pay for the import.

        return OAuthProvider(options)
    return BearerTokens(options.token) if options.shared else None


class BearerTokens(TokenVerifier):
    """Admits the server's token or, without one, any key: Hookdeck judges that at each call."""

    def __init__(self, token: SecretStr | None) -> None:
        super().__init__()
        self._expected = fingerprint(token.get_secret_value()) if token else None

    async def verify_token(self, token: str) -> AccessToken | None:
        token = token.strip()
        if not token:
            return None
        subject = fingerprint(token)
        if self._expected and not hmac.compare_digest(subject, self._expected):
            return None
        # Without a subject, every caller could use every other's session.
        return AccessToken(token=token, client_id="hookdeck-mcp", subject=subject, scopes=[])


class Callers:
    """Identifies the caller of the current HTTP request."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._sessions: dict[str, Session] = {}

    def __call__(self) -> Caller:
        request = get_http_request()
        headers = request.headers
        access = get_access_token()
        session = self._session(headers)
        return Caller(
            session=session,
            identity=self._identity(access),
            token=access.token if access and self._options.caller_keys else None,
            share_id=self._share_id(request, access, session),
            read_only=self._why_read_only(headers, access),
            project=headers.get("x-hookdeck-project", "").strip() or None,
        )

    def _identity(self, access: AccessToken | None) -> Identity:
        if access is None:
            return OPERATOR
        assert access.subject
        if self._options.oauth_issuer:
            return Identity(access.subject, name_in(access.claims))
        return Identity(access.subject[:12])

    def _share_id(
        self, request: Request, access: AccessToken | None, session: Session | None
    ) -> str | None:
        """The person or their key. Where all have one token, the session or else the address."""
        if access and self._options.token is None:
            return access.subject
        if session:
            return request.headers["mcp-session-id"]
        return request.client.host if request.client else None

    def _why_read_only(self, headers: Headers, access: AccessToken | None) -> ReadOnly | None:
        claims = access.claims if access else {}
        wanted = self._options.write_claims
        if wanted and not any(has_claim(claims, claim) for claim in wanted):
            return by_missing_claim(wanted)
        # A value that is unclear narrows too.
        if any(parse_switch(value) is not False for value in headers.getlist("x-mcp-readonly")):
            return BY_HEADER
        return None

    def _session(self, headers: Headers) -> Session | None:
        # Only on a stateful handshake connection has the SDK checked that it issued this id, and
        # to this caller. Anywhere else the header is whatever the client chose.
        session_id = headers.get("mcp-session-id")
        revision = headers.get("mcp-protocol-version")
        handshake = revision is None or revision in HANDSHAKE_PROTOCOL_VERSIONS
        if self._options.stateless or not handshake or not session_id:
            return None
        initialize_params = get_context().session.client_params
        if initialize_params is None:
            return None
        if session_id not in self._sessions:
            self._sessions[session_id] = Session()
            # The SDK has no public hook for a session's end, but it holds these parameters until
            # then. An expiry of our own could drop a live session's choice, and so send its next
            # write to another project.
            weakref.finalize(initialize_params, self._sessions.pop, session_id)
        return self._sessions[session_id]
