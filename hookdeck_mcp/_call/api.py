"""What an action gets to work with."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import SecretStr

from hookdeck_mcp._api.endpoint import Endpoint
from hookdeck_mcp._api.failures import data_of
from hookdeck_mcp._api.request import Request, encode_query
from hookdeck_mcp._arguments.lookups import resolve
from hookdeck_mcp._arguments.values import check_value
from hookdeck_mcp._call.state import Call
from hookdeck_mcp._declare.shape import shape_of
from hookdeck_mcp._declare.tool import BulkOf
from hookdeck_mcp._errors import ActionError, ApiError
from hookdeck_mcp._json import Json, given
from hookdeck_mcp._secrets import masking as secrets

if TYPE_CHECKING:
    from hookdeck_mcp._account.projects import Project
    from hookdeck_mcp._table.catalog import Entry

Checked = TypeVar("Checked")


@dataclass
class HeldBack(BaseException):
    """Stops a dry run at its first write. An action's `except Exception` cannot swallow it."""

    method: str
    path: str
    body: Any


class Api:
    """The product's API for one call, with that call's credential, project and deadline.

    Methods return parsed JSON and raise `ApiError`. Paths are escaped, so an `Id` can go in an
    f-string. An action that is declared to change nothing cannot post, put, patch or delete.
    """

    def __init__(self, call: Call, entry: "Entry", endpoint: Endpoint) -> None:
        self._call, self._entry, self._endpoint = call, entry, endpoint
        call.secrets.add(endpoint.key)

    @property
    def settings(self) -> Any:
        """The plugin's settings."""
        return self._entry.product.settings

    @property
    def project(self) -> "Project | None":
        """The call's Hookdeck project, where there is one and it is known."""
        return self._call.project

    @property
    def seconds_left(self) -> float:
        return self._call.sender.seconds_left

    async def get(self, path: str, /, **query: Any) -> Any:
        """Objects and lists in the query use bracket notation, and None is left out."""
        encoded = encode_query(query, indexed=self._entry.product.plugin.indexed_arrays)
        return await self._send(Request(self._endpoint, "GET", path, encoded))

    async def search(self, path: str, body: Json) -> Any:
        """A POST that only reads, and so is open to every action and is retried."""
        return await self._send(Request(self._endpoint, "POST", path, body=body))

    async def post(self, path: str, body: Json | None = None) -> Any:
        return await self._write("POST", path, body or {})

    async def put(self, path: str, body: Json | None = None) -> Any:
        return await self._write("PUT", path, body or {})

    async def patch(self, path: str, body: Json) -> Any:
        return await self._write("PATCH", path, body)

    async def delete(self, path: str) -> Any:
        return await self._write("DELETE", path, None)

    def note(self, text: str) -> None:
        """Add to `meta.notes`. Agents trust notes, so never put a stranger's text in one."""
        self._call.notes.append(text)

    def suggest(self, action: str, /, **arguments: Any) -> Json | None:
        """A ready call of this plugin's `tool.action`, or None if this server would refuse it."""
        tool, _, name = action.partition(".")
        entry = self._call.catalog.entries[f"{self._entry.product.name}_{tool}", name]
        bulk_of = entry.action.bulk_of
        if entry.withheld or (
            isinstance(bulk_of, BulkOf) and arguments.get(bulk_of.argument) in entry.denied_values
        ):
            return None
        return entry.call(given(**arguments, project=self._call.project_argument))

    async def progress(self, done: float, total: float | None = None) -> None:
        if self._call.caller.progress:
            await self._call.caller.progress(done, total, None)

    async def check(self, type_: type[Checked], value: Any, name: str) -> Checked:
        """Check `value` as an argument of this type would be, names for ids included.

        For an object whose keys depend on another argument. Its type is a TypedDict.
        """
        checked = check_value(shape_of(type_), value, name) or {}
        return cast(Checked, await resolve(self, checked))

    async def with_project_key(self, key: SecretStr | str | None, source: str) -> "Api":
        """This API, called with a project API key from the variable `source`.

        Such a key decides the project itself, so it is refused unless that is the call's
        project. Under `--caller-keys` the caller's own key is used instead.
        """
        call = self._call
        credential = await call.account.project_key(
            call.caller, call.sender, call.project, key, source
        )
        endpoint = replace(
            credential.endpoint(), url=self._endpoint.url, url_source=self._endpoint.url_source
        )
        return Api(call, self._entry, endpoint)

    async def _write(self, method: str, path: str, body: Any) -> Any:
        call, paths = self._call, self._entry.paths
        if not self._entry.action.changes:
            raise ActionError(
                f"{self._entry.label} is declared to change nothing, so its {method} request was "
                "not sent. This is a bug in the plugin."
            )
        request = Request(self._endpoint, method, path, body=body, mutates=True)
        secrets.refuse_masks(paths, body)
        call.secrets |= secrets.secrets_in(paths, body)
        if call.dry_run:
            raise HeldBack(method, path, body)
        call.writes_begun += 1
        try:
            return await self._send(request)
        except ApiError as error:
            if not error.outcome_unknown:
                call.writes_begun -= 1
            raise

    async def _send(self, request: Request) -> Any:
        reply = await self._call.sender.send(request)
        explain = self._entry.product.plugin.explain or (lambda error, settings: None)
        return data_of(request, reply, self._clean, lambda error: explain(error, self.settings))

    def _clean(self, part: Any) -> Any:
        """Mask before an error is shortened, so that no secret survives as a fragment."""
        if isinstance(part, str):
            return secrets.scrub(part, self._call.secrets)
        if isinstance(part, list):
            return [self._clean(item) for item in part]
        if isinstance(part, dict):
            masked = secrets.Redactor(self._entry.paths).redact(part)
            return {key: self._clean(item) for key, item in masked.items()}
        return part
