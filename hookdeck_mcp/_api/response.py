"""A successful reply, as `Api.request` gives it to an action."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from hookdeck_mcp._api.request import Reply


@dataclass(frozen=True)
class Response:
    """A reply with its headers.

    `(await api.request("GET", "/tickets")).headers["x-total-count"]`
    """

    _reply: Reply

    @property
    def status(self) -> int:
        return self._reply.status

    @property
    def headers(self) -> Mapping[str, str]:
        """Names ignore letter case."""
        return self._reply.headers

    @property
    def json(self) -> Any:
        """The parsed body, or None if it is not JSON."""
        return self._reply.json

    @property
    def text(self) -> str:
        return self._reply.content.decode(errors="replace")

    @property
    def next_query(self) -> list[tuple[str, str]] | None:
        """The query of the next page, from the `Link` header. None on the last page.

        The link's host and path are not used, so a reply cannot lead the key elsewhere.
        """
        import httpx  # Not at the top, since listing tools needs no HTTP client.

        link = httpx.Response(self.status, headers=self.headers).links.get("next")
        return parse_qsl(urlsplit(link["url"]).query, keep_blank_values=True) if link else None
