"""Arguments that take a record's id or its name."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated

from hookdeck_mcp import Api, Arg, Id, Json, Lookup

MAX_PAGE = 255


async def named(api: Api, path: str, name: str, **filters: str | None) -> list[Json]:
    """The records with exactly this name, disabled ones included."""
    can_be_disabled = path in ("/connections", "/sources", "/destinations")
    page = await api.get(path, name=name, disabled=can_be_disabled or None, **filters)
    return [record for record in page["models"] if record.get("name") == name]


def full_name(connection: Json) -> str:
    return str(connection.get("full_name") or connection.get("name") or connection["id"])


async def _find(path: str, api: Api, name: str) -> Mapping[str, str]:
    return {record["id"]: name for record in await named(api, path, name)}


async def _find_connections(api: Api, name: str) -> Mapping[str, str]:
    """A connection's name is unique only within its source, so `source -> name` works too."""
    if "->" in name:
        wanted = " -> ".join(part.strip() for part in name.split("->"))
        page = await api.get("/connections", full_name=wanted, disabled=True)
        found = [record for record in page["models"] if record.get("full_name") == wanted]
    else:
        found = await named(api, "/connections", name)
    return {record["id"]: full_name(record) for record in found}


def _lookup(noun: str, id_prefix: str) -> Lookup:
    path = f"/{noun.replace(' ', '-')}s"
    find = _find_connections if noun == "connection" else partial(_find, path)
    return Lookup(noun, id_prefix, find, f"See gateway_{noun.replace(' ', '_')}s list.")


Connection = Annotated[Id, Arg(lookup=_lookup("connection", "web_"), example="orders")]
Source = Annotated[Id, Arg(lookup=_lookup("source", "src_"), example="shopify")]
Destination = Annotated[Id, Arg(lookup=_lookup("destination", "des_"), example="orders")]
Transformation = Annotated[Id, Arg(lookup=_lookup("transformation", "trs_"), example="flatten")]
IssueTrigger = Annotated[Id, Arg(lookup=_lookup("issue trigger", "it_"), example="failures")]

SEVERAL = Arg(json_type="string")
"""For a list that is published as one comma-separated string, as the official server has it."""
BY_NAME = Arg(aliases=("name",))
"""For an `id` in an action that has no `name` of its own."""
WEBHOOK_ID = Arg(aliases=("webhook_id",))
"""The API's own word for a connection, which agents copy from results."""

Connections = Annotated[list[Connection], SEVERAL, WEBHOOK_ID]
Sources = Annotated[list[Source], SEVERAL]
Destinations = Annotated[list[Destination], SEVERAL]
