"""One run: ask for the verdict on a made-up project, hold it to the truth, and follow its calls."""

import json
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import time_machine

from hookdeck_mcp_gateway import plugin as gateway
from hookdeck_mcp_outpost import plugin as outpost
from tests.simulation.project import make_project
from tests.simulation.staging import moment, rules_of, stage
from tests.simulation.truth import drop_faults_too_small_to_see, work_out
from tests.support.world import World, follow

_PROJECT = "tm_stage"
# A suggestion that only reads can do no harm, so these are the ones to follow.
_LEAD_TO_CHANGES = {"plan", "start", "retry", "unpause"}


@dataclass
class Outcome:
    seed: int
    faults: list[str] = field(default_factory=list)
    """The kind of each that was planted."""
    status: str = ""
    errors: list[tuple[str, str]] = field(default_factory=list)
    """Each has its class, such as `miss` or `false alarm`, and what happened."""


@asynccontextmanager
async def simulator():
    async with AsyncExitStack() as stack:
        world = World([gateway, outpost], stack)
        agent = await world.agent(product="gateway", project=_PROJECT, allow_write=True)
        yield lambda seed: Trial(world, agent, seed).run()


class Trial:
    def __init__(self, world, agent, seed):
        self.world, self.agent, self.outcome = world, agent, Outcome(seed)
        self.project = make_project(seed)
        drop_faults_too_small_to_see(self.project)
        self.truth = work_out(self.project)
        self.store = world.gateway(_PROJECT)

    async def run(self):
        with time_machine.travel(moment(self.project.now), tick=False):
            self.store.__init__(_PROJECT)
            self.world.sandbox.intercept = stage(self.project, self.store)
            answer = await self._overview()
            self.outcome.status = answer["status"]
            self.outcome.faults = [min(fault.kinds) for fault in self.truth.faults]
            self._check_account(answer)
            self._check_findings(answer)
            if self.truth.waiting:
                backlog = await self.agent.data("gateway_investigate", "backlog")
                self._expect("wrong count", backlog["waiting"], self.truth.waiting, "waiting")
            await self._follow(answer["findings"])
        return self.outcome

    def _expect(self, error, got, wanted, what):
        if got != wanted:
            self.outcome.errors.append((error, f"{what}: {got}, not {wanted}"))

    async def _overview(self):
        """The first page, with the findings of every page."""
        arguments = {"action": "overview", "since": f"{self.project.window}s"}
        pages = []
        while arguments:
            self.world.forget_requests()
            text, failed = await self.agent.send("gateway_investigate", **arguments)
            assert not failed, f"Seed {self.outcome.seed}: {text}"
            is_within = len(text.encode()) <= 4000 and len(self.world.sandbox.requests) <= 24
            self._expect("over budget", is_within, True, "within 4,000 B and 24 requests")
            pages.append(json.loads(text)["data"])
            arguments = pages[-1].get("next_page", {}).get("arguments")
        return pages[0] | {"findings": [row for page in pages for row in page["findings"]]}

    def _check_account(self, answer):
        for name, count in answer["requests"].items():
            self._expect("wrong count", count, self.truth.requests[name], name)
        self._expect("wrong count", sum(answer["events"].values()), self.truth.events, "events")
        if answer["status"] == "unknown":
            self.outcome.errors.append(("unknown", json.dumps(answer["missing"])))

    def _check_findings(self, answer):
        unexplained = list(answer["findings"])
        for fault in self.truth.faults:
            own = [row for row in unexplained if _describes(row, fault)]
            if not own:
                self.outcome.errors.append(("miss", f"{min(fault.kinds)} of {fault.record_id}"))
            for row in own:
                unexplained.remove(row)
                for name in fault.counts.keys() & (row.keys() | {"retrying", "failed_earlier"}):
                    self._expect("wrong count", row.get(name, 0), fault.counts[name], name)
        for row in unexplained:
            error = "false alarm with a caution" if "caution" in row else "false alarm"
            self.outcome.errors.append((error, f"{row['kind']} of {_ids(row)}"))

    async def _follow(self, findings):
        """Send each `next` as it is. Then mend every fault, and send each recovery."""
        before = {attempt["id"] for attempt in self.store.all("attempts")}
        due = {event["id"] for event in self.store.all("events") if event["next_attempt_at"]}
        # An outage that no attempt has met yet cannot be known.
        seen_failing = {a["destination_id"] for a in self.store.all("attempts", status="FAILED")}
        for row in findings:
            await self._send(row["next"])
        sent = [attempt for attempt in self.store.all("attempts") if attempt["id"] not in before]
        failed = Counter(a["destination_id"] for a in sent if a["status"] == "FAILED")
        # Two findings may be about one destination, and each may send a probe.
        flooded = {id for id in seen_failing if failed[id] > 2}
        self._expect("harm", flooded, set(), "flooded destinations")

        self._mend()
        for row in findings:
            await self._send(row.get("then"), is_mended=True)
        sent = [attempt for attempt in self.store.all("attempts") if attempt["id"] not in before]
        self._expect("harm", due & {a["event_id"] for a in sent}, set(), "retried with a retry due")
        self._check_deliveries(findings)

    async def _send(self, call, *, is_mended=False):
        while call and call["arguments"]["action"] in _LEAD_TO_CHANGES:
            result = await follow(self.agent, call)
            call = (is_mended and result.get("then")) or result.get("next")

    def _mend(self):
        self.store.outages.clear()
        for source in self.project.sources:
            for connection in source.connections:
                record = self.store.get("connections", f"web_{connection.name}")
                record["rules"] = rules_of(connection)

    def _check_deliveries(self, findings):
        events = self.store.tables["events"]
        deliveries = Counter(
            (events[attempt["event_id"]]["request_id"], events[attempt["event_id"]]["webhook_id"])
            for attempt in self.store.all("attempts", status="SUCCESSFUL")
        )
        self._expect("harm", max(deliveries.values(), default=1), 1, "deliveries of one request")
        for row in findings:
            if row["kind"] == "delivery_failures":
                own = {"webhook_id": row["connection"]["id"], "next_attempt_at": None}
                left = self.store.all("events", status="FAILED", **own)
                self._expect("not recovered", len(left), 0, "failed events left")
            elif row["kind"] in ("discarded_requests", "silent_connection"):
                self._check_nothing_is_lost(row.get("connection", {}).get("id"))

    def _check_nothing_is_lost(self, connection_id):
        connections = [c for source in self.project.sources for c in source.connections]
        for connection in connections:
            if f"web_{connection.name}" == connection_id and connection.filter_broken_at:
                ignored = self.store.all("ignored_events", webhook_id=connection_id)
                requests = [self.store.get("requests", row["request_id"]) for row in ignored]
                payloads = [
                    self.store.get("payloads", r["original_event_data_id"]) for r in requests
                ]
                types = [payload["data"]["body"]["type"] for payload in payloads]
                lost = sum(connection.takes(self.project.now, type) for type in types)
                self._expect("not recovered", lost, 0, "wanted requests still ignored")


def _ids(finding):
    return {finding[key]["id"] for key in ("source", "connection") if key in finding}


def _describes(finding, fault):
    ids = _ids(finding)
    names_only_its_own = ids <= {fault.record_id} | fault.also_touches
    return finding["kind"] in fault.kinds and fault.record_id in ids and names_only_its_own
