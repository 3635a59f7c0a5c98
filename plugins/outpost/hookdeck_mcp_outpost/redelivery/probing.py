"""Sends each destination one event, and the rest only once the log shows that it arrived."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import zip_longest

from hookdeck_mcp_outpost.log.records import Delivery, Target, by_target
from hookdeck_mcp_outpost.redelivery.sender import UNCONFIRMED, Sender

_NEVER = datetime.min.replace(tzinfo=UTC)


async def send_probes_first(
    sender: Sender, deliveries: Sequence[Delivery], proven: Iterable[Target]
) -> set[Target]:
    """Returns the destinations whose probe failed. `proven` are those that need none."""
    proven, broken = set(proven), set[Target]()
    while sender.can_send:
        probing = {o.delivery.target for o in sender.outcomes.values() if o.state in UNCONFIRMED}
        held = broken | sender.refusing | (probing - proven)
        unsent = [one for one in deliveries if one.pair not in sender.outcomes]
        queues = [
            queue if target in proven else [probe_among(queue)]
            for target, queue in by_target(unsent).items()
            if target not in held
        ]
        if not queues:
            break
        await sender.send([one for turn in zip_longest(*queues) for one in turn if one])
        await sender.wait_for_log()
        for outcome in sender.outcomes.values():
            if outcome.state == "delivered":
                proven.add(outcome.delivery.target)
            elif outcome.state == "failed_again":
                broken.add(outcome.delivery.target)
        broken -= proven
    return broken


def probe_among(deliveries: Sequence[Delivery]) -> Delivery:
    """The oldest that was not retried by hand yet, so that one bad event cannot block the rest."""

    def last_retried(delivery: Delivery) -> datetime:
        return max((one.time for one in delivery.failures if one.manual), default=_NEVER)

    return min(deliveries, key=last_retried)
