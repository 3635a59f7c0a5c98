"""Names stand for ids, and looking them up costs few requests."""

from typing import Annotated

import httpx
import pytest

from hookdeck_mcp import Api, Arg, Id, Lookup, OwnHost, Plugin, Tool
from hookdeck_mcp.testing import connect

# One user's name looks like an id.
ID_OF = {f"name{number}": f"usr_{number}" for number in range(200)} | {"usr_ada": "usr_200"}


async def find(api, name):
    return (await find_many(api, [name])).get(name, {})


async def find_many(api, names):
    await api.get("/users", name=names)
    return {name: {ID_OF[name]: name} for name in names if name in ID_OF}


async def call(owners, **lookup):
    """The ids that a list with no rows was last asked for, and the number of requests."""
    tickets = Tool("tickets", "Tickets.")
    user = Annotated[Id, Arg(lookup=Lookup("user", "usr_", find, **lookup))]
    sent = []

    @tickets.action(write=False)
    async def list_(api: Api, owner: list[user]):
        """List them."""
        return await api.get("/tickets", owner=owner)

    def api(request):
        sent.append(request.url)
        return httpx.Response(200, json=[])

    plugin = Plugin("desk", tools=[tickets], host=OwnHost("http://127.0.0.1:9"))
    async with connect(plugin, api=api) as agent:
        await agent.data("desk_tickets", "list", owner=owners)
    last = [url for url in sent if url.path == "/tickets"][-1]
    return last.params.get_list("owner[]"), len(sent)


IDS = [f"usr_{number}" for number in range(200)]


@pytest.mark.parametrize(("lookup", "requests"), [({}, 1), ({"find_many": find_many}, 3)])
async def test_many_ids_with_no_match_cost_a_few_requests(lookup, requests):
    assert await call(IDS, **lookup) == (IDS, requests)


async def test_a_name_that_looks_like_an_id_is_found():
    assert (await call(["usr_1", "usr_ada"]))[0] == ["usr_1", "usr_200"]
    assert (await call([*IDS, "usr_ada"], find_many=find_many))[0] == [*IDS, "usr_200"]


async def test_many_names_are_looked_up_in_batches():
    ids, requests = await call([f"name{number}" for number in range(200)], find_many=find_many)

    assert ids == IDS
    assert requests == 3


async def test_a_repeated_name_is_looked_up_once():
    assert await call(["name1"] * 50) == (["usr_1"] * 50, 2)


async def test_the_gateway_tries_200_ids_as_names_in_two_requests(world, reader):
    ids = [f"web_{number}" for number in range(200)]

    assert (await reader.data("gateway_events", "list", connection_id=ids))["models"] == []
    assert [request.path for request in world.sent] == ["/events", "/connections", "/connections"]
