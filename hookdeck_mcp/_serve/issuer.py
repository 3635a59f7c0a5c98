"""The OAuth issuer's signing keys, found through its metadata."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import anyio
from joserfc import jwk
from joserfc.errors import JoseError

from hookdeck_mcp._api.endpoint import Endpoint
from hookdeck_mcp._api.request import Reply, Request
from hookdeck_mcp._api.sender import Sender
from hookdeck_mcp._api.transport import Transport
from hookdeck_mcp._errors import ActionError, quoted
from hookdeck_mcp._serve.setup import is_protected_url

FRESH_SECONDS = 600
# Anyone can send a token that names an unknown key, and each would otherwise cost a request.
MIN_SECONDS_BETWEEN_FETCHES = 5
FETCH_TIMEOUT_SECONDS = 5

# No HS256 and the like: whoever can read a published key could sign with it.
_ALGORITHMS_BY_KEY_TYPE = {
    "RSA": ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    "EC": ("ES256", "ES384", "ES512"),
    "OKP": ("EdDSA", "Ed25519", "Ed448"),
}

logger = logging.getLogger("hookdeck_mcp")


class IssuerError(Exception):
    """The issuer's keys cannot be had, so a token can be called neither good nor bad."""


@dataclass(frozen=True)
class SigningKey:
    id: str | None
    algorithms: Sequence[str]
    pem: bytes


class Issuer:
    """Keeps the issuer's keys. Nothing is fetched before the first token arrives."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._keys: list[SigningKey] = []
        self._problem: str | None = None
        self._fetched_at = -math.inf
        self._tried_at = -math.inf
        self._fetching = anyio.Lock()

    async def keys_for(self, key_id: Any, algorithm: Any) -> list[SigningKey]:
        """The keys that may have signed a token with this header."""
        known = self._matching(key_id, algorithm)
        fresh = anyio.current_time() - self._fetched_at < FRESH_SECONDS
        if known and (fresh or self._fetching.locked()):
            return known
        await self._refresh()
        # While the issuer is down, the keys that it last published stay in use.
        known = self._matching(key_id, algorithm)
        if self._problem and not known:
            raise IssuerError(self._problem)
        return known

    def _matching(self, key_id: Any, algorithm: Any) -> list[SigningKey]:
        return [
            key for key in self._keys if key_id in (None, key.id) and algorithm in key.algorithms
        ]

    async def _refresh(self) -> None:
        async with self._fetching:
            if anyio.current_time() - self._tried_at < MIN_SECONDS_BETWEEN_FETCHES:
                return
            try:
                self._keys = await fetch_keys(self.url)
            except IssuerError as error:
                self._problem = str(error)
                logger.warning("%s", error)
            else:
                self._problem = None
                self._fetched_at = anyio.current_time()
            self._tried_at = anyio.current_time()


async def fetch_keys(issuer: str) -> list[SigningKey]:
    """Ask the issuer for its metadata, and then for the keys that the metadata points to."""
    transport = Transport(None)
    sender = Sender(transport, anyio.current_time() + FETCH_TIMEOUT_SECONDS)
    try:
        url = await _find_keys_url(sender, issuer)
        return _signing_keys(url, await _get(sender, url))
    except ActionError as error:
        raise IssuerError(f"The keys of the issuer {issuer} cannot be read. {error}") from None
    finally:
        await transport.aclose()


async def _find_keys_url(sender: Sender, issuer: str) -> str:
    metadata = await _metadata(sender, issuer)
    if metadata.get("issuer") != issuer:
        raise ActionError(
            f"Its metadata calls it {quoted(metadata.get('issuer'), 200)}. --oauth-issuer must be "
            "the same text, down to a final slash."
        )
    url = metadata["jwks_uri"]
    if not isinstance(url, str) or not is_protected_url(url):
        raise ActionError(f"Its jwks_uri is {quoted(url, 200)}, which is not an https:// URL.")
    return url


async def _metadata(sender: Sender, issuer: str) -> dict[str, Any]:
    parts = urlsplit(issuer)
    origin, path = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
    answers = []
    # OpenID Connect puts its suffix after the issuer's path, and RFC 8414 puts it before.
    for url in (
        f"{origin}{path}/.well-known/openid-configuration",
        f"{origin}/.well-known/oauth-authorization-server{path}",
    ):
        reply = await _get(sender, url)
        if reply.status == 200 and isinstance(reply.json, dict) and "jwks_uri" in reply.json:
            return reply.json
        answers.append(f"{url} (HTTP {reply.status})")
    raise ActionError(f"There is no metadata with a jwks_uri at {' or '.join(answers)}.")


async def _get(sender: Sender, url: str) -> Reply:
    address, _, query = url.partition("?")
    return await sender.send(Request(Endpoint(address, "--oauth-issuer"), "GET", "", query))


def _signing_keys(url: str, reply: Reply) -> list[SigningKey]:
    published = reply.json.get("keys") if isinstance(reply.json, dict) else None
    if reply.status != 200 or not isinstance(published, list):
        raise ActionError(f"There is no set of keys at {quoted(url, 200)} (HTTP {reply.status}).")
    keys = [key for entry in published if (key := _signing_key(entry))]
    if not keys:
        raise ActionError(f"There is no RSA, EC or OKP signing key at {quoted(url, 200)}.")
    return keys


def _signing_key(published: Any) -> SigningKey | None:
    """None for a key of another purpose or an unknown kind, which must not spoil the others."""
    if not isinstance(published, dict) or published.get("use", "sig") != "sig":
        return None
    possible = _ALGORITHMS_BY_KEY_TYPE.get(str(published.get("kty")), ())
    algorithms = [name for name in possible if published.get("alg") in (None, name)]
    if not algorithms:
        return None
    try:
        key = jwk.import_key(published)
    except (JoseError, KeyError, TypeError, ValueError):
        return None
    assert not isinstance(key, jwk.OctKey)
    return SigningKey(published.get("kid"), algorithms, key.as_pem(private=False))
