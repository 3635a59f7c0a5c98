"""The rows of the investigations' answers. A field that is None is left out."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from hookdeck_mcp import Json, given

Status = Literal["healthy", "unknown", "problems"]
FailureKind = Literal["delivery_failures", "undelivered", "recovered"]
"""It failed in the window; it failed only before; or all that failed has arrived."""
HealthKind = Literal[
    "disabled", "failing", "never_attempted", "recovered", "unknown", "idle", "healthy"
]


@dataclass(frozen=True)
class OldestEvent:
    event_id: str
    time: str | None


@dataclass(frozen=True, kw_only=True)
class Failures:
    """What one cause did. Only `failed_attempts` and `of_attempts` grow with retries."""

    cause: str
    events: int
    """That failed, each counted once for each destination."""
    undelivered: int | None
    """How many of them have still not arrived."""
    oldest: OldestEvent | None
    failed_attempts: int
    """In the window."""
    of_attempts: int
    began: str | None = None
    began_by: str | None = None
    """In place of `began`, where the failures may be older than the window."""
    latest: str | None = None
    rounded_to: str | None = None
    """Given if the times are those of buckets, not of attempts."""
    trend: str | None = None
    delivered_since: int | None
    """Successful attempts after the last failed one."""
    ongoing: bool | None
    response: Json | None
    advice: str | None


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    tenant_id: str
    destination: Json


@dataclass(frozen=True, kw_only=True)
class Spread:
    """For one cause at many tenants. The finding then names the worst hit."""

    tenants: int | None = None
    destinations: int | None = None


@dataclass(frozen=True, kw_only=True)
class FailureFinding(Failures, Spread, Finding):
    kind: FailureKind
    disabled_at: str | None
    deleted: bool | None
    next: Json | None


@dataclass(frozen=True, kw_only=True)
class NeverAttemptedFinding(Spread, Finding):
    kind: Literal["never_attempted"] = "never_attempted"
    undelivered: int
    oldest: OldestEvent | None
    advice: str
    next: Json | None


@dataclass(frozen=True, kw_only=True)
class DisabledFinding(Finding):
    kind: Literal["disabled_destination"] = "disabled_destination"
    since: str | None
    undelivered: int | None
    cause: str | None
    """Of its last failure."""
    advice: str
    next: Json | None
    after_enabling: Json | None


@dataclass(frozen=True, kw_only=True)
class DestinationHealth:
    """A row of `tenant`."""

    kind: HealthKind
    destination: Json
    topics: Any
    filter: Any
    disabled_at: str | None
    attempts: int | None
    undelivered: int | None
    never_attempted: int | None
    failures: list[Failures] | None
    other_causes: int | None
    advice: str | None
    next: Json | None
    after_enabling: Json | None


@dataclass(frozen=True, kw_only=True)
class UndeliveredGroup(Finding):
    """A row of `undelivered`."""

    kind: Literal["destination"] = "destination"
    undelivered: int
    failed: int
    never_attempted: int
    cause: str
    """The commonest among the events' last attempts."""
    oldest: OldestEvent | None
    disabled_at: str | None
    deleted: bool | None


def as_json(row: Finding | DestinationHealth) -> Json:
    return asdict(row, dict_factory=lambda fields: given(**dict(fields)))
