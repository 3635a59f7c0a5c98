"""What was written against the first release keeps working. The files beside this never change."""

import json
from pathlib import Path

import httpx

from hookdeck_mcp.testing import check_plugin, connect
from tests.released.github_plugin import GitHub, plugin

SETTINGS = GitHub(github_api_url="http://127.0.0.1:9", github_token="a-token")
HOOK = {"owner": "acme", "repo": "shop", "id": 1}


def github(request):
    if request.method == "POST":
        return httpx.Response(202, json={"path": request.url.path})
    return httpx.Response(200, json=[{"id": 1, "config": {"secret": "s"}}])


async def test_the_tutorial_s_plugin_runs_unchanged():
    await check_plugin(plugin, api=github, settings=SETTINGS)

    async with connect(plugin, api=github, settings=SETTINGS, allow_write=True) as agent:
        hooks = await agent.data("github_hooks", "list", owner="acme", repo="shop")
        sent = await agent.data("github_hooks", "redeliver", **HOOK, delivery_id=2)

    assert hooks["models"] == [{"id": 1, "config": {"secret": "[REDACTED]"}}]
    assert sent == {"path": "/repos/acme/shop/hooks/1/deliveries/2/attempts"}


async def test_every_tool_keeps_its_actions_and_the_types_of_its_arguments(writer):
    released = json.loads(Path(__file__).with_name("tools.json").read_text())
    tools = await writer.tools()

    for name, promised in released.items():
        properties = tools[name].input_schema["properties"]
        types = {argument: schema["type"] for argument, schema in properties.items()}
        assert set(promised["actions"]) <= set(properties.get("action", {}).get("enum", [])), name
        assert promised["arguments"].items() <= types.items(), name
