"""Refuses, before anything listens, an HTTP set-up that would let the wrong people in."""

import ipaddress
from urllib.parse import urlsplit

from hookdeck_mcp._api.endpoint import usable_key, usable_url
from hookdeck_mcp._errors import ActionError, SetupError, quoted
from hookdeck_mcp._flags import flags_of
from hookdeck_mcp._options import Options
from hookdeck_mcp._variables import is_unexpanded

_ONLY_WITH_AN_ISSUER = ("public_url", "oauth_audience", "oauth_scopes", "write_claims")


def check_setup(options: Options) -> None:
    try:
        _check_bearer_token(options)
        _check_oauth(options)
    except ActionError as error:
        raise SetupError(str(error)) from None
    if any("/" in host for host in options.allowed_hosts):
        raise SetupError("--allowed-host takes a name such as mcp.example.com, not a URL.")
    if not options.shared and not _is_loopback(options.host):
        raise SetupError(
            f"--host {options.host} would offer your Hookdeck credential to the network. Set "
            "HOOKDECK_MCP_TOKEN, or pass --caller-keys or --oauth-issuer."
        )


def is_protected_url(url: str) -> bool:
    """Whether what goes to this URL is encrypted, or stays on this machine."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    if parts.scheme == "http":
        return _is_loopback(parts.hostname or "")
    return parts.scheme == "https"


def _check_bearer_token(options: Options) -> None:
    uses = {
        "HOOKDECK_MCP_TOKEN": options.token is not None,
        "--caller-keys": options.caller_keys,
        "--oauth-issuer": options.oauth_issuer is not None,
    }
    chosen = [name for name, used in uses.items() if used]
    if len(chosen) > 1:
        raise SetupError(f"{chosen[0]} and {chosen[1]} both claim the bearer token. Choose one.")
    if options.token is not None:
        usable_key(options.token, "HOOKDECK_MCP_TOKEN")


def _check_oauth(options: Options) -> None:
    if options.oauth_issuer is None:
        for field in _ONLY_WITH_AN_ISSUER:
            if field in options.model_fields_set:
                raise SetupError(f"{flags_of(Options)[field].name} needs --oauth-issuer.")
        return
    if options.public_url is None:
        raise SetupError("--oauth-issuer needs --public-url, the address that clients use.")
    _check_url(options.oauth_issuer, "--oauth-issuer")
    _check_url(options.public_url, "--public-url")
    # FastMCP would take an empty audience to mean that any will do.
    if options.oauth_audience == "" or is_unexpanded(options.oauth_audience or ""):
        raise SetupError("--oauth-audience is empty or an unexpanded variable reference.")
    for claim in options.write_claims:
        name, _, value = claim.partition("=")
        if not name.strip() or not value.strip() or is_unexpanded(value):
            raise SetupError(
                f"--write-claim is {quoted(claim)}. It takes NAME=VALUE, such as groups=oncall."
            )


def _check_url(url: str, flag: str) -> None:
    if not is_protected_url(usable_url(url, flag)):
        raise SetupError(f"{flag} must start with https://, unless it is on loopback.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
