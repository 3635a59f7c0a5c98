"""What really happens in a made-up project, worked out from its plan and from nothing else."""

from collections import Counter
from dataclasses import dataclass, field

LEAST_SILENT_LOSS = 20
"""A failure that raises no error is planted only if it costs this many requests in the window."""


@dataclass
class Fault:
    kinds: set[str]
    """The kinds of finding that would describe it."""
    record_id: str
    counts: dict[str, int]
    """The fields that such a finding must have, if it is of a kind that has them."""
    also_touches: set[str] = field(default_factory=set)


@dataclass
class Truth:
    requests: Counter = field(default_factory=Counter)
    events: int = 0
    waiting: int = 0
    faults: list[Fault] = field(default_factory=list)


def drop_faults_too_small_to_see(project):
    """Nobody could tell a few lost requests from chance."""
    for source in project.sources:
        recent = [(time, type) for time, type in source.requests if time >= project.start]
        if source.quiet_since:
            lost = sum(time >= source.quiet_since for time, _ in recent)
            source.quiet_since = source.quiet_since if lost >= LEAST_SILENT_LOSS else None
        for connection in source.connections:
            if since := connection.filter_broken_at:
                lost = sum(time >= since and connection.takes(time, type) for time, type in recent)
                connection.filter_broken_at = since if lost >= LEAST_SILENT_LOSS else None


def arrivals(source):
    """The requests that are sent, as time, type and whether the source rejects it."""
    for time, type in source.requests:
        if not (source.quiet_since and time >= source.quiet_since):
            yield time, type, bool(source.rejects_since and time >= source.rejects_since)


def work_out(project):
    truth = Truth()
    for source in project.sources:
        since = min(project.start, project.now - 4 * 3600)
        recent = [arrival for arrival in arrivals(source) if arrival[0] >= since]
        accepted = [(time, type) for time, type, is_rejected in recent if not is_rejected]
        events = {c.name: _event_times(c, accepted) for c in source.connections}
        with_events = set().union(*events.values())

        counts = Counter()
        for time, _, is_rejected in recent:
            if time >= project.start:
                counts.update(received=1, rejected=int(is_rejected))
                counts.update(discarded=int(not is_rejected and time not in with_events))
        truth.requests.update(counts)
        if counts["rejected"]:
            count = {"count": counts["rejected"]}
            truth.faults.append(Fault({"rejected_requests"}, f"src_{source.name}", count))
        if source.quiet_since:
            count = {"received": counts["received"]}
            truth.faults.append(Fault({"quiet_source"}, f"src_{source.name}", count))
        for connection in source.connections:
            _judge_connection(project, truth, source, connection, events[connection.name], counts)
    return truth


def _event_times(connection, requests):
    broken_at = connection.filter_broken_at or float("inf")
    return [time for time, type in requests if connection.takes(time, type) and time < broken_at]


def _judge_connection(project, truth, source, connection, times, requests):
    id = f"web_{connection.name}"
    in_window = sum(time >= project.start for time in times)
    truth.events += in_window
    if connection.filter_broken_at:
        counts = {"discarded": requests["discarded"], "missed": requests["received"] - in_window}
        kinds = {"discarded_requests", "silent_connection"}
        truth.faults.append(Fault(kinds, id, counts, {f"src_{source.name}"}))

    paused_at = connection.paused_at or float("inf")
    held = sum(time >= paused_at for time in times)
    truth.waiting += held
    if connection.paused_at and not connection.stuck:
        truth.faults.append(Fault({"paused_connection"}, id, {"held": held}))
    elif held:
        truth.faults.append(Fault({"held_events"}, id, {"held": held}))

    fates = Counter()
    for time in times:
        if connection.outage and time < paused_at:
            fates.update(_fate(project, connection, time))
    truth.waiting += fates["retrying"]
    if fates["failed"] or fates["retrying"] or fates["last_tried_in_window"]:
        counts = {name: fates[name] for name in ("failed", "retrying", "failed_earlier")}
        truth.faults.append(Fault({"delivery_failures"}, id, counts))


def _fate(project, connection, created_at):
    for attempt in range(connection.retries + 1):
        time = created_at + attempt * connection.retry_interval
        if time > project.now:
            return ["retrying"]
        if not connection.outage.covers(time):
            return []
    if created_at >= project.start:
        return ["failed"]
    return ["failed_earlier", *(["last_tried_in_window"] if time >= project.start else [])]
