"""The API answers 200 to no-ops, so a result says what state it really left."""

from hookdeck_mcp import Api, Excerpt, Json

RESPONSE_NOT_STORED = "NOT_AVAILABLE_YET"
"""An attempt's `body` until Hookdeck has stored the destination's response."""


async def switch(api: Api, path: str, verb: str) -> Json:
    """Enable, disable, pause or unpause the record at `path`."""
    record: Json = await api.put(f"{path}/{verb}")
    field = "paused_at" if verb.endswith("pause") else "disabled_at"
    if bool(record.get(field)) != (verb in ("pause", "disable")):
        api.note(f"The API accepted {verb}, but {field} shows that it has not taken effect.")
    elif verb == "enable" and record.get("paused_at"):
        api.note("It is enabled, but still paused.")
    elif verb == "enable" and path.startswith(("/sources", "/destinations")):
        api.note("Its connections may still be disabled: gateway_connections list disabled=true.")
    elif verb == "unpause" and record.get("disabled_at"):
        api.note("It is unpaused, but still disabled, so it gets no events.")
    return record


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
