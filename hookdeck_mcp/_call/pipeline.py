"""The one path of a call.

write guard -> check arguments -> fix credential and project -> product guard
            -> action -> redact -> fit budget -> envelope
"""

import logging
import traceback
from typing import Any

import anyio
from opentelemetry import trace

from hookdeck_mcp._account.account import base_of
from hookdeck_mcp._api.endpoint import own_endpoint
from hookdeck_mcp._arguments.check import check_arguments
from hookdeck_mcp._arguments.lookups import resolve
from hookdeck_mcp._call import dry_run, guard
from hookdeck_mcp._call.api import Api, HeldBack
from hookdeck_mcp._call.audit import audit
from hookdeck_mcp._call.result import DEMO, Result
from hookdeck_mcp._call.state import Call
from hookdeck_mcp._declare.plugin import OwnHost
from hookdeck_mcp._errors import ActionError, ApiError
from hookdeck_mcp._json import Json
from hookdeck_mcp._results.paging import is_page, next_cursor
from hookdeck_mcp._secrets import masking as secrets
from hookdeck_mcp._table.catalog import Entry

logger = logging.getLogger("hookdeck_mcp")

# Requests stop at the deadline. This lets the action say which one did before it is stopped too.
_GRACE_SECONDS = 0.25
_MAX_ERROR_BYTES = 2000
_NO_CURSOR = "It has no cursor. For the rest, narrow the call, or have --max-result-bytes raised."


async def run_call(call: Call, name: str, sent: Json, *, demo: bool) -> str:
    """The result's text. Every failure is an ActionError that is safe to show."""
    try:
        entry = guard.find_entry(call.catalog, name, sent.get("action"))
        trace.get_current_span().set_attribute("hookdeck.action", entry.action.name)
        return await _Run(call, entry, sent, demo).audited(name)
    except TimeoutError:
        message = f"{name} did not finish within the server's timeout (--timeout).{_caution(call)}"
    except ActionError as error:
        message = str(error)
    except Exception as error:
        # Only the errors that describe code are quoted. Others may quote data.
        about_code = isinstance(error, TypeError | AttributeError | NameError)
        cause = secrets.scrub(repr(error), call.secrets) if about_code else type(error).__name__
        place = "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s failed with %s\n%s", name, cause, place)
        message = (
            f"{name} failed unexpectedly ({type(error).__name__}): the API's reply had an unknown "
            f"form, or this is a bug. The server's log has the place.{_caution(call)}"
        )
    trace.get_current_span().set_status(trace.StatusCode.ERROR)
    message = call.catalog.reword(secrets.scrub(message, call.secrets))
    message = message.encode(errors="replace")[: _MAX_ERROR_BYTES - 50].decode(errors="ignore")
    raise ActionError(f"{message} {DEMO}" if demo else message)


def _caution(call: Call) -> str:
    return " A change may have been made: check before repeating it." if call.writes_begun else ""


class _Run:
    def __init__(self, call: Call, entry: Entry, sent: Json, demo: bool) -> None:
        self.call, self.entry, self.arguments, self.demo = call, entry, sent, demo

    async def audited(self, name: str) -> str:
        try:
            with anyio.fail_after(self.call.sender.seconds_left + _GRACE_SECONDS):
                guard.admit(self.entry, name, self.arguments)
                self._check_arguments()
                text = await self._builtin() if self.entry.builtin else await self._product()
        except BaseException as error:
            audit(self.call, self.entry, self.arguments, error)
            raise
        audit(self.call, self.entry, self.arguments, None)
        return text

    def _check_arguments(self) -> None:
        call, paths = self.call, self.entry.paths
        self.arguments = check_arguments(call.catalog, self.entry, self.arguments)
        call.project_argument = self.arguments.pop("project", None)
        call.dry_run = self.arguments.pop("dry_run", False)
        call.secrets |= secrets.secrets_in(paths, self.arguments)
        if self.entry.action.changes:
            secrets.refuse_masks(paths, self.arguments)
            secrets.refuse_placeholders(paths, self.arguments)

    async def _builtin(self) -> str:
        return await self._answer(self.call, await self._act(self.call))

    async def _product(self) -> str:
        call, host = self.call, self.entry.product.host
        if isinstance(host, OwnHost):
            endpoint = own_endpoint(host)
        else:
            credential = call.account.credential(call.caller)
            call.secrets.add(credential.key)
            call.project = await call.account.project(
                call.caller, call.sender, credential, call.project_argument
            )
            guard.check_project_kind(self.entry, call.project, can_switch=bool(call.caller.session))
            endpoint = credential.endpoint(
                base_of(host, credential), call.project.id if call.project else None
            )
        api = Api(call, self.entry, endpoint)

        unresolved = self.arguments
        self.arguments = await resolve(api, unresolved)
        try:
            data = await self._act(api)
        except ApiError as error:
            if error.status != 404 or not await self._found_names(api, unresolved):
                raise
            data = await self._act(api)
        if is_page(data) and not data["models"] and await self._found_names(api, unresolved):
            data = await self._act(api)
        return await self._answer(api, data)

    async def _found_names(self, api: Api, unresolved: Json) -> bool:
        """After finding nothing: whether something that looked like an id was a name."""
        if self.call.writes_begun:
            return False
        before, self.arguments = self.arguments, await resolve(api, unresolved, doubt_ids=True)
        return bool(self.arguments != before)

    async def _act(self, context: Api | Call) -> Any:
        try:
            return await self.entry.action.function(context, **self.arguments)
        except HeldBack as write:
            assert isinstance(context, Api)
            return await dry_run.describe(context, self.entry.tool, self.arguments, write)

    async def _answer(self, context: Api | Call, data: Any) -> str:
        """Fetch a page that is too big again, smaller, so that its cursors stay the API's own."""
        action = self.entry.action
        result = Result(self.call, self.entry, data, demo=self.demo)
        while "limit" in action.parameters and not action.changes:
            limit = result.smaller_limit()
            if limit is None or limit >= self.arguments.get("limit", limit + 1):
                break
            self.arguments["limit"] = limit
            data = await self._act(context)
            self.call.notes.append("The page is shorter than asked, to fit the result budget.")
            if not (is_page(data) and next_cursor(data)):
                self.call.notes.append(_NO_CURSOR)
            result = Result(self.call, self.entry, data, demo=self.demo)
        return result.text()
