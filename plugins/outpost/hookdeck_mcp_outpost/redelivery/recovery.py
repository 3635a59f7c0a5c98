"""A bulk recovery: its plan, and one call's share of the work."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

import anyio

from hookdeck_mcp import Api, Change, Json, RefusalError, given
from hookdeck_mcp import Target as ChangeTarget
from hookdeck_mcp_outpost import cursors
from hookdeck_mcp_outpost.log import records
from hookdeck_mcp_outpost.log.reader import Reader
from hookdeck_mcp_outpost.log.records import Delivery, Target, by_target, cause_of
from hookdeck_mcp_outpost.redelivery import cautions, rows
from hookdeck_mcp_outpost.redelivery.operations import Backfill, Operation, Retry
from hookdeck_mcp_outpost.redelivery.probing import probe_among, send_probes_first
from hookdeck_mcp_outpost.redelivery.query import Query
from hookdeck_mcp_outpost.redelivery.selection import OperationName, Progress, Selection, select
from hookdeck_mcp_outpost.redelivery.sender import UNCONFIRMED, Sender
from hookdeck_mcp_outpost.settings import PUBLISH_API_KEY

# An incident goes on while the agent reads the plan, so a little growth is no surprise.
_TOLERATED_GROWTH = 0.1
_PROBES_PREVIEWED = 3


@dataclass
class Recovery:
    api: Api
    name: OperationName
    query: Query
    progress: Progress
    reader: Reader
    selection: Selection

    @classmethod
    async def of(
        cls, api: Api, name: OperationName, query: Query, cursor: str | None
    ) -> "Recovery":
        progress = cursors.decode(Progress, cursor)
        if progress.quiet_until:
            wait = (progress.quiet_until - datetime.now(UTC)).total_seconds()
            await anyio.sleep(min(max(wait, 0), records.LAG_SECONDS, api.seconds_left / 2))
            if progress.quiet_until <= datetime.now(UTC):
                progress = replace(progress, quiet_until=None)
        reader = Reader.of(api)
        selection = await select(reader, name, query.scope(), query.codes, progress)
        return cls(api, name, query, progress, reader, selection)

    def plan(self) -> Json:
        selection = self.selection
        count = len(selection.to_send)
        progress = replace(self.progress, was_counted_in_part=selection.further is not None)
        next_call = self._start_call(count, progress) if count else self._further_call()
        if count and not next_call:
            self.api.note(
                "This server cannot run it. That needs --allow-write, no --deny against it, and "
                "for a backfill, publishing."
            )
        elif not count and not selection.further:
            self.api.note("There is nothing to send.")
        answer = given(
            operation=self.name,
            estimated_count=count,
            **self._extent(selection.to_send),
            held_back=rows.count_by_kind(selection.held_back),
            next=next_call,
        )
        to_send: list[rows.Entry] = [("to_send", one) for one in selection.to_send]
        return self._finish(answer, [*selection.held_back, *to_send], {})

    async def change(self, expected_count: int) -> Change:
        to_send = self._within(expected_count)
        operation = await self._operation()
        probes = [probe_among(queue) for queue in by_target(to_send).values()]

        async def extent() -> Json:
            return {"events": len(to_send), **self._extent(to_send)}

        return Change(
            ChangeTarget(f"bulk {self.name}"),
            [operation.preview(probe) for probe in probes[:_PROBES_PREVIEWED]],
            undo=cautions.IRREVERSIBLE,
            summary=f"Sends {len(to_send)} events to {len(probes)} destinations: one to each, and "
            "the rest where that arrives.",
            dependents=extent,
            audit={"operation": self.name, "query": self.query.pinned(), "count": len(to_send)},
            send=partial(self._send, operation, to_send),
        )

    def _within(self, expected_count: int) -> list[Delivery]:
        """What this call may send."""
        found = self.selection.to_send
        if len(found) <= math.ceil(expected_count * (1 + _TOLERATED_GROWTH)):
            return found
        if self.progress.was_counted_in_part:
            return found[:expected_count]  # The answer counts the rest as remaining.
        raise RefusalError(
            f"The query now matches {len(found)}, not {expected_count}. Check it with "
            "outpost_bulk plan, then narrow it or pass the new count."
        )

    async def _operation(self) -> Operation:
        api = self.api
        if self.name == "retry":
            return Retry(api)
        if api.settings.self_hosted:
            return Backfill(api)
        return Backfill(await api.with_project_key(api.settings.publish_api_key, PUBLISH_API_KEY))

    async def _send(self, operation: Operation, to_send: list[Delivery]) -> Json:
        selection = self.selection
        sender = Sender(self.api, operation, len(to_send))
        broken: set[Target] = set()
        if not self.progress.quiet_until:
            broken = await send_probes_first(sender, to_send, selection.proven)

        problems, remaining = self._problems_and_remaining(sender, broken)
        if any(kind == "still_broken" for kind, _ in problems):
            self.api.note(
                "A destination that is still broken got no more. Mend it, and plan again."
            )
        unsent = [(kind, one) for kind, one in problems if one.pair not in sender.outcomes]
        states = Counter[str](outcome.state for outcome in sender.outcomes.values())
        answer = given(
            operation=self.name,
            sent=sum(outcome.was_sent for outcome in sender.outcomes.values()),
            delivered=states.pop("delivered", 0),
            **states,
            held_back=rows.count_by_kind(unsent),
            remaining=remaining,
            lower_bound=bool(selection.further) or None,
            stopped_by=sender.stopped_by,
            next=self._following_call(sender, problems, remaining),
        )
        return self._finish(answer, problems, _causes(sender))

    def _problems_and_remaining(
        self, sender: Sender, broken: set[Target]
    ) -> tuple[list[rows.Entry], int]:
        """The deliveries that met a problem, and how many others were not reached."""
        problems: list[rows.Entry] = [*self.selection.held_back]
        remaining = 0
        for delivery in self.selection.to_send:
            outcome = sender.outcomes.get(delivery.pair)
            if delivery.target in broken:
                problems.append(("still_broken", delivery))
            elif outcome is None and delivery.target not in sender.refusing:
                remaining += 1
            elif outcome is None or outcome.state == "refused":
                problems.append(("refused", delivery))
            elif outcome.state in UNCONFIRMED:
                problems.append(("awaiting_log", delivery))
        return problems, remaining

    def _following_call(
        self, sender: Sender, problems: list[rows.Entry], remaining: int
    ) -> Json | None:
        kinds = Counter(kind for kind, _ in problems)
        progress = self._progress_after(sender)
        if kinds["awaiting_log"]:
            self.api.note(cautions.UNCONFIRMED)
        if not remaining and not kinds["awaiting_log"]:
            return self._further_call(progress.began)

        states = {outcome.state for outcome in sender.outcomes.values()}
        has_moved = bool(states - {"awaiting_log", "refused"})
        was_hurried = sender.ran_out_of_time or self.progress.quiet_until
        if not has_moved and not was_hurried:
            self.api.note("This call got no further, so it suggests no other. Plan again later.")
            return None
        # The next call selects anew. It finds what was refused, and on managed Outpost it may not
        # get to read a destination that this one saw to be disabled or deleted.
        found_again = kinds.total() - kinds["still_broken"]
        return self._start_call(remaining + found_again, progress)

    def _progress_after(self, sender: Sender) -> Progress:
        outcomes, now = sender.outcomes.values(), datetime.now(UTC)
        # By Outpost's clock where possible, since it is compared with the times in the log.
        logged = [outcome.attempt.time for outcome in outcomes if outcome.attempt]
        began = self.progress.began or min(logged, default=sender.started_at)
        quiet_until = self.progress.quiet_until
        if sender.ran_out_of_time and any(one.state in UNCONFIRMED for one in outcomes):
            quiet_until = now + timedelta(seconds=records.LAG_SECONDS)
        return replace(
            self.progress,
            began=began,
            quiet_until=quiet_until,
            was_counted_in_part=self.selection.further is not None,
        )

    def _start_call(self, count: int, progress: Progress) -> Json | None:
        return self.api.suggest(
            "bulk.start",
            operation=self.name,
            query=self.query.pinned(),
            expected_count=count,
            next=None if progress == Progress() else cursors.encode(progress),
        )

    def _further_call(self, began: datetime | None = None) -> Json | None:
        """The plan for what the search did not reach."""
        further = self.selection.further
        if further is None or further == self.progress:  # The search is done, or stuck.
            return None
        cursor = cursors.encode(replace(further, began=began or further.began))
        return self.api.suggest(
            "bulk.plan", operation=self.name, query=self.query.pinned(), next=cursor
        )

    def _extent(self, to_send: list[Delivery]) -> Json:
        caution = cautions.before_retry if self.name == "retry" else cautions.before_backfill
        if self.selection.further:
            self.api.note("The search was cut short. Each data.next leads on to the rest.")
        return given(
            lower_bound=bool(self.selection.further) or None,
            tenant_count=len({delivery.target.tenant_id for delivery in to_send}),
            destination_count=len({delivery.target for delivery in to_send}),
            **caution(self.api, to_send),
        )

    def _finish(self, answer: Json, entries: list[rows.Entry], causes: dict[Target, str]) -> Json:
        report = self.reader.report
        listed = rows.rows_of(self.api, self.selection.destinations, entries, causes)
        return report.finish_page(answer, "destinations", listed, next_page=lambda shown: None)


def _causes(sender: Sender) -> dict[Target, str]:
    causes = {}
    for outcome in sender.outcomes.values():
        if outcome.state == "refused":
            causes[outcome.delivery.target] = outcome.reason
        elif outcome.attempt and not outcome.attempt.succeeded:
            causes[outcome.delivery.target] = cause_of(outcome.attempt.code)
    return causes
