"""Planned changes to tenants."""

from collections.abc import Sequence

from hookdeck_mcp import Api, ApiError, Change, Irreversible, Json, Target, Undo, Write
from hookdeck_mcp.editing import check_clear, inverse, merge, without

_WITH_DESTINATIONS = "The undo deletes the tenant, with any destination that it has by then."


async def plan_upsert(api: Api, id: str, metadata: Json, clear: Sequence[str]) -> Change:
    """The API replaces the metadata, and erases it when none is sent, so all of it goes back."""
    check_clear(clear, "metadata", "metadata.KEY")
    stored = await _read_if_present(api, id)
    old = (stored or {}).get("metadata") or {}
    kept = old
    for path in dict.fromkeys(clear):
        if path != "metadata":
            kept = without(kept, path, under="metadata")
    if "metadata" in clear:
        kept = {}
    new = merge(kept, metadata, null_removes=True, keep_empty=True)

    async def dependents() -> Json:
        return {"destinations": await _destinations(api, id)} if stored else {}

    undo = Undo("tenants.delete", {"id": id}, _WITH_DESTINATIONS)
    if stored:
        undo = Undo("tenants.upsert", {"id": id} | _restoring(old, new))
    return Change(
        Target("tenant", id),
        Write("PUT", f"/tenants/{id}", {"metadata": new}),
        before=stored,
        undo=undo,
        dependents=dependents,
    )


async def plan_delete(api: Api, id: str) -> Change:
    stored = await api.read_for_edit(f"/tenants/{id}")
    destinations = await _destinations(api, id)

    async def dependents() -> Json:
        return {"destinations": destinations}

    undo: Undo | Irreversible = Undo(
        "tenants.upsert",
        {"id": id} | _restoring(stored.get("metadata") or {}, {}),
        "After the undo, the tenant has a new created_at.",
    )
    if destinations:
        undo = Irreversible("Its destinations go with it, and an undo holds none of their secrets.")
    return Change(
        Target("tenant", id),
        Write("DELETE", f"/tenants/{id}"),
        before=stored,
        undo=undo,
        dependents=dependents,
    )


def _restoring(old: Json, new: Json) -> Json:
    """The arguments of `upsert` that turn the new metadata back into the old."""
    return inverse({"metadata": old}, {"metadata": new}).arguments


async def _read_if_present(api: Api, id: str) -> Json | None:
    try:
        tenant: Json = await api.read_for_edit(f"/tenants/{id}")
    except ApiError as error:
        # Any other 404, such as a proxy's, does not show that there is no metadata to keep.
        if error.status == 404 and "tenant" in error.detail.lower():
            return None
        raise
    return tenant


async def _destinations(api: Api, id: str) -> list[Json]:
    rows = await api.get(f"/tenants/{id}/destinations")
    return [{"id": row["id"], "type": row["type"]} for row in rows]
