"""What is wrong across tenants, worst first."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from hookdeck_mcp import Api, ApiError, Json, Report, Window, given
from hookdeck_mcp_outpost.investigation import evidence
from hookdeck_mcp_outpost.investigation.failures import DIMENSIONS, Failures

# No route lists disabled destinations across tenants, so each tenant costs a request.
_TENANTS_CHECKED = 11
# A destination is disabled after failing, which may have been long before the window.
_MEMORY = timedelta(days=30)


class Overview:
    def __init__(self, api: Api, window: Window) -> None:
        self._api, self._window = api, window
        self._report = Report(api)

    async def answer(self) -> Json:
        report, window = self._report, self._window
        month = Window(min(window.start, window.end - _MEMORY), window.end)
        found = await report.fetch(
            "failures",
            "totals",
            failures=evidence.counts(
                report, "failures", window, DIMENSIONS, filters={"status": "failed"}
            ),
            totals=evidence.counts(report, "totals", window, ["status"]),
            active_tenants=evidence.counts(report, "active_tenants", month, ["tenant_id"]),
            tenants=self._listed_tenants(),
        )
        failures = Failures(self._api, report, window, found["failures"] or [])
        tenants = _most_suspect_first(failures, found)
        checked = {f"destinations of {id}": id for id in tenants[:_TENANTS_CHECKED]}
        found |= await report.fetch(
            **failures.details(), **{part: self._destinations(id) for part, id in checked.items()}
        )
        destinations = {
            (tenant_id, destination["id"]): destination
            for part, tenant_id in checked.items()
            for destination in found[part] or ()
        }

        rows = [*self._failing(failures, destinations, found), *self._disabled(destinations)]
        answer = given(
            status="problems" if rows else "unknown" if report.missing else "healthy",
            since=Report.time(window.start),
            attempts=found["totals"] and {r["status"]: int(r["count"]) for r in found["totals"]},
            tenants_checked=len(checked),
        )
        if len(tenants) > len(checked):
            self._api.note(
                f"Failures cover every tenant, but only the {len(checked)} likeliest were checked "
                "for disabled destinations. Check another with outpost_investigate tenant."
            )
        elif found["totals"] == []:
            self._api.note("No attempt was made in this window.")
        return report.finish(answer, "findings", rows, evidence.ROOM)

    async def _listed_tenants(self) -> list[Json]:
        try:
            tenants: list[Json] = (await self._api.get("/tenants", limit=100))["models"]
        except ApiError as error:
            if error.status != 501:
                raise
            self._api.note(
                "This Outpost cannot list tenants, so only those with attempts in the last 30 "
                "days were considered."
            )
            return []
        return tenants

    async def _destinations(self, tenant_id: str) -> list[Json]:
        try:
            destinations: list[Json] = await self._api.get(f"/tenants/{tenant_id}/destinations")
        except ApiError as error:
            if error.status != 404:
                raise
            return []  # Attempts outlive their tenant.
        return destinations

    def _failing(
        self, failures: Failures, destinations: dict[tuple[str, str], Json], found: Json
    ) -> Iterator[Json]:
        for failure in failures.worst_first:
            key = failure.tenant_id, failure.destination_id
            disabled_at = destinations.get(key, {}).get("disabled_at")
            yield given(
                kind="delivery_failures",
                tenant_id=failure.tenant_id,
                destination=evidence.label(failure.destination_id, destinations.get(key)),
                **failures.describe(failure, found),
                disabled_at=Report.time(disabled_at),
                next=evidence.after_disabling(self._api, *key)
                if disabled_at
                else failures.next_call(failure),
            )

    def _disabled(self, destinations: dict[tuple[str, str], Json]) -> Iterator[Json]:
        for (tenant_id, id), destination in destinations.items():
            if destination.get("disabled_at"):
                yield given(
                    kind="disabled_destination",
                    tenant_id=tenant_id,
                    destination=evidence.label(id, destination),
                    since=Report.time(destination["disabled_at"]),
                    next=evidence.after_disabling(self._api, tenant_id, id),
                )


def _most_suspect_first(failures: Failures, found: Json) -> Sequence[str]:
    active = sorted(found["active_tenants"] or (), key=lambda row: -row["failed_count"])
    ids = [
        *(failure.tenant_id for failure in failures.worst_first),
        *(row["tenant_id"] for row in active),
        *(tenant["id"] for tenant in found["tenants"] or () if tenant.get("destinations_count")),
    ]
    return list(dict.fromkeys(ids))
