"""What `overview` and `backlog` answer. docs/on-call.md says what each field means."""

from typing import Any, Literal, NotRequired, Required, TypedDict, TypeVar, cast

from hookdeck_mcp import Json, given

Answer = TypeVar("Answer")


def build(shape: type[Answer], /, **fields: Any) -> Answer:
    """One of the types below, without the fields that are None."""
    return cast(Answer, given(**fields))


class Label(TypedDict):
    id: str
    name: NotRequired[str]


class Call(TypedDict):
    tool: str
    arguments: Json


class Response(TypedDict, total=False):
    """What a destination answered to one attempt."""

    event_id: Required[str]
    attempt_id: str
    status: int
    error_code: str
    body: Any


class Times(TypedDict, total=False):
    began: str
    began_by: str
    """In place of `began`, for trouble that is or may be older than the window."""
    latest: str
    rounded_to: str
    """Present when the times are those of buckets, and not of real events."""
    trend: str


class _Finding(Times, total=False):
    ongoing: bool
    """Absent when the data cannot tell."""
    hint: str
    next: Call
    then: Call
    """The recovery, to send once the cause is gone."""


class DeliveryFailures(_Finding):
    kind: Literal["delivery_failures"]
    connection: Label
    cause: str
    failed: int
    retrying: NotRequired[int]
    of_events: int
    failed_earlier: NotRequired[int]
    response: NotRequired[Response]
    link: NotRequired[str]


class RepairedFailures(_Finding):
    kind: Literal["repaired_failures"]
    connection: Label
    cause: NotRequired[str]
    count: int
    response: NotRequired[Response]


class CancelledEvents(_Finding):
    kind: Literal["cancelled_events"]
    connection: Label
    cause: str
    count: int


class _Ignoring(_Finding, total=False):
    source: Required[Label]
    connection: Label
    of_requests: Required[int]
    usual_percent: float
    cause: str
    rules: list[Any]
    request_id: str
    last_event_at: str


class DiscardedRequests(_Ignoring):
    kind: Literal["discarded_requests"]
    discarded: int


class SilentConnection(_Ignoring):
    kind: Literal["silent_connection"]
    missed: int


class QuietSource(_Finding):
    kind: Literal["quiet_source"]
    source: Label
    received: int
    expected_at_least: int
    caution: NotRequired[str]
    last_request_at: NotRequired[str]


class RejectedRequests(_Finding):
    kind: Literal["rejected_requests"]
    source: Label
    cause: NotRequired[str]
    count: int


class TransformationErrors(_Finding):
    kind: Literal["transformation_errors"]
    transformation: Label
    connection: NotRequired[Label]
    failed: int
    logged_errors: NotRequired[int]


class Unpausing(TypedDict, total=False):
    caution: str
    warning: str
    destination_failing: bool


class PausedConnection(_Finding, Unpausing):
    kind: Literal["paused_connection"]
    connection: Label
    since: str
    held: NotRequired[int]


class DisabledConnection(_Finding):
    kind: Literal["disabled_connection"]
    connection: Label
    since: str
    held: int
    also_disabled: NotRequired[list[str]]
    effect: str


class HeldEvents(_Finding):
    kind: Literal["held_events"]
    connection: Label
    held: int
    effect: str


class QueuedEvents(_Finding):
    kind: Literal["backlog"]
    connection: Label
    queued_over_5_minutes: int


class OpenIssue(_Finding):
    kind: Literal["open_issue"]
    id: str
    type: NotRequired[str]
    status: NotRequired[str]
    about: list[Label]
    last_seen_at: NotRequired[str]
    triggered_by: NotRequired[Any]
    delivery_groups: NotRequired[Any]


Finding = (
    DeliveryFailures
    | RepairedFailures
    | CancelledEvents
    | DiscardedRequests
    | SilentConnection
    | QuietSource
    | RejectedRequests
    | TransformationErrors
    | PausedConnection
    | DisabledConnection
    | HeldEvents
    | QueuedEvents
    | OpenIssue
)


class RequestAccount(TypedDict):
    received: int
    rejected: int
    discarded: int
    """Accepted, and no event made."""


class _Paged(TypedDict, total=False):
    missing: dict[str, str]
    left_out: dict[str, int]
    next_page: Call


class OverviewAnswer(_Paged, total=False):
    status: Required[Literal["problems", "healthy", "unknown"]]
    since: Required[str]
    until: str
    requests: RequestAccount
    events: dict[str, int]
    """By the API's status."""
    retrying: int
    failed_earlier: int
    open_issues: int
    """Present when there are more than were read."""
    findings: list[Finding]


class WaitingDestination(Unpausing, total=False):
    kind: Required[Literal["destination"]]
    destination: Required[Label]
    depth: Required[int]
    by_status: Required[dict[str, int]]
    retry_due: int
    oldest_age_seconds: int
    direction: Literal["growing", "steady", "draining"]
    trend: str
    reason: Required[
        Literal["paused", "rate limit", "project rate limit", "failing", "delayed", "unknown"]
    ]
    connections: list[Label]
    """The paused connections that hold events, the fullest first."""
    rate_limit: str
    group_rate_limit: str
    project_rate_limit: str
    limited_by: Literal["destination", "group"]
    delivery_groups: list[Json]
    failed_attempts: str
    next: Call
    then: Call


class BacklogAnswer(_Paged, total=False):
    status: Required[Literal["backlog", "empty", "unknown"]]
    since: Required[str]
    waiting: Required[int]
    destinations: list[WaitingDestination]
