"""What one call works with, and what it has gathered so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hookdeck_mcp._account.account import Account
from hookdeck_mcp._account.caller import Caller
from hookdeck_mcp._account.projects import Project
from hookdeck_mcp._api.sender import Sender
from hookdeck_mcp._table.catalog import Catalog


@dataclass
class Call:
    caller: Caller
    catalog: Catalog
    account: Account
    sender: Sender
    budget: int
    problems: Sequence[str]
    """What went wrong when the server started."""
    project: Project | None = None
    project_argument: str | None = None
    dry_run: bool = False
    notes: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    """Values that this call has handled, and that no message may repeat."""
    writes_begun: int = 0
    """Writes that were sent and not refused."""
