"""The routes of bulk operations. A filter that they do not know is ignored, and widens the job."""

import math

from hookdeck_mcp import Json, timestamp
from hookdeck_mcp.sandbox import Received, Routes, select
from hookdeck_mcp_gateway.sandbox import delivery, lists, traffic
from hookdeck_mcp_gateway.sandbox.store import Store, invalid, now, refusal
from hookdeck_mcp_gateway.sandbox.views import view

routes = Routes()

_STOPPABLE = "events/retry|ignored-events/retry|requests/retry|requests/replay"
_JOBS = f"/bulk/{{type:{_STOPPABLE}|events/cancel}}"


@routes.on(f"GET {_JOBS}/plan")
def plan(store: Store, request: Received, type: str) -> Json:
    return _estimate(store, len(_covered(store, type, request.query.get("query", {}))))


@routes.on(f"GET {_JOBS}")
def list_(store: Store, request: Received, type: str) -> Json:
    return lists.page(store, "jobs", request.query, store.all("jobs", type=type))


@routes.on(f"POST {_JOBS}")
def start(store: Store, request: Received, type: str) -> Json:
    if request.body.keys() - {"query"}:
        raise refusal(500, "FATAL_ERROR", "Fatal Error")
    return view(store, "jobs", start_job(store, type, request.body.get("query", {})))


@routes.on(f"GET {_JOBS}/{{id}}")
def get(store: Store, request: Received, type: str, id: str) -> Json:
    job = store.get("jobs", id)
    _work(store, job)
    return view(store, "jobs", job)


@routes.on(f"POST /bulk/{{type:{_STOPPABLE}}}/{{id}}/cancel")
def stop(store: Store, request: Received, type: str, id: str) -> Json:
    job = store.get("jobs", id)
    if job["in_progress"]:
        job |= {"in_progress": False, "cancelled_at": timestamp(now())}
    return view(store, "jobs", job)


def start_job(store: Store, type: str, query: Json) -> Json:
    records = _covered(store, type, query)
    if type == "requests/replay" and not records:
        raise invalid("The query matches no request")
    traffic.target_source(store, query.get("target", {}))
    job = store.add(
        "jobs",
        type=type,
        query=query,
        **_estimate(store, len(records)),
        in_progress=True,
        completed_count=0,
        failed_count=0,
        completed_at=None,
        cancelled_at=None,
        remaining=records,
    )
    _work(store, job)
    return job


def _estimate(store: Store, count: int) -> Json:
    batches = math.ceil(count / store.batch_size)
    return {"estimated_count": count, "estimated_batch": batches, "progress": 0}


def _covered(store: Store, type: str, query: Json) -> list[Json]:
    if type == "ignored-events/retry":
        rows = select(store.all("ignored_events"), query, ("cause", "webhook_id"))
        return [row for row in rows if _passes_transformation_filter(row, query)]
    if type == "requests/replay" and "target" not in query:
        raise invalid("query.target is required")
    return lists.matching(store, type.partition("/")[0], query)


def _passes_transformation_filter(ignored: Json, query: Json) -> bool:
    if ignored["cause"] != "TRANSFORMATION_FAILED":
        return True
    return bool(select([ignored["meta"]], query, ["transformation_id"]))


def _work(store: Store, job: Json) -> None:
    if not job["in_progress"]:
        return
    batch = job["remaining"][: store.batch_size]
    job["remaining"] = job["remaining"][store.batch_size :]
    for record in batch:
        for touched in _work_on(store, job, record):
            touched["bulk_retry_id"] = [*touched.get("bulk_retry_id", []), job["id"]]
    job["completed_count"] += len(batch)
    job["progress"] = job["completed_count"] / job["estimated_count"] if job["remaining"] else 1
    if not job["remaining"]:
        job |= {"in_progress": False, "completed_at": timestamp(now())}


def _work_on(store: Store, job: Json, record: Json) -> list[Json]:
    """Returns the requests and events that can then be listed by the job's id."""
    match job["type"]:
        case "events/retry":
            delivery.deliver(store, record, "BULK_RETRY")
            return [record]
        case "ignored-events/retry":
            request = store.get("requests", record["request_id"])
            return [request, *traffic.retry(store, request, [record["webhook_id"]])]
        case "requests/retry":
            return [record, *traffic.retry(store, record, None)]
        case "requests/replay":
            request = traffic.replay(store, record, job["query"]["target"])
            return [request, *store.all("events", request_id=request["id"])]
    delivery.cancel(record)
    return []
