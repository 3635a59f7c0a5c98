"""A place in a list of events or attempts.

On PostgreSQL, Outpost keeps times to the microsecond, and its cursors to the millisecond. Newest
first, a cursor therefore skips the rest of that millisecond. Oldest first, it repeats the start
of it, which can be undone.
"""

from dataclasses import dataclass
from datetime import datetime

from hookdeck_mcp import Json


@dataclass(frozen=True)
class Bookmark:
    cursor: str
    last_id: str
    last_time: datetime

    @classmethod
    def behind(cls, row: Json, cursor: str) -> "Bookmark":
        return cls(cursor, row["id"], datetime.fromisoformat(row["time"]))

    def unread(self, rows: list[Json]) -> list[Json]:
        """The page that the cursor gave, without the rows that it repeated."""
        ids = [row["id"] for row in rows]
        if self.last_id in ids:
            return rows[ids.index(self.last_id) + 1 :]
        return [row for row in rows if datetime.fromisoformat(row["time"]) >= self.last_time]
