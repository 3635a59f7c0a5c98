"""--allowed-project: a server that cannot leave some projects, and names no other."""

import pytest

from hookdeck_mcp_outpost import OutpostSettings
from tests.support.process import http_server
from tests.support.world import ORGANIZATION_KEY, until

OTHERS = ("tm_prod", "production", "tm_outpost", "outbound")


async def project_of(agent, **arguments):
    result = await agent.result("gateway_sources", "list", **arguments)
    return result["meta"]["active_project_id"]


def names_no_other(text):
    return not any(word in text for word in OTHERS)


async def test_neither_the_argument_nor_use_leaves_the_allowed_projects(world):
    agent = await world.agent(allowed_projects=["Staging", "tm_console"], project=None)

    listed, _ = await agent.send("hookdeck_projects", "list")
    unchosen = await agent.error("gateway_sources", "list")
    assert "staging (tm_stage), console (tm_console)" in unchosen
    assert names_no_other(listed + unchosen)

    for project in ("tm_prod", "production", "tm_none", "nowhere"):
        expected = (
            f"'{project}' is not a project of this server. With --allowed-project, it works only "
            "on: staging (tm_stage), console (tm_console)."
        )
        assert await agent.error("gateway_sources", "list", project=project) == expected
        assert expected in await agent.error("hookdeck_projects", "use", project_id=project)
    assert not world.sent

    await agent.data("hookdeck_projects", "use", project_id="console")
    assert await project_of(agent) == "tm_console"
    assert await project_of(agent, project="tm_stage") == "tm_stage"


async def test_the_header_does_not_leave_them_either(loopback):
    flags = ["--allowed-project", "staging"]
    async with (
        http_server(*flags, HOOKDECK_API_KEY=ORGANIZATION_KEY) as server,
        server.agent(headers={"X-Hookdeck-Project": "production"}) as outside,
        server.agent() as inside,
    ):
        assert "--allowed-project" in await outside.error("gateway_sources", "list")
        assert await project_of(inside) == "tm_stage"

    assert {request.project_id for request in loopback.sandbox.requests} <= {None, "tm_stage"}


async def test_nor_does_a_dashboard_link(world):
    link = "https://dashboard.hookdeck.com/events/evt_0001?team_id=tm_prod"
    outside = await world.agent(allowed_projects=["staging"], project=None)
    inside = await world.agent(allowed_projects=["staging", "production"], project="staging")

    assert "--allowed-project" in await outside.error("gateway_events", "get", id=link)
    assert not world.sent
    assert (await inside.data("gateway_events", "get", id=link))["team_id"] == "tm_prod"


async def test_a_starting_project_that_is_not_allowed_is_an_error(world):
    agent = await world.agent(allowed_projects=["staging"], project="tm_prod")

    assert "--project or HOOKDECK_PROJECT" in await agent.error("gateway_sources", "list")
    assert not world.sent


async def test_a_login_to_another_project_does_not_move_the_server(world):
    world.sandbox.platform.login_claimed = True
    agent = await world.agent(allowed_projects=["staging"], api_key=None, project=None)

    async def signed_in():
        text, _ = await agent.send("hookdeck_login")
        return text if "signed_in" in text else None

    assert names_no_other(await until(signed_in))
    assert await project_of(agent) == "tm_stage"


@pytest.mark.parametrize("key", ["sandbox_project_key_tm_prod", "sandbox_ci_key_tm_prod"])
@pytest.mark.parametrize("allowed", ["staging", "tm_stage"])
async def test_a_key_of_another_project_reaches_nothing(world, key, allowed):
    agent = await world.agent(allowed_projects=[allowed], api_key=key, project=None)

    refusal = await agent.error("gateway_sources", "list")
    listed, _ = await agent.send("hookdeck_projects", "list")

    assert "reaches none of the projects" in refusal
    assert names_no_other(refusal + listed)
    assert not world.sent


async def test_a_key_that_cannot_list_projects_works_only_by_an_allowed_id(world):
    world.answer("GET /projects", 403)
    by_name = await world.agent(allowed_projects=["staging"], project=None)
    by_id = await world.agent(allowed_projects=["tm_stage"], project=None)
    wrong_key = await world.agent(
        allowed_projects=["tm_stage"], project=None, api_key="sandbox_project_key_tm_prod"
    )

    assert "must give its id" in await by_name.error("gateway_sources", "list")
    assert "must give its id" in await by_name.error("gateway_sources", "list", project="tm_stage")
    assert "not a project of" in await by_id.error("gateway_sources", "list", project="tm_prod")
    assert not world.sent
    assert await project_of(by_id) == "tm_stage"
    assert "HTTP 401" in await wrong_key.error("gateway_sources", "list")
    assert {request.headers["x-team-id"] for request in world.sent} == {"tm_stage"}


async def test_a_name_that_two_projects_have_allows_neither(world):
    world.sandbox.platform.add_project("tm_twin", "staging", "event_gateway")
    world.sandbox.platform.add_project("tm_mimic", "tm_gone", "event_gateway")
    by_name = await world.agent(allowed_projects=["staging", "tm_gone"], project=None)
    by_id = await world.agent(allowed_projects=["tm_stage"], project=None)

    for project in ("staging", "tm_stage", "tm_mimic"):
        refusal = await by_name.error("gateway_sources", "list", project=project)
        assert "several projects have that name" in refusal
        assert "tm_twin" not in refusal
    assert not world.sent
    assert await project_of(by_id, project="staging") == "tm_stage"


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("sandbox_project_key_tm_outpost", "belongs to another project"),
        (ORGANIZATION_KEY, "could not be confirmed"),
    ],
)
async def test_a_publish_key_is_judged_by_all_that_it_reaches(world, key, words):
    settings = OutpostSettings(api_base=f"{world.sandbox.url}/outpost", publish_api_key=key)
    agent = await world.agent(
        allowed_projects=["tm_outpost_stage"], project=None, settings=settings, allow_write=True
    )

    refusal = await agent.error("outpost_publish", tenant_id="acme", topic="a", data={"n": 1})

    assert words in refusal
    assert "(tm_outpost)" not in refusal
    assert not world.writes
