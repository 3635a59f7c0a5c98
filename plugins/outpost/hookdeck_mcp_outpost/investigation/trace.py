"""One event's way to each of its tenant's destinations."""

import re
from collections import defaultdict
from datetime import datetime
from fnmatch import fnmatchcase

from hookdeck_mcp import Api, Json, Report, given, matches_filter, next_cursor
from hookdeck_mcp_outpost.investigation import evidence

_ATTEMPTS_READ = 250
_ATTEMPTS_SHOWN = 5
_URGENCY = ("failed", "pending", "unknown", "success")


async def trace_event(api: Api, id: str, tenant_id: str | None) -> Json:
    report = Report(api)
    found = await report.fetch(
        "event",
        event=api.get(f"/events/{id}", tenant_id=tenant_id),
        attempts=api.get("/attempts", event_id=id, include=["response_data"], limit=_ATTEMPTS_READ),
    )
    event = found["event"]
    if next_cursor(found["attempts"]):
        report.missing["attempts"] = f"only the newest {_ATTEMPTS_READ} were read"
    found |= await report.fetch(destinations=api.get(f"/tenants/{event['tenant_id']}/destinations"))
    destinations = {destination["id"]: destination for destination in found["destinations"] or ()}
    attempts = defaultdict(list, {id: [] for id in event.get("matched_destination_ids") or ()})
    for attempt in found["attempts"]["models"] if found["attempts"] else ():
        attempts[attempt["destination_id"]].append(attempt)

    silence = "unknown" if "attempts" in report.missing else "pending"
    rows = [
        _delivery(api, event, evidence.label(id, destinations.get(id)), own, silence)
        | _state(api, event, destinations.get(id))
        for id, own in attempts.items()
    ]
    rows.sort(key=lambda row: _URGENCY.index(row["status"]))
    unmatched = [_unmatched(event, row) for id, row in destinations.items() if id not in attempts]
    if any(row.get("changed_since") for row in unmatched):
        api.note("Where changed_since is true, the reason comes from today's settings.")
    answer = {
        "event_id": event["id"],
        "tenant_id": event["tenant_id"],
        "topic": event.get("topic"),
        "time": Report.time(event["time"]),
    }
    return report.finish(answer, "destinations", rows + unmatched, evidence.ROOM)


def _delivery(api: Api, event: Json, label: Json, attempts: list[Json], silence: str) -> Json:
    """`attempts` are newest first. `silence` is the status to give if there are none."""
    delivered = any(attempt["status"] == "success" for attempt in attempts)
    failed = bool(attempts) and not delivered
    retry = api.suggest("events.retry", id=event["id"], destination_id=label["id"])
    return given(
        kind="delivery",
        destination=label,
        status="success" if delivered else "failed" if failed else silence,
        attempt_count=len(attempts),
        attempts=[
            {"at": Report.time(attempt["time"]), "result": evidence.cause_of(attempt.get("code"))}
            for attempt in reversed(attempts[:_ATTEMPTS_SHOWN])
        ],
        response=evidence.response_of(attempts[0]) if failed else None,
        next=(retry or api.suggest("attempts.get", id=attempts[0]["id"])) if failed else None,
    )


def _state(api: Api, event: Json, destination: Json | None) -> Json:
    """A destination that is disabled takes no retry."""
    if not (destination and destination.get("disabled_at")):
        return {}
    return given(
        disabled_at=Report.time(destination["disabled_at"]),
        next=evidence.after_disabling(api, event["tenant_id"], destination["id"]),
    )


def _unmatched(event: Json, destination: Json) -> Json:
    published = datetime.fromisoformat(event["time"])

    def is_later(field: str) -> bool:
        return datetime.fromisoformat(destination[field]) > published

    topics = destination["topics"]
    seen = {key: event.get(key) or {} for key in ("id", "topic", "time", "metadata", "data")}
    reason: Json
    if is_later("created_at"):
        reason = {"reason": "created later"}
    elif destination.get("disabled_at") and not is_later("disabled_at"):
        reason = {"reason": "disabled", "disabled_at": Report.time(destination["disabled_at"])}
    elif not _subscribes([topics] if isinstance(topics, str) else topics, event.get("topic")):
        reason = {"reason": "topic", "topics": Report.sample(topics)}
    elif not matches_filter(destination.get("filter") or {}, seen):
        reason = {"reason": "filter", "filter": Report.sample(destination["filter"], 400)}
    else:
        reason = {"reason": "unknown: it was disabled then, or the event named one destination"}
    return given(
        kind="not_matched",
        destination=evidence.label(destination["id"], destination),
        **reason,
        changed_since=(is_later("updated_at") and not is_later("created_at")) or None,
    )


def _subscribes(patterns: list[str], topic: str | None) -> bool:
    return not topic or any(fnmatchcase(topic, re.sub(r"[?[]", r"[\g<0>]", p)) for p in patterns)
