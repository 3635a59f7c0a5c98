"""Links that people paste where an id is meant: the dashboard's pages, and a source's URL."""

import re
from collections.abc import Mapping
from urllib.parse import SplitResult, parse_qs, urlsplit

from hookdeck_mcp import Api, Link, next_cursor

_DASHBOARD = "dashboard.hookdeck.com"
_ID = re.compile(r"[a-z]{2,4}_\w+", re.ASCII)
_MAX_SOURCE_PAGES = 20


def read_link(text: str) -> Link | None:
    """The record and the project of a dashboard link. The last id in its path is the record."""
    url = _parsed(text)
    if url.hostname != _DASHBOARD:
        return None
    ids = [segment for segment in url.path.split("/") if _ID.fullmatch(segment)]
    projects = set(parse_qs(url.query).get("team_id", []))
    if len(projects) > 1:
        raise ValueError("is a link with more than one team_id")
    return Link(ids[-1] if ids else None, projects.pop() if projects else None)


async def find_source_at(api: Api, url: str, *, page_size: int) -> Mapping[str, str]:
    """The source that receives webhooks at this URL, to which a sender may have added a path.

    A custom domain changes the host, and the API has no filter for URLs, so this compares the
    path with that of each source.
    """
    wanted = _path(url)
    cursor = None
    for _ in range(_MAX_SOURCE_PAGES):
        page = await api.get("/sources", limit=page_size, disabled=True, next=cursor)
        for source in page["models"]:
            own = _path(source.get("url") or "")
            if own != "/" and wanted.startswith(own):
                return {source["id"]: source["name"]}
        cursor = next_cursor(page)
        if not cursor:
            break
    return {}


def _path(url: str) -> str:
    return _parsed(url).path.rstrip("/") + "/"


def _parsed(text: str) -> SplitResult:
    """Also without its scheme, or as a chat wraps it: `<https://…|label>`."""
    text = text.strip("<>").partition("|")[0].replace("&amp;", "&")
    try:
        return urlsplit(text if "://" in text else f"//{text}")
    except ValueError:
        return urlsplit("")
