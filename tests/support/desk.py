"""A small plugin for a ticket desk, and its API, to test the core apart from any product."""

import json

import anyio
import httpx

from hookdeck_mcp import (
    Api,
    Change,
    Id,
    Irreversible,
    OwnHost,
    Plugin,
    RefusalError,
    Target,
    Tool,
    Undo,
    Write,
    editing,
)

HOST = OwnHost("http://127.0.0.1:9", "desk-key")

tickets = Tool("tickets", "Support tickets.")


@tickets.action(write=True)
async def create(api: Api, title: str) -> Change:
    """Open one."""
    undo = Undo("tickets.remove", lambda created: {"id": created["id"]}, "Its number stays used.")
    return Change(
        Target("ticket", name=title), Write("POST", "/tickets", {"title": title}), undo=undo
    )


@tickets.action(write=True)
async def edit(api: Api, id: Id, fields: dict[str, str]) -> Change:
    """Set some of its fields."""
    ticket = await api.read_for_edit(f"/tickets/{id}")
    if ticket.get("closed"):
        raise RefusalError("A closed ticket cannot be edited.")
    old = {name: ticket.get(name, "none") for name in fields}
    return Change(
        Target("ticket", id, ticket["title"]),
        Write("PUT", f"/tickets/{id}", editing.merge(ticket, fields)),
        before=ticket,
        undo=Undo("tickets.edit", {"id": id, "fields": old}),
    )


@tickets.action(write=True, destructive=True)
async def remove(api: Api, id: Id) -> Change:
    """Delete it with its comments."""
    ticket = await api.read_for_edit(f"/tickets/{id}")

    async def dependents():
        return await api.get(f"/tickets/{id}/comments")

    return Change(
        Target("ticket", id, ticket["title"]),
        [Write("DELETE", f"/tickets/{id}/comments"), Write("DELETE", f"/tickets/{id}")],
        before=ticket,
        dependents=dependents,
        undo=Irreversible("Its comments are gone."),
    )


plugin = Plugin("desk", host=HOST, tools=[tickets], secrets=["password"])


class Desk:
    """The API. It replaces a ticket whole, and lets other requests in before each answer."""

    def __init__(self):
        self.tickets = {id: {"id": id, "title": f"Ticket {id}"} for id in ("1", "2")}
        self.writes = []

    async def __call__(self, request):
        id, _, part = request.url.path.removeprefix("/tickets").strip("/").partition("/")
        if request.method != "GET":
            self.writes.append(f"{request.method} {request.url.path}")
        if request.method in ("POST", "PUT"):
            id = id or str(len(self.tickets) + 1)
            self.tickets[id] = json.loads(request.content) | {"id": id}
        reply = httpx.Response(200, json={"comments": 3} if part else self.tickets[id])
        if request.method == "DELETE" and not part:
            del self.tickets[id]
        await anyio.sleep(0.01)
        return reply
