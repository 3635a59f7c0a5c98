from typing import Annotated

from hookdeck_mcp import Api, Cursor, Json, Limit, Tool, paginate
from hookdeck_mcp_outpost.arguments import DestinationType

destination_types = Tool("destination_types", "The kinds of destination, and the keys each takes.")

SetupDocs = Annotated[bool, "Add the long set-up instructions."]


@destination_types.action(write=False)
async def list_(
    api: Api, include_setup_docs: SetupDocs = False, limit: Limit = 20, next: Cursor | None = None
) -> Json:
    """List types."""
    rows = [_trimmed(row, include_setup_docs) for row in await api.get("/destination-types")]
    return paginate(rows, limit, next)


@destination_types.action(write=False)
async def get(api: Api, type: DestinationType, include_setup_docs: SetupDocs = False) -> Json:
    """Get one, with its config and credential fields."""
    return _trimmed(await api.get(f"/destination-types/{type}"), include_setup_docs)


def _trimmed(description: Json, include_setup_docs: bool) -> Json:
    bulky = () if include_setup_docs else ("icon", "instructions")
    return {key: value for key, value in description.items() if key not in bulky}
