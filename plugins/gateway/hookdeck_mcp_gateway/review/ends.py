"""The risks of sources and destinations."""

from collections.abc import Iterator

from hookdeck_mcp import Api, Json, RefusalError
from hookdeck_mcp_gateway.editing import cautions, schemes
from hookdeck_mcp_gateway.review.risk import Risk


def of_source(api: Api, source: Json, *, is_connected: bool) -> Iterator[Risk]:
    if not is_connected:
        yield Risk(
            "source_without_connection",
            source,
            "It has no enabled connection, so nothing that it receives is delivered. Connect it, "
            "or disable it.",
            api.suggest("requests.list", source_id=source["id"], limit=5),
        )
    if _takes_a_secret(source) and not source.get("authenticated"):
        yield Risk(
            "source_unverified",
            source,
            "It verifies nothing, so anyone who has its URL can forge webhooks. Ask the user for "
            "the provider's secret, and update config.auth (gateway_help topic=auth).",
            api.suggest("sources.get", id=source["id"]),
        )


def of_destination(api: Api, destination: Json) -> Iterator[Risk]:
    config = destination.get("config") or {}
    if destination.get("type", "HTTP") != "HTTP" or not config.get("url"):
        return
    look = api.suggest("destinations.get", id=destination["id"])
    if _is_unreachable(config["url"]):
        yield Risk(
            "destination_unreachable",
            destination,
            "Its URL is not on the public internet, so Hookdeck cannot reach it. Update "
            "config.url, or use a CLI destination for a local service.",
            look,
        )
    # A URL that gets masked holds a credential, which is a kind of authentication.
    if not config.get("auth_type") and api.masked(config["url"]) == config["url"]:
        signed = {"auth_type": "HOOKDECK_SIGNATURE"}
        yield Risk(
            "destination_without_auth",
            destination,
            "It has no auth, so the receiver cannot tell Hookdeck's deliveries from anyone's.",
            api.suggest("destinations.update", id=destination["id"], config=signed) or look,
        )


def _takes_a_secret(source: Json) -> bool:
    scheme = schemes.OF_SOURCES.get(source.get("type") or "")
    return bool(scheme and scheme.required)


def _is_unreachable(url: str) -> bool:
    try:
        return cautions.is_unreachable(url)
    except RefusalError:
        return True
