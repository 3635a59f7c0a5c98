"""The connections, sources, destinations and transformations that an answer has fetched."""

from collections.abc import Iterable

from hookdeck_mcp_gateway.investigation.findings import Label
from hookdeck_mcp_gateway.investigation.reader import MAX_IDS, Reader
from hookdeck_mcp_gateway.investigation.shapes import Connection, Destination, Named


class KnownRecords:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.connections: dict[str, Connection] = {}
        self.destinations: dict[str, Destination] = {}
        self.sources: dict[str, Named] = {}
        self.transformations: dict[str, Named] = {}
        self.deleted: set[str] = set()
        """The ids that were asked for, and that the API does not have."""

    def add(self, connections: Iterable[Connection]) -> None:
        for connection in connections:
            self.connections[connection.id] = connection
            self.sources[connection.source.id] = connection.source
            self.destinations[connection.destination.id] = connection.destination

    def label(self, id: str) -> Label:
        """An id, with its name if that was fetched."""
        for records in (self.connections, self.sources, self.destinations, self.transformations):
            if record := records.get(id):
                return {"id": id, "name": record.full_name or record.name or id}
        return {"id": id}

    def unknown(self, ids: Iterable[str]) -> list[str]:
        """Those that have not been asked for yet, as many as one request takes."""
        new = (id for id in dict.fromkeys(ids) if "name" not in self.label(id))
        return [id for id in new if id not in self.deleted][:MAX_IDS]

    async def load_connections(self, ids: Iterable[str]) -> None:
        if wanted := self.unknown(ids):
            page = await self._reader.page(Connection, "/connections", id=wanted, disabled=True)
            self.add(page.models)
            self.deleted.update(self.unknown(wanted))

    async def load_sources(self, ids: Iterable[str]) -> None:
        if wanted := self.unknown(ids):
            page = await self._reader.page(Named, "/sources", id=wanted, disabled=True)
            self.sources |= {source.id: source for source in page.models}
            self.deleted.update(self.unknown(wanted))

    async def load_transformations(self, ids: Iterable[str]) -> None:
        if wanted := self.unknown(ids):
            page = await self._reader.page(Named, "/transformations", id=wanted)
            self.transformations |= {record.id: record for record in page.models}
