"""One webhook's timeline, from its arrival through each connection to the attempts."""

from collections.abc import Awaitable
from typing import Any

from hookdeck_mcp import ActionError, Api, ApiError, Json, Report, given, next_cursor
from hookdeck_mcp_gateway.investigation import evidence
from hookdeck_mcp_gateway.investigation.evidence import by_id, label
from hookdeck_mcp_gateway.names import MAX_PAGE

ROOM = 3500
_DETAILED = 6
_ATTEMPTS_SHOWN = 5
_MATCHES_SHOWN = 10
_URGENCY = ("FAILED", "SCHEDULED", "HOLD", "QUEUED", "CANCELLED")
_RULE_BEHIND = {"FILTERED": "filter", "TRANSFORMATION_FAILED": "transform"}


class Trace:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._report = Report(api)

    async def of_id(self, id: str) -> Json:
        if id.startswith("req_"):
            return await self._timeline(id)
        if not id.startswith("evt_"):
            id = await self._event_of_attempt(id)
        event = await self._api.get(f"/events/{id}")
        return await self._timeline(event["request_id"], event)

    async def of_search(self, search: Json) -> Json:
        # A transformation may have put the value in an event that its request does not hold.
        found = await self._report.fetch(
            "requests",
            requests=self._api.get("/requests", limit=_MATCHES_SHOWN, **search),
            events=self._api.get("/events", limit=_MATCHES_SHOWN, **search),
        )
        matches = {event["request_id"]: event for event in by_id(found["events"]).values()}
        matches = by_id(found["requests"]) or matches
        if len(matches) == 1:
            return await self._timeline(next(iter(matches)))
        if not matches:
            self._api.note(
                "Nothing matched in the requests and events that this project retains, at any "
                "time. search_term must equal a whole field value, body is sensitive to types (1 "
                'is not "1"), and large payloads are not searchable.'
            )
        elif next_cursor(found["requests"]) or len(matches) >= _MATCHES_SHOWN:
            self._api.note("Only the newest matches are listed. Narrow the search for the others.")
        rows = [
            given(
                kind="match",
                request_id=id,
                source_id=record.get("source_id"),
                at=Report.time(record.get("created_at")),
                rejection_cause=record.get("rejection_cause"),
                next=self._api.suggest("investigate.trace", id=id),
            )
            for id, record in matches.items()
        ]
        searched = {name: Report.sample(value) for name, value in search.items()}
        return self._report.finish({"searched": searched}, "matches", rows, ROOM)

    async def _event_of_attempt(self, id: str) -> str:
        try:
            return str((await self._api.get(f"/attempts/{id}"))["event_id"])
        except ApiError as error:
            if error.status != 404:
                raise
            raise ActionError(
                "id is not that of a request, event or attempt in this project. To find a value "
                "from a payload, such as an order number, pass it as search_term."
            ) from None

    async def _timeline(self, request_id: str, asked: Json | None = None) -> Json:
        api, path = self._api, f"/requests/{request_id}"
        found = await self._report.fetch(
            *(() if asked else ("request", "events", "ignored_events")),
            request=api.get(path),
            events=api.get(f"{path}/events", limit=MAX_PAGE),
            ignored_events=api.get(f"{path}/ignored_events", limit=MAX_PAGE),
        )
        for part in ("events", "ignored_events"):
            if next_cursor(found[part]):
                self._report.missing[part] = f"only the first {MAX_PAGE} were read"
        request = found["request"] or {}
        events = sorted(by_id(found["events"]).values(), key=_urgency)
        if asked:
            events = [asked, *(event for event in events if event["id"] != asked["id"])]
        ignored = list(by_id(found["ignored_events"]).values())

        branches = [*events[: _DETAILED * 4], *ignored[: _DETAILED * 4]]
        parts: dict[str, Awaitable[Any]] = {
            "connections": evidence.records(
                api, "/connections", (b["webhook_id"] for b in branches)
            ),
            "source": evidence.records(api, "/sources", [request.get("source_id")]),
        }
        for event in events[:_DETAILED]:
            if event.get("attempts"):
                parts[event["id"]] = evidence.latest_attempts(api, event["id"], _ATTEMPTS_SHOWN)
        details = await self._report.fetch(**parts)
        names = by_id(details["connections"]) | by_id(details["source"])

        steps = [self._arrival(request, names)] if request else []
        deliveries = [
            self._delivery(event, details.get(event["id"]) or [], names) for event in events
        ]
        troubled = sum(1 for event in events if event["status"] != "SUCCESSFUL" or event is asked)
        steps += (
            deliveries[:troubled]
            + [self._ignored(i, names) for i in ignored]
            + deliveries[troubled:]
        )
        if [step["kind"] for step in steps] == ["received"] and not self._report.missing:
            api.note(
                "No connection has made an event of it or recorded why not. It may be a duplicate "
                "that a deduplicate rule dropped, or still be on its way."
            )
        if any("rules" in step for step in steps):
            api.note("Rules are shown as they are now, which may differ from then.")
        answer = self._report.finish({"request_id": request_id}, "timeline", steps, ROOM)
        if "left_out" in answer:
            api.note("See the other branches with gateway_requests events and ignored_events.")
        return answer

    def _arrival(self, request: Json, names: dict[str, Json]) -> Json:
        cause = request.get("rejection_cause")
        return given(
            kind="rejected" if cause else "received",
            at=Report.time(request.get("ingested_at") or request.get("created_at")),
            source=label(request["source_id"], names),
            verified=request.get("verified"),
            cause=cause,
            is_large_payload=(request.get("data") or {}).get("is_large_payload") or None,
            next=cause and self._api.suggest("requests.get", id=request["id"]),
        )

    def _delivery(self, event: Json, attempts: list[Json], names: dict[str, Json]) -> Json:
        failing = event["status"] != "SUCCESSFUL" and bool(
            evidence.cause_of(event) or event["status"] == "FAILED"
        )
        return given(
            kind="delivery",
            at=Report.time(event.get("created_at")),
            connection=label(event["webhook_id"], names),
            event_id=event["id"],
            status=event["status"],
            cause=evidence.cause_of(event) if failing else None,
            attempt_count=event.get("attempts"),
            attempts=[
                {
                    "at": Report.time(attempt.get("created_at")),
                    "result": evidence.cause_of(attempt) or attempt["status"],
                }
                for attempt in reversed(attempts)
            ]
            or None,
            next_attempt_at=Report.time(event.get("next_attempt_at")),
            paused_at=Report.time(names.get(event["webhook_id"], {}).get("paused_at")),
            response=evidence.response_of(attempts[0]) if failing and attempts else None,
            link=evidence.event_link(self._api, event["id"]),
            next=self._next_for(event, names),
        )

    def _next_for(self, event: Json, names: dict[str, Json]) -> Json | None:
        api = self._api
        if event["status"] == "SUCCESSFUL":
            return None
        if event["status"] == "HOLD" and names.get(event["webhook_id"], {}).get("paused_at"):
            return api.suggest("connections.unpause", id=event["webhook_id"])
        if event["status"] == "QUEUED":
            return api.suggest("investigate.backlog")
        retry = api.suggest("events.retry", id=event["id"]) if event["status"] == "FAILED" else None
        return retry or api.suggest("investigate.overview", connection_id=event["webhook_id"])

    def _ignored(self, ignored: Json, names: dict[str, Json]) -> Json:
        id, cause, meta = ignored["webhook_id"], ignored["cause"], ignored.get("meta")
        connection = names.get(id, {})
        rules = [
            rule
            for rule in connection.get("rules") or ()
            if rule["type"] == _RULE_BEHIND.get(cause)
        ]
        transformation = meta.get("transformation_id") if isinstance(meta, dict) else None
        logs = transformation and self._api.suggest(
            "transformations.executions",
            id=transformation,
            connection_id=id,
            log_level="error,fatal",
        )
        return given(
            kind="ignored",
            at=Report.time(ignored.get("created_at")),
            connection=label(id, names),
            cause=cause,
            meta=Report.sample(meta),
            rules=[Report.sample(given(**rule), 400) for rule in rules[:2]] or None,
            disabled_at=Report.time(connection.get("disabled_at")),
            next=logs or self._api.suggest("connections.get", id=id),
        )


def _urgency(event: Json) -> int:
    return _URGENCY.index(event["status"]) if event["status"] in _URGENCY else len(_URGENCY)
