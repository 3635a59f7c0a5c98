"""What a result shortened is never written back."""

import json

import httpx
import pytest

from hookdeck_mcp import Api, Json, OwnHost, Plugin, Tool
from hookdeck_mcp.testing import connect

notes = Tool("notes", "Notes.")


@notes.action(write=False)
async def get(api: Api):
    """Get it."""
    return await api.get("/note")


@notes.action(write=True)
async def save(api: Api, note: Json):
    """Save it."""
    return await api.put("/note", note)


PLUGIN = Plugin("pad", tools=[notes], host=OwnHost("http://127.0.0.1:9"), untrusted=["payload"])
LARGE = {
    "more characters": {"code": "x" * 9000},
    "more items": {"payload": {"numbers": list(range(3000))}},
    "more keys": {"env": {f"KEY_{number}": 1 for number in range(900)}},
    "nested data": {"tree": json.loads('{"a":' * 50 + json.dumps("x" * 9000) + "}" * 50)},
}


def serve(stored, methods):
    def api(request):
        methods.append(request.method)
        return httpx.Response(200, json=stored)

    return connect(PLUGIN, api=api, allow_write=True, max_result_bytes=2000)


@pytest.mark.parametrize("kind", LARGE)
async def test_each_kind_of_cut_is_refused_however_it_comes_back(kind):
    methods = []
    async with serve(LARGE[kind], methods) as agent:
        shown = await agent.data("pad_notes", "get")
        as_text = json.dumps(shown)
        edited = {"code": f"{as_text}\nreturn request;"}

        assert kind in as_text
        for note in (shown, as_text, edited, {"list": [shown]}):
            assert "was cut to fit a result" in await agent.error("pad_notes", "save", note=note)

    assert methods == ["GET"]


async def test_text_that_only_resembles_a_cut_is_written():
    methods = []
    async with serve({}, methods) as agent:
        await agent.data(
            "pad_notes", "save", note={"code": "Wait… [cut] a[cut: 3] // 2 more items"}
        )

    assert methods == ["PUT"]
