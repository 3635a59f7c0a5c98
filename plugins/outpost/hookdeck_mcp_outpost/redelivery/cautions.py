"""What someone should know before a recovery, and after it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from hookdeck_mcp import Api, Irreversible, Json, given
from hookdeck_mcp_outpost.log.records import Delivery

IRREVERSIBLE = Irreversible("A delivery cannot be taken back.")
UNCONFIRMED = (
    "The log does not show how some sends went. They may still arrive, so do not retry them by "
    "hand. If that lasts, check Outpost's delivery worker."
)
NEVER_STORED = (
    "An event that matched no other destination was never stored, so it cannot be recovered from "
    "Outpost. Publish it again from its source."
)
# The API does not tell the schedule. By default, retries are at most about four hours apart.
_RETRIED_WITHIN = timedelta(days=1)


def before_retry(api: Api, deliveries: Sequence[Delivery]) -> Json:
    """Adds the notes, and returns the counts that they refer to."""
    lately = datetime.now(UTC) - _RETRIED_WITHIN
    due = sum(one.eligible_for_retry and one.failures[-1].time > lately for one in deliveries)
    timed_out = sum(any(a.code == "timeout" for a in one.failures) for one in deliveries)
    if due:
        api.note(
            f"An automatic retry may still be due for {due} of them. Ours cancels it, unless both "
            "run at the same moment, so a duplicate cannot be ruled out."
        )
    if timed_out:
        api.note(f"{timed_out} timed out, so they may have arrived, and would be duplicates.")
    return given(automatic_retry_possible=due or None, timed_out=timed_out or None)


def before_backfill(api: Api, deliveries: Sequence[Delivery]) -> Json:
    """Adds the notes, and returns the counts that they refer to."""
    unattempted = sum(delivery.matched for delivery in deliveries)
    missed = len(deliveries) - unattempted
    api.note(NEVER_STORED)
    if unattempted:
        api.note(
            "If an event that was never attempted still waits in Outpost's queue, it arrives "
            "twice. That cannot be ruled out, so check first that deliveries are flowing."
        )
    if missed:
        api.note(
            "Outpost keeps no history of a destination, so missed counts every stored event that "
            "its present topics and filter take, even one that was published to another alone. "
            "Keep the times to when it was disabled."
        )
    return {"never_attempted": unattempted, "missed": missed}
