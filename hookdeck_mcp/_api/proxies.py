"""Chooses the proxy for a URL, from the variables that other programs read too.

httpx can do this itself, but it fails on a `NO_PROXY` that holds an IPv6 range, ignores IPv4
ranges, and does not say which variable it used.
"""

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from urllib.request import getproxies

import httpx

from hookdeck_mcp._errors import ApiError

_SCHEMES = ("http", "https", "socks5", "socks5h")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>.+)\]|(?P<name>[^:]+))(?::(?P<port>[0-9]{1,5}))?")


@dataclass(frozen=True)
class Proxy:
    url: httpx.URL = field(repr=False)
    """May hold a password, so a message shows `label` instead."""
    setting: str
    """The variable that names this proxy."""

    @property
    def label(self) -> str:
        return f"the proxy {self.url.netloc.decode()} from {self.setting}"


def proxy_for(url: httpx.URL) -> Proxy | None:
    """The proxy through which `url` is reached, or None to connect directly."""
    proxies = getproxies()
    kind = url.scheme if proxies.get(url.scheme, "").strip() else "all"
    value = proxies.get(kind, "").strip()
    if not value:
        return None
    exemptions = re.split(r"[,;\s]+", proxies.get("no", "").lower())
    if any(_exempts(entry.strip("\"'"), url) for entry in exemptions):
        return None
    setting = _setting_for(kind)
    return Proxy(_proxy_url(value, setting), setting)


def _setting_for(kind: str) -> str:
    for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY"):
        if os.environ.get(name):
            return name
    return "the system's proxy settings"


def _proxy_url(value: str, setting: str) -> httpx.URL:
    if "://" not in value:
        value = f"http://{value}"
    # Desktop settings write socks:// for SOCKS 5.
    value = re.sub(r"(?i)^socks://", "socks5://", value)
    try:
        url = httpx.URL(value)
    except httpx.InvalidURL:
        url = httpx.URL()
    # An @ after the host means that a / or # in the password ended the host early.
    misread = b"@" in url.raw_path or "@" in url.fragment
    if url.scheme not in _SCHEMES or not url.host or (url.port or 0) > 65535 or misread:
        raise ApiError(
            f"Nothing was sent, because {setting} is not a usable proxy URL. Write it as "
            "http://host:port, or with https://, socks5:// or socks5h://, and percent-encode any "
            "password. Then restart the server."
        )
    return url


def _exempts(entry: str, url: httpx.URL) -> bool:
    """Whether one entry of `NO_PROXY` covers the URL. One that makes no sense covers nothing."""
    scheme, _, entry = entry.rpartition("://")
    if scheme not in ("", "all", url.scheme):
        return False
    pattern = entry = entry.rstrip("/")
    if parts := _HOST_AND_PORT.fullmatch(entry):
        if parts["port"] and int(parts["port"]) != (url.port or _DEFAULT_PORTS[url.scheme]):
            return False
        pattern = parts["ipv6"] or parts["name"]
    try:
        return ip_address(url.host) in ip_network(re.sub(r"[\[\]]", "", pattern), strict=False)
    except ValueError:
        return _covers_name(pattern, url.host.rstrip("."))


def _covers_name(pattern: str, host: str) -> bool:
    domain = pattern.removeprefix("*.").strip(".")
    return fnmatchcase(host, domain) or fnmatchcase(host, f"*.{domain}")
