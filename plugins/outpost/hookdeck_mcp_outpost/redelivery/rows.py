"""The destinations that a plan or a recovery lists."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from hookdeck_mcp import Api, Json
from hookdeck_mcp_outpost.investigation import evidence, suggestions
from hookdeck_mcp_outpost.investigation.findings import Finding, OldestEvent, as_json
from hookdeck_mcp_outpost.log.destinations import Destinations
from hookdeck_mcp_outpost.log.records import Delivery, Target, cause_of

Kind = Literal["still_broken", "refused", "awaiting_log", "disabled", "deleted", "to_send"]
"""In the order in which they are listed."""
Entry = tuple[Kind, Delivery]


@dataclass(frozen=True, kw_only=True)
class RecoveryRow(Finding):
    kind: Kind
    events: int
    cause: str | None
    oldest: OldestEvent | None
    next: Json | None


def rows_of(
    api: Api,
    destinations: Destinations,
    entries: Iterable[Entry],
    causes: Mapping[Target, str],
) -> list[Json]:
    """One for each kind and destination. `causes` are newer than the deliveries' failures."""
    groups: dict[tuple[Kind, Target], list[Delivery]] = defaultdict(list)
    for kind, delivery in entries:
        groups[kind, delivery.target].append(delivery)
    rows = [
        RecoveryRow(
            kind=kind,
            tenant_id=target.tenant_id,
            destination=destinations.label(target),
            events=len(deliveries),
            cause=causes.get(target) or _last_cause(deliveries),
            oldest=evidence.oldest_of(deliveries),
            next=suggestions.after_disabling(api, target) if kind == "disabled" else None,
        )
        for (kind, target), deliveries in groups.items()
    ]
    rows.sort(key=lambda row: (get_args(Kind).index(row.kind), -row.events))
    return [as_json(row) for row in rows]


def count_by_kind(entries: Iterable[Entry]) -> dict[Kind, int] | None:
    return dict(Counter(kind for kind, _ in entries)) or None


def _last_cause(deliveries: list[Delivery]) -> str | None:
    failures = [failure for delivery in deliveries for failure in delivery.failures]
    last = max(failures, key=lambda failure: failure.time, default=None)
    return cause_of(last.code) if last else None
