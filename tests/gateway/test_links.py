"""A dashboard link or a source's URL works wherever its id does."""

import pytest

from tests.support.table import TOOLS, examples, restorer

DASHBOARD = "https://dashboard.hookdeck.com"
EVENT = f"{DASHBOARD}/events/evt_0001"


@pytest.mark.parametrize(
    "link",
    [
        EVENT,
        f" {EVENT}/?team_id=tm_prod&tab=body#top ",
        f"<{EVENT}?tab=body&amp;team_id=tm_prod|the event>",
        "dashboard.hookdeck.com/events/cli/evt_0001",
        f"{DASHBOARD}/requests/req_0001/events/evt_0001/details",
    ],
)
async def test_a_link_stands_for_its_id(reader, link):
    assert (await reader.data("gateway_events", "get", id=link))["id"] == "evt_0001"


@pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool.startswith("gateway")])
async def test_every_id_of_every_action_takes_a_link(world, writer, tool):
    restore = restorer(world.gateway())
    id_of = {
        (kind, record["name"]): record["id"]
        for kind, records in world.gateway().tables.items()
        for record in records.values()
        if record.get("name")
    }
    kind = tool.removeprefix("gateway_")

    for action, example in examples(tool):
        if not isinstance(example.get("id"), str):
            continue
        name = example["id"]
        id = id_of.get((kind, name)) or id_of.get((kind.replace("_", "-"), name), name)
        if "_" not in id:  # The name of a record of another kind.
            continue
        world.forget_requests()
        await writer.data(tool, action.name, **example | {"id": f"{DASHBOARD}/{kind}/{id}"})
        assert id in str([(r.path, r.pairs, r.body) for r in world.sent]), action.name
        restore()


async def test_links_work_in_lists_and_in_a_bulk_query(world, reader):
    links = f"{DASHBOARD}/connections/web_orders?team_id=tm_prod,{DASHBOARD}/connections/web_ledger"

    await reader.data("gateway_events", "list", connection_id=links)
    assert world.sent[0].query["webhook_id"] == ["web_orders", "web_ledger"]

    world.forget_requests()
    query = {"connection_id": links}
    await reader.data("gateway_bulk", "plan", operation="events_retry", query=query)
    (plan,) = [request for request in world.sent if request.path.endswith("/plan")][:1]
    assert plan.query["query"]["webhook_id"] == ["web_orders", "web_ledger"]


@pytest.mark.parametrize(
    "project", [None, "tm_prod", "production", f"{DASHBOARD}/events?team_id=tm_prod"]
)
async def test_a_link_s_project_is_used(world, project):
    agent = await world.agent(project="tm_stage")

    result = await agent.result(
        "gateway_events", "get", id=f"{EVENT}?team_id=tm_prod", project=project
    )

    assert result["meta"]["active_project_id"] == "tm_prod"
    assert {request.project_id for request in world.sent} == {"tm_prod"}


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({"id": f"{EVENT}?team_id=tm_prod", "project": "staging"}, "this call is on tm_stage"),
        ({"id": [f"{EVENT}?team_id=tm_prod", f"{EVENT}?team_id=tm_stage"]}, "another project"),
        ({"id": f"{EVENT}?team_id=tm_prod&team_id=tm_stage"}, "more than one team_id"),
        ({"id": f"{EVENT}?team_id=tm_unknown"}, "reaches no project"),
        ({"id": f"{EVENT}?team_id=tm_outpost"}, "gateway_events needs"),
        ({"id": f"{DASHBOARD}/events?team_id=tm_prod"}, "shows no single record"),
        ({"id": "https://dashboard.hookdeck.com.example.test/events/evt_0001"}, "without slashes"),
        ({"id": "https://[/evt_0001"}, "without slashes"),
    ],
    ids=lambda value: str(value)[-40:],
)
async def test_a_link_that_cannot_be_followed_is_refused(world, reader, sent, words):
    assert words in await reader.error("gateway_events", "list", **sent)
    assert not world.sent


async def test_a_link_in_a_bulk_query_cannot_be_to_another_project(world, reader):
    query = {"connection_id": f"{DASHBOARD}/connections/web_orders?team_id=tm_stage"}

    text = await reader.error("gateway_bulk", "plan", operation="events_retry", query=query)

    assert "A link is to the project 'tm_stage', but this call is on tm_prod" in text
    assert not world.sent


async def test_a_link_cannot_leave_the_allowed_projects(world):
    agent = await world.agent(allowed_projects=["tm_stage"], project="tm_stage")

    by_link = await agent.error("gateway_events", "get", id=f"{EVENT}?team_id=tm_prod")

    assert by_link == await agent.error("gateway_events", "get", id="evt_0001", project="tm_prod")
    assert not world.sent


@pytest.mark.parametrize(
    "url",
    ["https://hkdk.events/k3v9", "https://hkdk.events/k3v9/a?b=c", "https://in.example.test/k3v9/"],
)
async def test_a_source_s_url_stands_for_its_id(world, reader, url):
    world.gateway().get("sources", "src_stripe")["url"] = "https://hkdk.events/k3v"
    world.gateway().get("sources", "src_shopify")["url"] = "https://hkdk.events/k3v9"

    assert (await reader.data("gateway_sources", "get", id=url))["id"] == "src_shopify"
    await reader.data("gateway_requests", "list", source_id=url)
    assert world.sent[-1].query["source_id"] == "src_shopify"


async def test_an_unknown_url_is_not_repeated(reader):
    text = await reader.error("gateway_sources", "get", id="https://hkdk.events/other?t=hunter2")

    assert "No source of this project has that URL" in text
    assert "hunter2" not in text
