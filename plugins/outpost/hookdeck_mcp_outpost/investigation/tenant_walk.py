"""Goes through all tenants and reads their destinations, over as many calls as that takes."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hookdeck_mcp import ApiError, Window
from hookdeck_mcp_outpost.log.destinations import Destinations
from hookdeck_mcp_outpost.log.reader import AllowanceSpentError, Reader

PART = "tenants"
_PAGE_SIZE = 100
_ACTIVE_WITHIN = timedelta(days=365)


@dataclass(frozen=True)
class Position:
    page: str | None = None
    """Outpost's cursor."""
    after: str = ""
    """The last tenant on that page that is done, in the order of ids."""


class TenantWalk:
    def __init__(self, reader: Reader, destinations: Destinations, position: Position) -> None:
        self._reader, self._destinations = reader, destinations
        self._page: tuple[list[str], str | None] | None = None
        self.position: Position | None = position
        """None once every tenant is done."""

    async def read_first_page(self) -> None:
        with self._reader.part(PART):
            self._page = await self._tenants_at(self._reader, self.position or Position())

    async def finish(self, reader: Reader) -> None:
        """Go on from the first page, as far as this reader's allowance goes."""
        with reader.part(PART):
            while self._page and self.position:
                ids, next_page = self._page
                await self._read_destinations(reader, ids, self.position)
                self.position = Position(next_page) if next_page else None
                if self.position:
                    self._page = await self._tenants_at(reader, self.position)

    async def _read_destinations(self, reader: Reader, ids: list[str], start: Position) -> None:
        waiting = sorted(id for id in ids if id > start.after)
        await self._destinations.read(reader, waiting)
        for id in waiting:
            if not self._destinations.was_asked_for(id):
                raise AllowanceSpentError("", detail="not all were checked for disabled ones")
            self.position = Position(start.page, id)

    async def _tenants_at(self, reader: Reader, position: Position) -> tuple[list[str], str | None]:
        try:
            rows, next_page = await reader.page(
                "/tenants", limit=_PAGE_SIZE, dir="asc", next=position.page
            )
        except ApiError as error:
            if error.status != 501:
                raise
            return await _active_tenants(reader), None
        return [row["id"] for row in rows if row.get("destinations_count") != 0], next_page


async def _active_tenants(reader: Reader) -> list[str]:
    reader.api.note("This Outpost cannot list tenants, so those with events this past year count.")
    rows = await reader.metrics(
        PART,
        "events",
        time=Window(datetime.now(UTC) - _ACTIVE_WITHIN).bounds(),
        measures=["count"],
        dimensions=["tenant_id"],
    )
    return [row["tenant_id"] for row in rows]
