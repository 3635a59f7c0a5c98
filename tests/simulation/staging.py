"""Plays a made-up project into the sandbox."""

from collections import defaultdict
from datetime import UTC, datetime

from hookdeck_mcp import timestamp
from hookdeck_mcp_gateway.sandbox import ingestion, saving
from hookdeck_mcp_gateway.sandbox.store import Outage
from tests.simulation.project import DAY, RECORDED
from tests.simulation.truth import arrivals
from tests.support.history import History


def moment(time):
    return datetime.fromtimestamp(time, UTC)


def stage(project, store):
    """Returns the history, which the metrics must count too."""
    store.retry_status, store.metrics_row_limit = project.retry_status, project.row_limit
    store.batch_size = 10_000
    history = History(store)
    for source in project.sources:
        _create(store, "sources", project.now - 40 * DAY, source.name)
        for connection in source.connections:
            _connect(store, source, connection)
        _play(project, source, store, history)
        for connection in source.connections:
            if connection.stuck:
                store.get("connections", f"web_{connection.name}")["paused_at"] = None
    return history


def _create(store, kind, created_at, name, **body):
    prefix = {"sources": "src", "destinations": "des", "connections": "web"}[kind]
    record = saving.create(store, kind, {"id": f"{prefix}_{name}", "name": name, **body})
    record["created_at"] = record["updated_at"] = timestamp(moment(created_at))
    return record


def rules_of(connection):
    rules = []
    if connection.types:
        rules.append({"type": "filter", "body": {"type": {"$in": sorted(connection.types)}}})
    if connection.retries:
        timing = {"interval": connection.retry_interval * 1000, "count": connection.retries}
        rules.append({"type": "retry", "strategy": "linear", **timing})
    return rules


def _connect(store, source, connection):
    name, created_at = connection.name, connection.created_at
    _create(store, "destinations", created_at, name, config={"url": f"https://{name}.example.test"})
    ends = {"source_id": f"src_{source.name}", "destination_id": f"des_{name}"}
    record = _create(store, "connections", created_at, name, rules=rules_of(connection), **ends)
    if connection.paused_at:
        record["paused_at"] = timestamp(moment(connection.paused_at))
    if outage := connection.outage:
        until = outage.until and moment(outage.until)
        error_code = None if outage.status else "TIMEOUT"
        store.outages.append(
            Outage(f"des_{name}", moment(outage.since), until, outage.status, error_code)
        )


def _play(project, source, store, history):
    source_id, connections = f"src_{source.name}", source.connections
    births = sorted(connection.created_at for connection in connections)
    older = defaultdict(list)
    for time, type, is_rejected in arrivals(source):
        if time < project.now - RECORDED:
            older[type, sum(time >= birth for birth in births)].append(time)
            continue
        for connection in connections:
            if connection.filter_broken_at and time >= connection.filter_broken_at:
                record = store.get("connections", f"web_{connection.name}")
                record["rules"] = [{"type": "filter", "body": {"type": "misspelt"}}]
                record["updated_at"] = timestamp(moment(connection.filter_broken_at))
        ingestion.receive(
            store,
            source_id,
            {"type": type},
            at=moment(time),
            rejection_cause="VERIFICATION_FAILED" if is_rejected else None,
            only=[f"web_{c.name}" for c in connections if c.created_at <= time],
        )
    for (type, existing), times in older.items():
        takers = [f"web_{c.name}" for c in connections if c.takes(times[0], type)]
        history.add(source_id, times, takers, ignored=existing - len(takers))
