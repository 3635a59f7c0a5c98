"""The five bulk operations, and the filters that each one honours."""

from typing import Any, Literal, NamedTuple, Required, TypedDict

from hookdeck_mcp_gateway.arguments.common import ConnectionIds
from hookdeck_mcp_gateway.arguments.list_filters import EventFilters, RequestFilters
from hookdeck_mcp_gateway.arguments.names import Connections, Source, Transformation

OperationName = Literal[
    "events_retry", "events_cancel", "ignored_events_retry", "requests_retry", "requests_replay"
]
IgnoredCause = Literal[
    "DISABLED", "FILTERED", "TRANSFORMATION_FAILED", "CLI_DISCONNECTED", "DUPLICATE"
]


class IgnoredFilters(TypedDict, total=False):
    cause: list[IgnoredCause]
    connection_id: Connections
    transformation_id: Transformation


class ReplayTarget(TypedDict, total=False):
    source_id: Source
    connection_ids: ConnectionIds


class ReplayFilters(RequestFilters, total=False):
    target: Required[ReplayTarget]


class Operation(NamedTuple):
    path: str
    filters: Any
    list_path: str | None
    """The list that takes the same filters. Ignored events have none."""
    single_action: str
    """The action that does the same to one record. Denying it denies the job."""
    summary: str


OPERATIONS: dict[str, Operation] = {
    "events_retry": Operation(
        path="/bulk/events/retry",
        filters=EventFilters,
        list_path="/events",
        single_action="events.retry",
        summary="Deliver {count} events again.",
    ),
    "events_cancel": Operation(
        path="/bulk/events/cancel",
        filters=EventFilters,
        list_path="/events",
        single_action="events.cancel",
        summary="Cancel {count} events, so that they are not delivered. This cannot be stopped.",
    ),
    "ignored_events_retry": Operation(
        path="/bulk/ignored-events/retry",
        filters=IgnoredFilters,
        list_path=None,
        single_action="requests.retry",
        summary="Run {count} ignored events through today's rules, and deliver those that pass.",
    ),
    "requests_retry": Operation(
        path="/bulk/requests/retry",
        filters=RequestFilters,
        list_path="/requests",
        single_action="requests.retry",
        summary="Run {count} requests through their connections again, and deliver the events.",
    ),
    "requests_replay": Operation(
        path="/bulk/requests/replay",
        filters=ReplayFilters,
        list_path="/requests",
        single_action="requests.replay",
        summary="Ingest {count} requests again, and deliver them as new events.",
    ),
}
