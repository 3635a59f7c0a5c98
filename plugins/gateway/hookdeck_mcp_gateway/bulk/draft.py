"""A plan while it is being worked out."""

from dataclasses import dataclass, field

from hookdeck_mcp import Api, Json
from hookdeck_mcp_gateway.bulk.scope import Scope


@dataclass
class Draft:
    """Each check may narrow the scope, add facts, or name a call to send before the job."""

    scope: Scope
    count: int
    records: list[Json]
    """The newest of those that the scope covers."""
    facts: Json = field(default_factory=dict)
    """Further fields of the answer."""
    first_call: Json | None = None

    async def narrow_to(self, api: Api, scope: Scope) -> int:
        """Returns how many records that leaves out."""
        before = self.count
        self.scope = scope
        self.count = await scope.count(api)
        self.records = await scope.records(api)
        return max(before - self.count, 0)
