"""Runs an action that changes something: plans, previews or sends, and works out the undo."""

import inspect
from dataclasses import replace
from typing import Any

from hookdeck_mcp._call.api import Api
from hookdeck_mcp._call.audit import named_targets
from hookdeck_mcp._call.confirmation import needs_confirmation, open_question
from hookdeck_mcp._call.context import Call
from hookdeck_mcp._call.outcome import Outcome
from hookdeck_mcp._call.preview import preview_of
from hookdeck_mcp._call.result import Result
from hookdeck_mcp._call.undo import obstacle, undo_call
from hookdeck_mcp._call.write_gate import WriteGate
from hookdeck_mcp._declare.change import Change, Irreversible, Target, Undo
from hookdeck_mcp._declare.tool import Impact
from hookdeck_mcp._errors import ActionError
from hookdeck_mcp._json import Json, given
from hookdeck_mcp._secrets.refusals import refuse_masks
from hookdeck_mcp._secrets.scrubbing import secrets_in
from hookdeck_mcp._table.catalog import Entry

_DRY_RUN = "This was a dry run: nothing was changed."
_STOPPED_EARLY = "The dry run stopped at the first write. Any that would follow it are not shown."
_NOTHING_HELD = (
    "The action sent no write for the dry run to hold back. If it has another way to change "
    "things, it may have done so."
)


class Changing:
    """One call of a write action."""

    def __init__(self, call: Call, entry: Entry, api: Api, gate: WriteGate) -> None:
        self._call, self._entry, self._api, self._gate = call, entry, api, gate

    async def run(self, arguments: Json, *, dry_run: bool) -> Outcome:
        if dry_run and not self._entry.action.returns_change:
            return await self._run_until_it_writes(arguments)
        change = await self._plan(arguments)
        if dry_run:
            return await self._preview(change)
        if needs_confirmation(self._call, self._entry):
            with self._gate.planning():
                question = await open_question(self._call, self._entry, change)
            if question:
                return question
        return await self._carry_out(change)

    async def _plan(self, arguments: Json) -> Change:
        action = self._entry.action
        if not action.returns_change:
            return self._unplanned(arguments)
        with self._gate.planning():
            change = await action.function(self._api, **arguments)
        if not isinstance(change, Change):
            raise ActionError(
                f"{self._entry.label} returned no Change. This is a bug in the plugin."
            )
        # Checked here too, so that a dry run refuses what the real call would.
        for write in change.all_writes:
            refuse_masks(self._entry.paths, write.body)
            self._call.log.secrets |= secrets_in(self._entry.paths, write.body)
        self._call.log.secrets |= secrets_in(self._entry.paths, change.before)
        self._log_target(change.target.id)
        self._call.log.target |= self._api.masked(change.audit)
        return change

    def _unplanned(self, arguments: Json) -> Change:
        """An action that sends its own writes, as a change of which only the target is known."""
        entry, api = self._entry, self._api
        targets = ", ".join(named_targets(entry, arguments).values())

        async def send() -> Any:
            if entry.action.dry_run:  # Such an action edits its target.
                await api.take_turn(f"{entry.resource} {targets}")
            return await entry.action.function(api, **arguments)

        undo = Irreversible(entry.action.undo_impossible)
        return Change(Target(entry.tool.name, targets or None), [], undo=undo, send=send)

    async def _preview(self, change: Change) -> Outcome:
        call = self._call
        with self._gate.planning():
            data = await preview_of(change)
        irreversible = obstacle(call, self._entry, change.undo)
        data["can_undo"] = irreversible is None
        call.log.previewed = True
        call.log.notes.append(_DRY_RUN)
        if not irreversible:
            self._note_limits_of(change.undo)
        return Result(call, self._entry, data, irreversible).fitted()

    async def _run_until_it_writes(self, arguments: Json) -> Outcome:
        """The dry run of an action that sends its own writes."""
        call, entry, api = self._call, self._entry, self._api
        data = None
        with self._gate.holding_back() as held:
            data = await entry.action.function(api, **arguments)
        if not held:
            call.log.outcome_unknown = True
            call.log.notes.append(_NOTHING_HELD)
            return Result(call, entry, data).fitted()

        impact = await entry.tool.impact(api, arguments) if entry.tool.impact else Impact(None)

        async def dependents() -> Json:
            return impact.dependents

        call.log.notes.append(_STOPPED_EARLY)
        change = replace(
            self._unplanned(arguments),
            writes=held,
            before=impact.current,
            merged=impact.merged,
            dependents=dependents,
        )
        return await self._preview(change)

    async def _carry_out(self, change: Change) -> Outcome:
        reply = await change.send() if change.send else await self._send_in_order(change)
        if self._entry.action.returns_change and not change.target.id and isinstance(reply, dict):
            self._log_target(reply.get("id"))

        data = change.result(reply) if change.result else reply
        if inspect.isawaitable(data):
            data = await data
        if isinstance(data, dict):
            data = data | change.details

        undo = undo_call(self._call, self._entry, change.undo, reply)
        if not isinstance(undo, Irreversible):
            self._note_limits_of(change.undo)
        return Result(self._call, self._entry, data, undo).fitted()

    async def _send_in_order(self, change: Change) -> Any:
        reply = change.before
        for write in change.all_writes:
            reply = await self._api.send(write)
        return reply

    def _log_target(self, id: Any) -> None:
        log = self._call.log
        if id not in named_targets(self._entry, log.arguments).values():
            log.target |= given(id=id)

    def _note_limits_of(self, undo: Undo | Irreversible) -> None:
        if isinstance(undo, Undo) and undo.note:
            self._call.log.notes.append(undo.note)
