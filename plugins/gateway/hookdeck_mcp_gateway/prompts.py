"""Prompts for the usual on-call jobs."""


def triage(since: str = "1h") -> str:
    """Find out what is failing in an Event Gateway project, and why."""
    return (
        f"Call gateway_investigate overview with since={since!r}. Tell me the worst finding first: "
        "what fails, since when, how much, and what the destination answers. If events are "
        "waiting, call gateway_investigate backlog too. Say which data was missing. Propose a "
        "fix, and change nothing until I agree."
    )


def trace_webhook(reference: str) -> str:
    """Follow one webhook, given an id or a value from its payload."""
    return (
        f"Find out what happened to {reference!r} with gateway_investigate trace: as id if it is "
        "the id of a request, event or attempt, and otherwise as search_term. For each "
        "connection, tell me whether it was delivered and, if not, why."
    )


def redeliver(connection: str, since: str = "1h") -> str:
    """Deliver one connection's failed events again."""
    return (
        f"Call gateway_investigate overview with connection_id={connection!r} and since={since!r}, "
        "and check that the destination has recovered. Then call gateway_bulk plan with "
        "operation=events_retry for that connection's FAILED events since the failures began. "
        "Show me the count, and what the plan leaves out. Once I agree, send the plan's next "
        "call. If that is a single probe, plan again when it has been delivered. Deliveries go on "
        "after a job has ended, so call gateway_bulk get until its outcome has nothing waiting, "
        "and tell me how many were delivered and how many failed again."
    )
