"""The half of `Api` that sends requests."""

from dataclasses import dataclass
from typing import Any

from hookdeck_mcp._api.endpoint import Endpoint
from hookdeck_mcp._api.failures import data_of
from hookdeck_mcp._api.request import Request, encode_query
from hookdeck_mcp._call.context import Call
from hookdeck_mcp._call.write_gate import WriteGate
from hookdeck_mcp._declare.change import Write
from hookdeck_mcp._errors import ApiError
from hookdeck_mcp._json import Json
from hookdeck_mcp._secrets import masking
from hookdeck_mcp._table.catalog import Entry


@dataclass(frozen=True, repr=False, eq=False)
class Requester:
    _call: Call
    _entry: Entry
    _gate: WriteGate
    _endpoint: Endpoint

    def __post_init__(self) -> None:
        self._call.log.secrets.add(self._endpoint.key)

    async def get(self, path: str, /, **query: Any) -> Any:
        """`await api.get("/events", status=["FAILED"], limit=20)`.

        Objects and lists in the query use bracket notation, and None is left out.
        """
        encoded = encode_query(query, indexed=self._entry.product.plugin.indexed_arrays)
        return await self._exchange(Request(self._endpoint, "GET", path, encoded))

    async def search(self, path: str, body: Json) -> Any:
        """A POST that only reads, and so is open to every action and is retried."""
        return await self._exchange(Request(self._endpoint, "POST", path, body=body))

    async def post(self, path: str, body: Json | None = None) -> Any:
        return await self.send(Write("POST", path, body))

    async def put(self, path: str, body: Json | None = None) -> Any:
        return await self.send(Write("PUT", path, body))

    async def patch(self, path: str, body: Json) -> Any:
        return await self.send(Write("PATCH", path, body))

    async def delete(self, path: str) -> Any:
        return await self.send(Write("DELETE", path))

    async def send(self, write: Write) -> Any:
        """Send one of a change's writes, from that change's own `send`."""
        log, paths = self._call.log, self._entry.paths
        body = {} if write.body is None and write.method != "DELETE" else write.body
        request = Request(self._endpoint, write.method, write.path, body=body, mutates=True)
        masking.refuse_masks(paths, body)
        log.secrets |= masking.secrets_in(paths, body)
        await self._gate.admit(write)
        log.writes_begun += 1
        try:
            return await self._exchange(request)
        except ApiError as error:
            if error.outcome_unknown:
                log.outcome_unknown = True
            else:
                log.writes_begun -= 1
            raise

    async def _exchange(self, request: Request) -> Any:
        reply = await self._call.sender.send(request)
        return data_of(request, reply, self._without_secrets, self._explain)

    def _explain(self, error: ApiError) -> str | None:
        product = self._entry.product
        return product.plugin.explain(error, product.settings) if product.plugin.explain else None

    def _without_secrets(self, part: Any) -> Any:
        """Mask before an error is shortened, so that no secret survives as a fragment."""
        if isinstance(part, str):
            return masking.scrub(part, self._call.log.secrets)
        if isinstance(part, list):
            return [self._without_secrets(item) for item in part]
        if isinstance(part, dict):
            masked = masking.Redactor(self._entry.paths).redact(part)
            return {key: self._without_secrets(item) for key, item in masked.items()}
        return part
