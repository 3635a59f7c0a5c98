import httpx
import pytest


async def test_it_needs_no_account_and_offers_nothing_that_is_managed(world, self_hosted):
    agent = await self_hosted()

    tools = await agent.tools()
    result = await agent.result("outpost_topics", "list")

    assert "outpost_config" not in tools
    assert "outpost_publish" in tools
    assert "project" not in tools["outpost_tenants"].input_schema["properties"]
    assert "only managed Outpost" in await agent.error("outpost_config", "get")
    assert result["meta"]["active_project_id"] is None
    assert [request.path for request in world.sandbox.requests] == ["/topics"]


async def test_it_is_served_beside_gateway_and_each_key_goes_to_its_own_host(world, self_hosted):
    agent = await self_hosted(api_key="sandbox_project_key_tm_prod")

    await agent.data("gateway_sources", "list")
    await agent.data("outpost_topics", "list")

    assert [(r.mount, r.headers["authorization"]) for r in world.sent] == [
        ("", "Bearer sandbox_project_key_tm_prod"),
        ("/outpost", "Bearer sandbox_admin_key"),
    ]


@pytest.mark.parametrize("url", ["/outpost/", "/outpost/api/v1", "/outpost/api/v1/ "])
async def test_the_url_may_have_the_version_or_not(self_hosted, url):
    agent = await self_hosted(url)

    assert (await agent.data("outpost_status", "get"))["status"] == "healthy"


async def test_an_unhealthy_server_is_an_answer(world, self_hosted):
    world.outpost("self-hosted").healthy = False

    status = await (await self_hosted(timeout=0.5)).data("outpost_status", "get")

    assert status["workers"]["deliverymq-consumer"] == {"status": "failed"}


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ({}, "lacks RediSearch"),
        ({"key": "wrong"}, "HOOKDECK_OUTPOST_API_KEY must be the server's API_KEY"),
        ({"key": None}, "HOOKDECK_OUTPOST_API_KEY is not set"),
        ({"key": "${ADMIN_KEY}"}, "HOOKDECK_OUTPOST_API_KEY is an unexpanded"),
        ({"url": "/outpost/portal"}, "Check that HOOKDECK_OUTPOST_URL is its base URL"),
        ({"url": ""}, "HOOKDECK_OUTPOST_URL must be an http"),
    ],
)
async def test_each_way_to_fail_is_explained(self_hosted, setup, words):
    agent = await self_hosted(**setup)

    assert words in await agent.error("outpost_tenants", "list")


async def test_a_web_page_at_the_url_is_explained(world, self_hosted):
    world.answer("GET /topics", httpx.Response(200, html="<html>Portal</html>"))

    message = await (await self_hosted()).error("outpost_topics", "list")

    assert "Check that HOOKDECK_OUTPOST_URL points at the API" in message
