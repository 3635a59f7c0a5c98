"""What the log holds, as types."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hookdeck_mcp import Json

LAG_SECONDS = 10.0
"""Outpost writes its log in batches, so an attempt shows up to this long after it was made."""
DELIVERY_TIMEOUT_SECONDS = 5.0
"""How long a destination may take to answer, by default. Only then is the attempt logged."""

_COPY_SUFFIX = re.compile(r"-backfill-[0-9a-f]{8}\Z")


class Target(NamedTuple):
    """A destination. Its id is unique only within its tenant."""

    tenant_id: str
    destination_id: str

    @classmethod
    def of(cls, row: Json) -> "Target":
        return cls(row["tenant_id"], row["destination_id"])


class Attempt(NamedTuple):
    id: str
    target: Target
    event_id: str
    succeeded: bool
    code: str
    time: datetime
    number: int
    manual: bool

    @classmethod
    def of(cls, row: Json) -> "Attempt":
        return cls(
            id=row["id"],
            target=Target.of(row),
            event_id=row["event_id"],
            succeeded=row["status"] == "success",
            code=str(row.get("code") or ""),
            time=datetime.fromisoformat(row["time"]),
            number=row.get("attempt_number") or 1,
            manual=bool(row.get("manual")),
        )


Pair = tuple[Target, str]
"""A destination and the id of an event."""


@dataclass
class Delivery:
    """One event that should reach one destination."""

    target: Target
    event_id: str
    published_at: datetime
    failures: list[Attempt] = field(default_factory=list)
    """Oldest first."""
    eligible_for_retry: bool = True
    matched: bool = True
    """False if the destination was disabled when the event was published."""

    @property
    def pair(self) -> Pair:
        return self.target, self.event_id

    @property
    def copy_id(self) -> str:
        """The id under which a backfill publishes the event again.

        Outpost ignores the original id for an hour. This one is always the same, so that Outpost
        ignores a second backfill instead.
        """
        digest = hashlib.sha256("\n".join(self.target).encode()).hexdigest()
        return f"{self.event_id}-backfill-{digest[:8]}"


def by_target(deliveries: Iterable[Delivery]) -> dict[Target, list[Delivery]]:
    """In their order. A destination that has none is empty."""
    groups: dict[Target, list[Delivery]] = defaultdict(list)
    for delivery in deliveries:
        groups[delivery.target].append(delivery)
    return groups


def longest_wait() -> float:
    """The seconds from a send until the log shows it, unless Outpost's queue is backed up."""
    return DELIVERY_TIMEOUT_SECONDS + LAG_SECONDS


def is_copy(event_id: str) -> bool:
    """Whether a backfill published this event."""
    return bool(_COPY_SUFFIX.search(event_id))


def cause_of(code: object) -> str:
    """An attempt's `code` is an HTTP status, or a word such as connection_refused."""
    return f"HTTP {code}" if str(code).isdecimal() else str(code or "unknown")
