"""Planned changes: the preview, the undo, and taking turns."""

import asyncio
import json

import anyio
import httpx
import pytest

from hookdeck_mcp import (
    Api,
    Change,
    HookdeckHost,
    Id,
    Impact,
    Irreversible,
    Plugin,
    Report,
    Target,
    Tool,
)
from hookdeck_mcp.testing import connect
from hookdeck_mcp_gateway.arguments.names import Connection
from tests.support.desk import HOST, Desk, plugin


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
async def agent(desk):
    async with connect(plugin, api=desk, allow_write=True) as agent:
        yield agent


def plugin_of(function, impact=None, **flags):
    tool = Tool("things", "Things.", impact=impact)
    tool.action(write=True, **flags)(function)
    return Plugin("acme", host=HOST, tools=[tool])


def outcomes(capfd):
    return [json.loads(line)["outcome"] for line in capfd.readouterr().err.splitlines()]


async def test_an_undo_is_a_call_that_puts_back_what_was_there(agent, desk):
    edited = await agent.result("desk_tickets", "edit", id="1", fields={"title": "New"})
    assert desk.tickets["1"]["title"] == "New"

    undo = edited["meta"]["undo"]
    await agent.data(undo["tool"], **undo["arguments"])

    assert desk.tickets["1"] == {"id": "1", "title": "Ticket 1"}
    assert "undo_impossible" not in edited["meta"]


async def test_the_undo_of_a_create_takes_its_id_from_the_reply(agent, capfd):
    meta = (await agent.result("desk_tickets", "create", title="Refund"))["meta"]

    assert meta["undo"] == {"tool": "desk_tickets", "arguments": {"action": "remove", "id": "3"}}
    assert meta["notes"] == ["Its number stays used."]
    assert json.loads(capfd.readouterr().err)["target"] == {"id": "3"}


async def test_a_reply_without_an_id_does_not_fail_a_create_that_was_made():
    async with connect(plugin, api=lambda _: httpx.Response(201), allow_write=True) as agent:
        meta = (await agent.result("desk_tickets", "create", title="Refund"))["meta"]

    assert meta["undo_impossible"] == "The API's reply does not name the record that it made."


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("field", "old", "reason"),
    [
        ("password", "old-password", "holds a secret"),
        ("url", "https://me:old-password@example.test", "holds a secret"),
        ("text", "x" * 13_000, "too large"),
        ("text", "Was [REDACTED]", "would refuse the old value"),
    ],
    ids=["secret", "url", "large", "mask"],
)
async def test_an_undo_never_holds_a_secret_a_cut_or_a_mask(
    agent, desk, field, old, reason, dry_run
):
    desk.tickets["1"][field] = old

    result = await agent.result(
        "desk_tickets", "edit", id="1", fields={field: "new-value"}, dry_run=dry_run
    )

    assert reason in result["meta"]["undo_impossible"]
    assert "undo" not in result["meta"]
    assert "old-password" not in json.dumps(result)
    assert result["data"].get("can_undo") is (False if dry_run else None)


async def test_an_inverse_that_is_denied_is_not_suggested(desk):
    async with connect(plugin, api=desk, allow_write=True, deny=["*.remove"]) as agent:
        preview = await agent.result("desk_tickets", "create", title="A", dry_run=True)
        made = await agent.result("desk_tickets", "create", title="A")

    reason = "This server does not offer the inverse, tickets.remove."
    assert preview["meta"]["undo_impossible"] == made["meta"]["undo_impossible"] == reason
    assert "notes" not in made["meta"]


async def test_an_undo_stays_whole_when_the_data_is_cut(desk):
    desk.tickets["1"] |= {"title": "t" * 900, "text": "x" * 5000}
    async with connect(plugin, api=desk, allow_write=True, max_result_bytes=2000) as agent:
        text, _ = await agent.send("desk_tickets", "edit", id="1", fields={"title": "New"})

    assert len(text.encode()) <= 2000
    assert json.loads(text)["meta"]["undo"]["arguments"]["fields"] == {"title": "t" * 900}


async def test_a_dry_run_shows_every_write_and_sends_none(agent, desk, capfd):
    result = await agent.result("desk_tickets", "remove", id="1", dry_run=True)

    assert result["data"] == {
        "dry_run": True,
        "would_send": "DELETE /tickets/1/comments",
        "target": {"kind": "ticket", "id": "1", "name": "Ticket 1"},
        "before": {"id": "1", "title": "Ticket 1"},
        "write_count": 2,
        "writes": [
            {"would_send": "DELETE /tickets/1/comments"},
            {"would_send": "DELETE /tickets/1"},
        ],
        "dependents": {"comments": 3},
        "can_undo": False,
    }
    assert result["meta"]["undo_impossible"] == "Its comments are gone."
    assert (desk.writes, outcomes(capfd)) == ([], ["dry_run"])


async def test_parallel_edits_of_one_record_both_hold(agent, desk):
    await asyncio.gather(
        *(agent.data("desk_tickets", "edit", id="1", fields={name: "set"}) for name in "abcd")
    )

    assert desk.tickets["1"].keys() == {"id", "title", *"abcd"}


async def test_an_edit_does_not_wait_for_one_of_another_record(desk):
    second_is_done = anyio.Event()

    async def api(request):
        if request.url.path == "/tickets/1":
            await second_is_done.wait()
        return await desk(request)

    async with connect(plugin, api=api, allow_write=True) as agent:
        first = asyncio.create_task(agent.data("desk_tickets", "edit", id="1", fields={"a": "1"}))
        await anyio.wait_all_tasks_blocked()
        await agent.data("desk_tickets", "edit", id="2", fields={"a": "2"})
        second_is_done.set()
        await first

    assert desk.writes == ["PUT /tickets/2", "PUT /tickets/1"]


async def test_a_refusal_is_audited_as_one_and_ends_the_turn(agent, desk, capfd):
    desk.tickets["1"]["closed"] = True

    refusal = await agent.error("desk_tickets", "edit", id="1", fields={"a": "1"})
    await agent.data("desk_tickets", "remove", id="1")

    assert refusal == "A closed ticket cannot be edited. Nothing was changed."
    assert outcomes(capfd) == ["refused", "ok"]


async def test_an_action_that_plans_cannot_write_meanwhile(desk):
    async def hasty(api: Api) -> Change:
        """Writes too early."""
        await api.delete("/tickets/1")
        return Change(Target("thing"), [], undo=Irreversible("No."))

    async with connect(plugin_of(hasty), api=desk, allow_write=True) as agent:
        assert "may only read" in await agent.error("acme_things", "hasty", dry_run=True)
    assert not desk.writes


async def update(api: Api, id: Id, name: str):
    """Sends its own write."""
    ticket = await api.get(f"/tickets/{id}")
    return await api.put(f"/tickets/{id}", ticket | {name: "set"})


async def test_an_update_that_sends_its_own_write_is_previewed_and_takes_turns(desk):
    async def impact(api, arguments):
        return Impact(await api.get(f"/tickets/{arguments['id']}"), {"comments": 3})

    async with connect(plugin_of(update, impact), api=desk, allow_write=True) as agent:
        preview = await agent.data("acme_things", "update", id="1", name="a", dry_run=True)
        assert not desk.writes
        first, _ = await asyncio.gather(
            *(agent.result("acme_things", "update", id="1", name=name) for name in "ab")
        )

    assert (preview["changes"], preview["dependents"]) == (["a"], {"comments": 3})
    assert desk.tickets["1"].keys() == {"id", "title", "a", "b"}
    assert first["meta"]["undo_impossible"] == "This action does not say how to undo it."


async def test_a_dry_run_holds_back_concurrent_writes_and_says_where_it_stopped(desk):
    reached_the_end = []

    async def delete(api: Api):
        """Sends two writes at once."""
        try:
            await Report(api).fetch(a=api.delete("/tickets/1"), b=api.delete("/tickets/2"))
        except Exception:
            reached_the_end.append("by an error")
        reached_the_end.append("at all")

    async with connect(plugin_of(delete), api=desk, allow_write=True) as agent:
        result = await agent.result("acme_things", "delete", dry_run=True)

    shown = [write["would_send"] for write in result["data"]["writes"]]
    assert shown == ["DELETE /tickets/1", "DELETE /tickets/2"]
    assert "stopped at the first write" in result["meta"]["notes"][0]
    assert (desk.writes, reached_the_end) == ([], [])


async def test_a_dry_run_that_held_nothing_back_is_not_called_one(desk, capfd):
    async def delete(api: Api, id: Id):
        """Uses a client of its own."""
        return desk.tickets.pop(id)

    async with connect(plugin_of(delete), api=desk, allow_write=True) as agent:
        result = await agent.result("acme_things", "delete", id="1", dry_run=True)
    assert "no write for the dry run to hold back" in result["meta"]["notes"][0]
    assert outcomes(capfd) == ["unknown"]

    async with connect(plugin_of(delete, dry_run=False), api=desk, allow_write=True) as agent:
        assert "dry_run" in await agent.error("acme_things", "delete", id="2", dry_run=True)
    assert "2" in desk.tickets


async def test_an_action_is_not_run_again_once_it_has_written(world):
    world.answer("PUT /connections/web_orders/pause", 404)

    async def twice(api: Api, id: Connection):
        """Writes, and then finds nothing."""
        await api.put("/connections/web_vip/pause")
        await api.put(f"/connections/{id}/pause")

    tool = Tool("things", "Things.")
    tool.action(write=True)(twice)
    acme = Plugin("acme", host=HookdeckHost(), tools=[tool])
    agent = await world.agent(plugins=[acme], allow_write=True)

    error = await agent.error("acme_things", "twice", id="web_orders")

    assert "HTTP 404" in error
    assert "A change may have been made" in error
    assert len(world.sent) == 2
