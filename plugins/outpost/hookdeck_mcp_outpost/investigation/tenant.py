"""One customer's health, destination by destination."""

from hookdeck_mcp import Api, Json, Report, Window, given
from hookdeck_mcp_outpost.investigation import evidence
from hookdeck_mcp_outpost.investigation.failures import DIMENSIONS, Failures

# Each kind of destination, most urgent first, with what it makes of the tenant.
_STATUS = {
    "disabled": "problems",
    "failing": "problems",
    "recovered": "problems",  # What failed may still be undelivered.
    "unknown": "unknown",
    "idle": "healthy",
    "healthy": "healthy",
}
_CAUSES_SHOWN = 3


async def tenant_health(api: Api, tenant_id: str, window: Window) -> Json:
    report = Report(api)
    found = await report.fetch(
        "destinations",
        destinations=api.get(f"/tenants/{tenant_id}/destinations"),
        attempts=evidence.counts(
            report, "attempts", window, DIMENSIONS, filters={"tenant_id": tenant_id}
        ),
    )
    failures = Failures(api, report, window, found["attempts"] or [])
    found |= await report.fetch(**failures.details())

    rows = [_health(api, tenant_id, row, failures, found) for row in found["destinations"]]
    rows.sort(key=lambda row: list(_STATUS).index(row["kind"]))
    if not rows:
        api.note("This tenant has no destination, so its events go nowhere.")
    answer = {
        "status": _STATUS[rows[0]["kind"]] if rows else "problems",
        "tenant_id": tenant_id,
        "since": Report.time(window.start),
    }
    return report.finish(answer, "destinations", rows, evidence.ROOM)


def _health(api: Api, tenant_id: str, destination: Json, failures: Failures, found: Json) -> Json:
    id, counted = destination["id"], found["attempts"] is not None
    own = [failure for failure in failures.worst_first if failure.destination_id == id]
    attempts = sum(row["count"] for row in found["attempts"] or () if row["destination_id"] == id)
    causes = [failures.describe(failure, found) for failure in own[:_CAUSES_SHOWN]]
    if destination.get("disabled_at"):
        kind, next = "disabled", evidence.after_disabling(api, tenant_id, id)
    elif own:
        kind = "recovered" if causes[0].get("delivered_since") else "failing"
        next = failures.next_call(own[0])
    else:
        kind, next = "healthy" if attempts else "idle" if counted else "unknown", None
    return given(
        kind=kind,
        destination=evidence.label(id, destination),
        topics=Report.sample(destination["topics"]),
        filter=Report.sample(destination.get("filter") or None),
        disabled_at=Report.time(destination.get("disabled_at")),
        attempts=int(attempts) if counted else None,
        failures=causes or None,
        other_causes=len(own[_CAUSES_SHOWN:]) or None,
        next=next,
    )
