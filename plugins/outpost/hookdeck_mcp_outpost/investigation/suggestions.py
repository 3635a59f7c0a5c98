"""What to do about a finding: the advice, and the call."""

import json
import re
from collections.abc import Collection
from datetime import datetime

from pydantic import TypeAdapter

from hookdeck_mcp import Api, Id, Json, given, timestamp
from hookdeck_mcp_outpost.log.records import Delivery, Target

NOT_HELD = "Events published while it is disabled are not held for it."
NEVER_ATTEMPTED = (
    "A delivery with no attempt was dropped when the destination was disabled, or still waits in "
    "Outpost's queue."
)
_SIGNATURE = (
    "It rejects the signature, so a retry would fail too. Check that the customer has the "
    "current signing secret."
)
_CREDENTIALS = (
    "It refuses the sender, so a retry would fail too. Check the destination's credentials, "
    "headers and signing secret."
)
_GONE = "Nothing answers at this path. Check the destination's URL before a retry."
_ABOUT_SIGNING = re.compile(r"signature|signing|hmac", re.IGNORECASE)
_ID = TypeAdapter(Id)


def advice_on(code: str, response: Json | None) -> str | None:
    """For a cause that lies in the destination's settings. It quotes nothing of the response."""
    body = json.dumps((response or {}).get("response_data"))
    if code in ("400", "401", "403") and _ABOUT_SIGNING.search(body):
        return _SIGNATURE
    if code in ("401", "403"):
        return _CREDENTIALS
    return _GONE if code in ("404", "410") else None


def after_failures(
    api: Api, target: Target, advice: str | None, recovery: Json | None, since: datetime
) -> Json | None:
    """`recovery` is the call to send unless the advice says that it would fail."""
    if not ids_of(target):
        return recovery
    ids = {"tenant_id": target.tenant_id, "id": target.destination_id}
    settings = api.suggest("destinations.get", **ids)
    if advice == _SIGNATURE:
        return api.suggest("destinations.secret", **ids) or settings
    if advice == _CREDENTIALS:
        return settings
    return recovery or api.suggest(
        "attempts.list",
        **as_filters(ids_of(target)),
        time_after=timestamp(since),
        status="failed",
    )


def after_disabling(api: Api, target: Target) -> Json | None:
    """Enable it if that is allowed, or else look at why it was disabled."""
    if not ids_of(target):
        return None
    enable = api.suggest(
        "destinations.enable", tenant_id=target.tenant_id, id=target.destination_id
    )
    return enable or api.suggest(
        "attempts.list", **as_filters(ids_of(target)), include=["response_data"], limit=3
    )


def after_enabling(api: Api, target: Target, disabled_at: str) -> Json | None:
    """Enabling erases `disabled_at`, so the backfill has to be worked out beforehand."""
    if not ids_of(target):
        return None
    since = timestamp(datetime.fromisoformat(disabled_at))
    return plan(api, "backfill", {"time_after": since, **as_filters(ids_of(target))})


def after_no_attempt(api: Api, deliveries: Collection[Delivery]) -> Json | None:
    oldest = min(deliveries, key=lambda delivery: delivery.published_at)
    backfill = plan(api, "backfill", query_for(deliveries))
    return backfill or api.suggest(
        "investigate.trace", id=oldest.event_id, tenant_id=oldest.target.tenant_id
    )


def query_for(deliveries: Collection[Delivery], code: str | None = None) -> Json:
    """A query that covers these deliveries, back to the oldest."""
    query = given(
        time_after=timestamp(min(delivery.published_at for delivery in deliveries)),
        code=code or None,
    )
    targets = {delivery.target for delivery in deliveries}
    if len(targets) == 1:
        return query | as_filters(ids_of(targets.pop()))
    return query


def ids_of(target: Target) -> dict[str, str]:
    """As arguments. Empty if no tool takes them as they are: Outpost allows any text as an id."""
    try:
        is_taken = all(id != "null" and _ID.validate_python(id) == id for id in target)
    except ValueError:
        is_taken = False
    return target._asdict() if is_taken else {}


def as_filters(ids: dict[str, str]) -> Json:
    """For arguments that take several ids, and would read a comma or a bracket as a list."""
    return {name: [id] if "," in id or "[" in id else id for name, id in ids.items()}


def plan(api: Api, operation: str, query: Json) -> Json | None:
    """The plan of a recovery, if this server could also run it."""
    if not api.suggest("bulk.start", operation=operation, query=query, expected_count=1):
        return None
    return api.suggest("bulk.plan", operation=operation, query=query)
