"""The server as an OAuth resource server: it checks an issuer's tokens, and issues none."""

import logging
from typing import cast

from fastmcp.server.auth import AccessToken, RemoteAuthProvider, TokenVerifier
from fastmcp.server.auth.providers.jwt import JWTVerifier
from fastmcp.utilities.auth import decode_jwt_header
from pydantic import AnyHttpUrl
from starlette.middleware import Middleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse

from hookdeck_mcp._options import Options
from hookdeck_mcp._serve.issuer import MIN_SECONDS_BETWEEN_FETCHES, Issuer, IssuerError

logger = logging.getLogger("hookdeck_mcp")


class OAuthProvider(RemoteAuthProvider):
    """Tells clients where to sign in, and admits those who have."""

    def __init__(self, options: Options) -> None:
        assert options.oauth_issuer
        assert options.public_url
        super().__init__(
            IssuerTokens(Issuer(options.oauth_issuer), options.audience),
            # As text: a URL object would add a slash to a bare host, and so name another issuer.
            [cast(AnyHttpUrl, options.oauth_issuer)],
            options.public_url,
            scopes_supported=list(options.oauth_scopes),
            challenge_scopes=list(options.oauth_scopes),
            resource_name="hookdeck-mcp",
        )

    def get_middleware(self) -> list[Middleware]:
        outage = Middleware(ExceptionMiddleware, handlers={IssuerError: _report_outage})
        return [outage, *super().get_middleware()]


async def _report_outage(request: Request, error: Exception) -> JSONResponse:
    # Not 401, at which a client would throw a good token away. Only the log has the details,
    # because this caller is still a stranger.
    message = (
        "The token cannot be checked, because this server cannot read the keys of its OAuth "
        "issuer. Try again shortly. The operator finds the cause with `hookdeck-mcp doctor`."
    )
    return JSONResponse({"error": message}, 503, {"Retry-After": str(MIN_SECONDS_BETWEEN_FETCHES)})


class IssuerTokens(TokenVerifier):
    """Admits a JWT that the issuer signed for this audience, if it has an expiry and a subject."""

    def __init__(self, issuer: Issuer, audience: str) -> None:
        super().__init__()
        self._issuer = issuer
        self._audience = audience

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            header = decode_jwt_header(token)
        except (ValueError, RecursionError):
            return None
        if not isinstance(header, dict):
            return None
        # One of FastMCP's verifiers knows one algorithm, and calls an issuer's outage a bad
        # token. So the key is chosen here, and the verifier is given only that.
        for key in await self._issuer.keys_for(header.get("kid"), header.get("alg")):
            verifier = JWTVerifier(
                public_key=key.pem,
                algorithm=header["alg"],
                issuer=self._issuer.url,
                audience=self._audience,
            )
            if access := await verifier.verify_token(token):
                return access if _has_required_claims(access) else None
        return None


def _has_required_claims(access: AccessToken) -> bool:
    """Without exp a token lasts for ever. Without sub, a client's users would share sessions."""
    if access.expires_at is None or not access.subject:
        logger.warning("Refused a token of the issuer that lacks the claim exp or sub.")
        return False
    return True
