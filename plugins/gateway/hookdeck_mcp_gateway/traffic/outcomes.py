"""The API answers 200 to no-ops, so a result says what state it really left."""

from hookdeck_mcp import Api, Excerpt, Json


def created_events(api: Api, reply: Json) -> Json:
    """For a retry or replay that sends a request through the connections again."""
    if not reply.get("events"):
        api.note(
            "No event was created, so nothing will be delivered. gateway_investigate trace shows "
            "what happened to a request."
        )
    return reply


async def raw_body(api: Api, path: str, offset: int) -> Excerpt:
    wrapper = await api.get(f"{path}/raw_body")
    return Excerpt(wrapper["body"] or "", offset)
