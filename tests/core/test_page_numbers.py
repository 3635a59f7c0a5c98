"""However a plugin pages, and however large its rows are, a caller gets every row once."""

import httpx
import pytest

from hookdeck_mcp import Api, Cursor, Limit, OwnHost, Plugin, Tool, paginate
from hookdeck_mcp.testing import connect

issues = Tool("issues", "Issues.")


@issues.action(write=False)
async def by_page(api: Api, page: int = 1, limit: Limit = 20):
    """A page number of its own."""
    return await api.get("/issues", page=page, limit=limit)


@issues.action(write=False)
async def by_numbered_cursor(api: Api, next: Cursor = "1", limit: Limit = 20):
    """A page number as the cursor."""
    rows = await api.get("/issues", page=next, limit=limit)
    return {"models": rows, "pagination": {"next": len(rows) == limit and str(int(next) + 1)}}


@issues.action(write=False)
async def by_offset(api: Api, next: Cursor | None = None, limit: Limit = 20):
    """An offset as the cursor."""
    return paginate(await api.get("/issues", page=1, limit=1000), limit, next)


def serve(sizes, **options):
    rows = [{"id": number, "text": "x" * size} for number, size in enumerate(sizes)]

    def api(request):
        page, limit = int(request.url.params["page"]), int(request.url.params["limit"])
        return httpx.Response(200, json=rows[(page - 1) * limit : page * limit])

    plugin = Plugin("forge", tools=[issues], host=OwnHost("http://127.0.0.1:9"))
    return connect(plugin, api=api, **options)


each_list = pytest.mark.parametrize(
    "sizes",
    [[3000] * 60, [3000] * 15, [10] * 20 + [3000] * 20 + [10] * 5, [10] * 20 + [9000] * 12],
    ids=["three pages", "one page", "a large middle page", "a large last page"],
)


@each_list
async def test_page_numbers_yield_every_row_once(sizes):
    async with serve(sizes) as agent:
        pages = [await agent.result("forge_issues", "by_page", page=page) for page in (1, 2, 3, 4)]

    ids = [row["id"] for page in pages for row in page["data"]["models"]]
    assert ids == list(range(len(sizes)))
    cut = [page["meta"] for page in pages if page["meta"].get("truncated")]
    assert cut
    assert all("from the first page with a smaller limit" in str(meta["notes"]) for meta in cut)


@each_list
@pytest.mark.parametrize("action", ["by_numbered_cursor", "by_offset"])
async def test_cursors_yield_every_row_once(sizes, action):
    rows, cursor = [], ""
    async with serve(sizes) as agent:
        while cursor is not None:
            page = await agent.data("forge_issues", action, next=cursor)
            rows += page["models"]
            cursor = page["pagination"].get("next")

    assert [row["id"] for row in rows] == list(range(len(sizes)))
    is_whole = [len(row["text"]) for row in rows] == sizes
    assert is_whole == (action == "by_offset")


async def test_a_page_whose_rows_cannot_all_show_is_refused():
    async with serve([500] * 60, max_result_bytes=2000) as agent:
        text = await agent.error("forge_issues", "by_page", limit=60)

    assert "from the first page with a smaller limit, such as 2." in text
