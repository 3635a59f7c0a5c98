"""An outage across a fleet on a real Outpost, judged by what the receivers get.

It runs only with OUTPOST_TEST_URL. See docs/development.md.
"""

import json
import os
from collections import Counter
from datetime import UTC, datetime
from uuid import uuid4

import anyio
import httpx
import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from hookdeck_mcp import timestamp
from hookdeck_mcp_outpost import OutpostSettings
from tests.outpost.fleet import follow_to_the_end
from tests.support.loopback import Served
from tests.support.world import follow

pytestmark = [pytest.mark.real_outpost, pytest.mark.timeout(600)]

TENANTS, EVENTS_EACH = 300, 3
TOPICS = ("order.created", "order.shipped", "invoice.paid")


class Receivers:
    """Every destination's endpoint, each at a path of its own."""

    def __init__(self):
        self.down, self.slow = set(), set()
        self.requests = Counter()
        self.received = Counter()
        """By path and by the event id that the request carries."""

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        await request.body()
        name = request.url.path[1:]
        self.requests[name] += 1
        if name in self.slow:
            await anyio.sleep(3)
        if name not in self.down:
            self.received[name, request.headers["x-outpost-event-id"]] += 1
        await PlainTextResponse("", 503 if name in self.down else 200)(scope, receive, send)


class Fleet:
    """Sets tenants up through Outpost's own API, so that none of our code takes part in that."""

    def __init__(self, world, client, served):
        self._world, self._client, self._url = world, client, served.url
        self.receivers, self.tenant_ids = served.app, []
        self.since = timestamp(datetime.now(UTC))

    async def agent(self):
        """Each has a server of its own, which knows nothing of what the others sent."""

        async def forward(request):
            reply = await self._client.send(request)
            return httpx.Response(reply.status_code, content=reply.content)

        url, key = os.environ["OUTPOST_TEST_URL"], os.environ["OUTPOST_TEST_API_KEY"]
        settings = OutpostSettings(url=url, api_key=key)
        return await self._world.agent(
            product="outpost", api=forward, settings=settings, allow_write=True
        )

    async def call(self, method, path, body=None):
        return (await self._client.request(method, path, json=body)).raise_for_status().json()

    async def add_tenant(self, *topics):
        """Returns its id and those of its destinations, one for each topic."""
        tenant_id = f"fleet-{uuid4().hex[:12]}"
        self.tenant_ids.append(tenant_id)
        await self.call("PUT", f"/tenants/{tenant_id}")
        ids = [f"{tenant_id}-{number}" for number in range(len(topics))]
        for id, topic in zip(ids, topics, strict=True):
            body = {"id": id, "type": "webhook", "topics": [topic]}
            body["config"] = {"url": f"{self._url}/{id}"}
            await self.call("POST", f"/tenants/{tenant_id}/destinations", body)
        return tenant_id, ids

    async def publish(self, tenant_id, topic=TOPICS[0]):
        body = {"tenant_id": tenant_id, "topic": topic, "data": {"total": 12}}
        return (await self.call("POST", "/publish", body))["id"]

    async def let_the_log_catch_up(self):
        """Until no request has come for longer than the log lags."""
        before = None
        while before != self.receivers.requests.total():
            before = self.receivers.requests.total()
            await anyio.sleep(16)


@pytest.fixture
async def fleet(world):
    client = httpx.AsyncClient(
        base_url=f"{os.environ['OUTPOST_TEST_URL']}/api/v1",
        headers={"authorization": f"Bearer {os.environ['OUTPOST_TEST_API_KEY']}"},
        timeout=30,
    )
    async with client:
        with Served(Receivers()) as served:
            fleet = Fleet(world, client, served)
            yield fleet
        for tenant_id in fleet.tenant_ids:
            await fleet.call("DELETE", f"/tenants/{tenant_id}")


async def test_an_outage_of_900_events_is_found_in_one_call_and_recovered_in_six(fleet):
    expected = Counter()
    for _ in range(TENANTS):
        tenant_id, (orders, *_) = await fleet.add_tenant(*TOPICS)
        fleet.receivers.down.add(orders)
        for _ in range(EVENTS_EACH):
            expected[orders, await fleet.publish(tenant_id)] = 1
    await fleet.let_the_log_catch_up()
    fleet.receivers.down.clear()
    agent = await fleet.agent()

    text, _ = await agent.send("outpost_investigate", "undelivered", since=fleet.since)
    overview = await agent.data("outpost_investigate", "overview", since=fleet.since)
    found, plan, *runs = await follow_to_the_end(agent, json.loads(text)["data"])
    repeats = [await follow(one, plan["next"]) for one in (agent, await fleet.agent())]
    await fleet.let_the_log_catch_up()

    assert (found["undelivered"], found.get("lower_bound")) == (900, None)
    assert len(text.encode()) <= 4000
    assert (overview["findings"][0]["tenants"], overview["findings"][0]["events"]) == (300, 900)
    print(f"Recovered in a plan and {len(runs)} more calls:", [run["sent"] for run in runs])
    assert 1 + len(runs) <= 6
    assert [repeat["sent"] for repeat in repeats] == [0, 0]
    assert fleet.receivers.received == expected
    after = await agent.data("outpost_investigate", "overview", since=fleet.since)
    assert (after["status"], after["recovered"]) == ("healthy", 900)


async def test_two_recoveries_at_once_deliver_each_event_once_and_spare_what_is_down(fleet):
    expected = Counter()
    for _ in range(20):
        tenant_id, (orders,) = await fleet.add_tenant(TOPICS[0])
        fleet.receivers.down.add(orders)
        for _ in range(5):
            expected[orders, await fleet.publish(tenant_id)] = 1
    await fleet.let_the_log_catch_up()
    fleet.receivers.down = {orders}

    async def recover():
        agent = await fleet.agent()
        query = {"time_after": fleet.since}
        plan = await agent.data("outpost_bulk", "plan", operation="retry", query=query)
        await follow_to_the_end(agent, plan)

    async with anyio.create_task_group() as group:
        group.start_soon(recover)
        group.start_soon(recover)
    await fleet.let_the_log_catch_up()

    assert fleet.receivers.received == {pair: 1 for pair in expected if pair[0] != orders}
    assert fleet.receivers.requests[orders] <= 5 + 2


async def test_a_backfill_delivers_what_was_dropped_and_what_was_missed(fleet):
    tenant_id, (sibling, interrupted) = await fleet.add_tenant("*", "*")
    path = f"/tenants/{tenant_id}/destinations/{interrupted}"
    # The one delivery worker waits for the sibling, so the later events are still queued.
    fleet.receivers.slow.add(sibling)
    events = [await fleet.publish(tenant_id) for _ in range(3)]
    await fleet.call("PUT", f"{path}/disable")
    events += [await fleet.publish(tenant_id) for _ in range(2)]
    fleet.receivers.slow.clear()
    await fleet.let_the_log_catch_up()
    await fleet.call("PUT", f"{path}/enable")
    dropped = 3 - fleet.receivers.requests[interrupted]
    agent = await fleet.agent()

    health = await agent.data("outpost_investigate", "tenant", tenant_id=tenant_id)
    query = {"time_after": fleet.since, "destination_id": interrupted, "tenant_id": tenant_id}
    plan = await agent.data("outpost_bulk", "plan", operation="backfill", query=query)
    await follow_to_the_end(agent, plan)
    repeat = await follow(await fleet.agent(), plan["next"])

    assert dropped >= 2
    assert (health["status"], health["destinations"][0]["never_attempted"]) == ("problems", dropped)
    assert (plan["never_attempted"], plan["missed"], repeat["sent"]) == (dropped, 2, 0)
    assert fleet.receivers.received == {(id, e): 1 for id in (sibling, interrupted) for e in events}
    after = await agent.data("outpost_investigate", "tenant", tenant_id=tenant_id)
    assert after["status"] == "healthy"
