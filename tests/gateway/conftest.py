from datetime import UTC, datetime, timedelta

import pytest

from hookdeck_mcp_gateway.sandbox import ingestion, saving
from hookdeck_mcp_gateway.sandbox.store import Outage
from hookdeck_mcp_gateway.tools import bulk


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


class Stage:
    """An empty project in which a test plays out its own incident. Times are minutes ago."""

    def __init__(self, store, agent):
        self.store, self.agent = store, agent
        self.source = saving.create(store, "sources", {"id": "src_app", "name": "app"})

    def connect(self, name, *rules, **config):
        config = {"url": f"https://{name}.example.test"} | config
        destination = {"id": f"des_{name}", "name": name, "config": config}
        saving.create(self.store, "destinations", destination)
        ends = {"source_id": "src_app", "destination_id": f"des_{name}"}
        body = {"id": f"web_{name}", "name": name, "rules": list(rules)} | ends
        return saving.create(self.store, "connections", body)

    def fail(self, name, since, until=None, **how):
        ends = None if until is None else ago(until)
        self.store.outages.append(Outage(f"des_{name}", ago(since), ends, **how))

    def send(self, body=None, at=0, source="src_app", **more):
        return ingestion.receive(self.store, source, body or {"n": at}, at=ago(at), **more)

    def send_each_minute(self, since, until=0):
        for minute in range(since, until, -1):
            self.send(at=minute - 0.5)

    def statuses(self, **equal):
        return [event["status"] for event in self.store.all("events", **equal)]

    async def investigate(self, action="overview", **arguments):
        return await self.agent.data("gateway_investigate", action, **arguments)


@pytest.fixture
async def stage(world):
    return Stage(world.gateway("tm_stage"), await world.agent(project="staging", allow_write=True))


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    monkeypatch.setattr(bulk, "POLL_SECONDS", 0.01)
