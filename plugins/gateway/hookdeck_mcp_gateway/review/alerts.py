"""The failures of which no issue trigger tells anyone."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from hookdeck_mcp import Api, Json, given
from hookdeck_mcp_gateway.review.risk import Risk
from hookdeck_mcp_gateway.trial.history import chain_of

_MAX_SCOPE = 20


def of_project(api: Api, connections: Sequence[Json], triggers: Sequence[Json]) -> Iterator[Risk]:
    working = [trigger for trigger in triggers if _tells_someone(trigger)]
    look = api.suggest("issue_triggers.list")

    def create(type: str, configs: Json) -> Json | None:
        email: Json = {"email": {}}
        return api.suggest("issue_triggers.create", type=type, configs=configs, channels=email)

    on_delivery = [trigger for trigger in working if trigger["type"] == "delivery"]
    unwatched = [c for c in connections if not any(_covers(t, c) for t in on_delivery)]
    if unwatched:
        # A second trigger on a connection that has one would tell people twice.
        ids = [connection["id"] for connection in unwatched[:_MAX_SCOPE]]
        configs = {"strategy": "final_attempt", "connections": ids if on_delivery else "*"}
        yield Risk(
            "failures_alert_nobody",
            unwatched[0],
            "No enabled delivery trigger with a channel covers it. The fix emails every member.",
            create("delivery", configs) or look,
            {"connections": len(unwatched)},
        )

    transforming = [c for c in connections if chain_of(c.get("rules") or ())]
    if transforming and not any(trigger["type"] == "transformation" for trigger in working):
        yield Risk(
            "transformation_errors_alert_nobody",
            transforming[0],
            "If its transformation throws, the request is ignored and no trigger tells anyone. "
            "The fix emails every member.",
            create("transformation", {"log_level": "fatal", "transformations": "*"}) or look,
            {"connections": len(transforming)},
        )


def _tells_someone(trigger: Json) -> bool:
    channels = given(**(trigger.get("channels") or {})).values()
    # An empty list of members means nobody, where no list means everybody.
    heard = any(channel.get("member_emails") != [] for channel in channels)
    return heard and not trigger.get("disabled_at") and not trigger.get("deleted_at")


def _covers(trigger: Json, connection: Json) -> bool:
    scope = (trigger.get("configs") or {}).get("connections") or []
    if isinstance(scope, list):
        return connection["id"] in scope or "*" in scope
    # Which of the two names a pattern is matched against is unconfirmed.
    return any(fnmatchcase(connection.get(key) or "", scope) for key in ("name", "full_name"))
