"""Retries one destination's failures. Outpost has no bulk route, so this goes event by event."""

from collections.abc import Sequence
from datetime import datetime

import anyio

from hookdeck_mcp import ActionError, Api, ApiError, Json, Window, given, next_cursor, timestamp
from hookdeck_mcp_outpost.arguments import MAX_PAGE, destination_path

PAUSE_SECONDS = 0.1
_MAX_PAGES = 5
# Deliveries are looked up a few events at a time, so that the answer is fresh when it is used.
_BATCH = 25


class Redelivery:
    def __init__(self, api: Api, destination_id: str, window: Window) -> None:
        self._api, self._destination_id, self._window = api, destination_id, window
        self._reserve = api.seconds_left / 10
        self._outcomes: Json = {"retried": [], "already_delivered": [], "refused": []}
        self._done = 0

    async def run(self, tenant_id: str | None, limit: int, after: str | None) -> Json:
        """Handle up to `limit` failed events, oldest first, from the one behind `after`."""
        attempts = await self._failed_attempts(tenant_id)
        tenant_id = await self._check_destination(tenant_id, attempts)
        events = list(dict.fromkeys(attempt["event_id"] for attempt in attempts))
        if after and after not in events:
            raise ActionError("next is not a cursor of this window. Send data.next as it came.")
        waiting = events[events.index(after) + 1 :] if after else events
        try:
            await self._handle(tenant_id, waiting[:limit])
        except ApiError as error:
            self._outcomes["stopped_by"] = str(error)
            self._api.note("It stopped early: see stopped_by. The lists are exact up to there.")

        scope = {
            "destination_id": self._destination_id,
            "tenant_id": tenant_id,
            "time_after": timestamp(self._window.start),
            "time_before": timestamp(self._window.end),
        }
        answer = scope | {"failed_events": len(events), "not_reached": len(waiting) - self._done}
        if answer["not_reached"]:
            cursor = waiting[self._done - 1] if self._done else after
            answer |= given(next=self._api.suggest("events.retry_failed", **scope, next=cursor))
            self._api.note("Some events were not reached. Send data.next to go on.")
        if self._outcomes["retried"]:
            self._api.note("Retries run in the background: outpost_attempts list shows how.")
        elif not events:
            self._api.note("This destination has no failed attempt in this window.")
        return answer | self._outcomes

    async def _failed_attempts(self, tenant_id: str | None) -> list[Json]:
        attempts: list[Json] = []
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await self._attempts(
                tenant_id,
                status="failed",
                time={"gte": self._window.start, "lte": self._window.end},
                dir="asc",
                next=cursor,
            )
            attempts += page["models"]
            if not (cursor := next_cursor(page)):
                return attempts
        self._window = Window(self._window.start, datetime.fromisoformat(attempts[-1]["time"]))
        self._api.note(
            f"The window was cut short after {len(attempts)} failed attempts. When this part is "
            f"done, call again with time_after={timestamp(self._window.end)}."
        )
        return attempts

    async def _check_destination(self, tenant_id: str | None, attempts: list[Json]) -> str | None:
        tenants = {tenant_id} if tenant_id else {attempt["tenant_id"] for attempt in attempts}
        if len(tenants) > 1:
            raise ActionError("Several tenants have a destination with this id. Give tenant_id.")
        for tenant_id in tenants:
            destination = await self._api.get(destination_path(tenant_id, self._destination_id))
            if destination.get("disabled_at"):
                raise ActionError(
                    "Nothing was retried: the destination is disabled. Enable it first, with "
                    "outpost_destinations enable."
                )
        return tenant_id

    async def _handle(self, tenant_id: str | None, events: Sequence[str]) -> None:
        for start in range(0, len(events), _BATCH):
            batch = events[start : start + _BATCH]
            page = await self._attempts(tenant_id, status="success", event_id=batch)
            delivered = {attempt["event_id"] for attempt in page["models"]}
            for event_id in batch:
                if self._api.seconds_left < self._reserve:
                    return
                if event_id in delivered:
                    self._outcomes["already_delivered"].append(event_id)
                else:
                    await self._retry(event_id)
                    await anyio.sleep(PAUSE_SECONDS)
                self._done += 1
                await self._api.progress(self._done, len(events))

    async def _retry(self, event_id: str) -> None:
        try:
            await retry_one(self._api, event_id, self._destination_id)
        except ApiError as error:
            if error.outcome_unknown:
                # It counts as handled, so that going on cannot deliver it twice.
                self._outcomes["outcome_unknown"] = [event_id]
                self._done += 1
            if error.status not in (400, 404):
                raise
            self._outcomes["refused"].append({"event_id": event_id, "reason": error.detail})
        else:
            self._outcomes["retried"].append(event_id)

    async def _attempts(self, tenant_id: str | None, **query: object) -> Json:
        page: Json = await self._api.get(
            "/attempts",
            tenant_id=tenant_id,
            destination_id=self._destination_id,
            limit=MAX_PAGE,
            **query,
        )
        return page


async def retry_one(api: Api, event_id: str, destination_id: str) -> Json:
    reply: Json = await api.post("/retry", {"event_id": event_id, "destination_id": destination_id})
    if not reply.get("success"):
        detail = "Outpost answered, but did not accept the retry"
        raise ApiError(f"{detail}. See outpost_attempts list.", status=400, detail=detail)
    return reply
