"""Outpost's investigations and recoveries, held to the truth that a simulated fleet keeps.

OUTPOST_SIMULATIONS sets how many fleets there are.
"""

import os
from collections import Counter

import pytest

from hookdeck_mcp_outpost import OutpostSettings
from hookdeck_mcp_outpost.log import failed, reader
from hookdeck_mcp_outpost.redelivery import sender
from hookdeck_mcp_outpost.sandbox.store import Store
from tests.outpost.fleet import follow_to_the_end
from tests.simulation.outpost_fleet import Fleet
from tests.support.world import follow

RUNS = int(os.environ.get("OUTPOST_SIMULATIONS", "16"))


@pytest.mark.timeout(0 if RUNS > 100 else 300)
async def test_simulated_fleets_are_judged_and_recovered_rightly(world, monkeypatch):
    monkeypatch.setattr(sender, "PAUSE_SECONDS", 0)
    settings = OutpostSettings(url=f"{world.sandbox.url}/outpost", api_key="sandbox_admin_key")
    agents = {
        "tm_outpost": await world.agent(product="outpost", project="tm_outpost", allow_write=True),
        "self-hosted": await world.agent(product="outpost", settings=settings, allow_write=True),
    }
    tally, wrong = Counter(), []

    for seed in range(RUNS):
        name = list(agents)[seed % 2]
        store = world.outpost(name)
        vars(store).update(vars(Store(self_hosted=name == "self-hosted", pages_overlap=True)))
        fleet = Fleet(store, seed)
        out_of_sight = fleet.disabled_without_a_trace() if store.self_hosted else []
        with monkeypatch.context() as patch:
            if seed % 4 > 1:
                _lower_the_thresholds(patch)
            verdict = await _verdict(agents[name])
            tally["faulty" if fleet.troubled else "sound", verdict["status"]] += 1
            tally["disabled destinations out of sight"] += len(out_of_sight)
            faults = [
                *_faults_of_the_verdict(verdict, fleet, out_of_sight),
                *await _faults_of_the_counts(agents[name], fleet),
                *await _faults_of_the_recovery(agents[name], fleet, store, verdict["findings"]),
            ]
        wrong += [(seed, fault) for fault in faults]

    print(dict(tally), Counter(fault for _, fault in wrong))
    assert wrong == []
    assert {("faulty", "problems"), ("sound", "healthy")} <= tally.keys()


def _lower_the_thresholds(patch):
    """So that a small fleet is searched as a large one is, by its counts."""
    patch.setattr(failed, "_AFFORDABLE", 0)
    patch.setattr(failed, "_AFFORDABLE_ON_MANAGED", 0)
    patch.setattr(reader.Reader, "event_page_size", 4)


async def _verdict(agent):
    """The overview, with the findings of every page and of each call that checks more tenants."""
    answer = await agent.data("outpost_investigate", "overview")
    is_whole, findings = "lower_bound" not in answer, []
    while True:
        for page in await follow_to_the_end(agent, answer, "next_page"):
            findings += page["findings"]
        if answer.get("next", {}).get("arguments", {}).get("action") != "overview":
            return {"status": answer["status"], "findings": findings, "is_whole": is_whole}
        answer = await follow(agent, answer["next"])


def _key(row):
    return row["tenant_id"], row["destination"]["id"]


def _faults_of_the_verdict(verdict, fleet, out_of_sight):
    """No request reveals those `out_of_sight`: their tenants are neither listed nor in the log."""
    troubled = {one.key: one for one in fleet.troubled if one not in out_of_sight}
    status, findings = verdict["status"], verdict["findings"]
    if troubled and status == "healthy":
        yield "miss"
    if not troubled and status == "problems":
        yield "false alarm"
    if status == "unknown" and verdict["is_whole"]:
        yield "unknown without a reason"
    if any(_key(finding) not in troubled for finding in findings):
        yield "wrong destination"
    disabled = {_key(row) for row in findings if row["kind"] == "disabled_destination"}
    if disabled != {key for key, endpoint in troubled.items() if endpoint.is_disabled}:
        yield "wrong disabled destinations"
    counted = sum(finding.get("undelivered", 0) for finding in findings)
    if verdict["is_whole"] and counted != sum(one.undelivered for one in troubled.values()):
        yield "wrong count in the findings"


async def _faults_of_the_counts(agent, fleet):
    answer, rows = await agent.data("outpost_investigate", "undelivered"), []
    while True:
        for page in await follow_to_the_end(agent, answer, "next_page"):
            rows += page["destinations"]
        if not answer.get("lower_bound"):
            break
        answer = await follow(agent, answer["next"])
    found, truth = Counter(), Counter()
    for row in rows:
        found[_key(row), "failed"] += row["failed"]
        found[_key(row), "never attempted"] += row["never_attempted"]
    for endpoint in fleet.endpoints:
        truth[endpoint.key, "failed"] = len(endpoint.failed)
        truth[endpoint.key, "never attempted"] = len(endpoint.never_attempted)
    faults = [] if found == truth and answer["undelivered"] == truth.total() else ["wrong counts"]

    tenant_id = (fleet.troubled or fleet.endpoints)[0].tenant_id
    health = await agent.data("outpost_investigate", "tenant", tenant_id=tenant_id)
    expected = "problems" if fleet.troubled else "healthy"
    if health["status"] != expected and not (health["status"] == "unknown" and "next" in health):
        faults.append("wrong verdict on a tenant")
    return faults


async def _faults_of_the_recovery(agent, fleet, store, findings):
    """Send every suggestion, and then recover the whole fleet once more."""
    earlier_attempts = set(store.attempts)
    calls = [row[name] for row in findings for name in ("next", "after_enabling") if name in row]
    for operation in ("retry", "backfill"):
        arguments = {"action": "plan", "operation": operation, "query": {"time_after": "30d"}}
        calls.append({"tool": "outpost_bulk", "arguments": arguments})
    for call in calls:
        await follow_to_the_end(agent, await follow(agent, call))

    arrived = Counter(
        (arrival[:2], arrival.event.get("metadata", {}).get("event-id", arrival.event["id"]))
        for arrival in store.arrivals
    )
    owed = {
        (endpoint.key, id)
        for endpoint in fleet.endpoints
        if not endpoint.is_down
        for id in endpoint.failed | endpoint.never_attempted | endpoint.missed
    }
    failures = Counter(
        (attempt["tenant_id"], attempt["destination_id"])
        for id, attempt in store.attempts.items()
        if id not in earlier_attempts and attempt["status"] == "failed"
    )
    recoveries = sum(call["arguments"].get("operation") == "retry" for call in calls)
    checks = {
        "delivered twice": any(count > 1 for count in arrived.values()),
        "delivered what was not owed": arrived.keys() - owed,
        "not recovered": owed - arrived.keys(),
        "more than a probe to a broken endpoint": any(n > recoveries for n in failures.values()),
    }
    return [fault for fault, is_there in checks.items() if is_there]
