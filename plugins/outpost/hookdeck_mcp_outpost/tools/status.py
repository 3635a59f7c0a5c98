from typing import Any

from hookdeck_mcp import Api, ApiError, Tool

status = Tool("status", "The health of the Outpost deployment itself.")


@status.action(write=False)
async def get(api: Api) -> Any:
    """Get it."""
    if not api.settings.self_hosted:
        return await api.get("/status")
    try:
        return await api.get("/healthz")
    except ApiError as error:
        # An unhealthy server answers 503, and that answer is the one asked for.
        if error.status == 503 and isinstance(error.body, dict) and "workers" in error.body:
            api.note("Outpost is unhealthy: see workers.")
            return error.body
        raise
