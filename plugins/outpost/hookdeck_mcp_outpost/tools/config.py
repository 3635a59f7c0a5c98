from typing import Annotated, Any

from pydantic import AfterValidator

from hookdeck_mcp import ActionError, Api, Arg, Json, Setup, Tool
from hookdeck_mcp_outpost.arguments import Strings


def _unavailable(setup: Setup) -> str | None:
    if setup.settings.self_hosted:
        return "only managed Outpost has it. A self-hosted one is configured where it runs"
    return None


config = Tool(
    "config",
    "Settings of the whole Outpost project, such as TOPICS and retries, and the portal's domain.",
    unavailable=_unavailable,
)

Key = Annotated[str, AfterValidator(lambda key: key.strip().upper()), Arg(target=True)]


@config.action(write=False)
async def get(api: Api, key: Annotated[Key, Arg(example="TOPICS")] | None = None) -> Json:
    """Get every setting, or one."""
    settings: Json = await api.get("/config")
    if key and key not in settings:
        raise ActionError(f"There is no setting {key[:80]!r}. These exist: {', '.join(settings)}.")
    return {key: settings[key]} if key else settings


# Destructive: it takes effect for every tenant, and the old value is gone.
@config.action(write=True, destructive=True, example={"values": {"MAX_RETRY_LIMIT": "5"}})
async def set_(
    api: Api,
    values: Annotated[
        Strings,
        Arg("Each replaces its whole value, the list in TOPICS too.", example={"TOPICS": "a,b"}),
    ]
    | None = None,
    unset: Annotated[list[Key], Arg("Back to their defaults.", example=["RETRY_SCHEDULE"])]
    | None = None,
) -> Json:
    """Change the named settings, for every tenant."""
    changes: Json = {key.upper(): v for key, v in (values or {}).items() if v is not None}
    if not (changes or unset) or changes.keys() & (unset or ()):
        raise ActionError("Name at least one setting, each in values or in unset but not in both.")
    changes |= dict.fromkeys(unset or ())
    settings = await api.patch("/config", changes)
    api.note("The change reaches the deployment after a delay. See outpost_status get.")
    return {key: settings.get(key) for key in changes}


@config.action(write=False)
async def custom_domain_get(api: Api) -> Any:
    """Get the portal's domain, and the DNS records that verify it."""
    return await api.get("/config/custom_domain")


@config.action(write=True)
async def custom_domain_set(
    api: Api, hostname: Annotated[str, Arg(target=True, example="portal.example.test")]
) -> Any:
    """Serve the portal on a domain of your own."""
    return await api.post("/config/custom_domain", {"hostname": hostname.strip()})


@config.action(write=True, destructive=True)
async def custom_domain_delete(api: Api) -> Any:
    """Remove the domain, which breaks the portal's links."""
    return await api.delete("/config/custom_domain")
