"""An edit of a filter or deduplicate rule says what it does to recent traffic."""

import httpx
import pytest

from hookdeck_mcp._toolkit.trial import trial
from tests.support.budget import notes_of
from tests.support.world import hang

TOOL = "gateway_connections"
MISSPELT = [{"type": "filter", "body": {"chanel": "web"}}]
NEW = {"name": "new", "source_id": "app", "destination_id": "crm"}
EDITS = {"create": NEW, "upsert": {"name": "crm"}, "update": {"id": "crm"}}


@pytest.fixture(autouse=True)
def traffic(stage):
    stage.connect("crm")
    for n in range(4):
        stage.send({"channel": "web" if n else "pos"}, at=4 - n)


@pytest.mark.parametrize("action", EDITS)
async def test_the_dry_run_and_the_call_carry_the_same_trial(stage, action):
    arguments = EDITS[action] | {"rules": MISSPELT}

    preview = await stage.agent.result(TOOL, action, **arguments, dry_run=True)
    saved = await stage.agent.result(TOOL, action, **arguments)

    tried = saved["data"]["trial"]
    assert tried == preview["data"]["trial"]
    assert (tried["sampled"], tried["passed"]) == (4, 0)
    assert tried["newly_dropped"] == (0 if action == "create" else 4)
    assert tried["fields_never_seen"] == [{"path": "body.chanel", "nearest": "body.channel"}]
    assert "Nothing would pass" in notes_of(preview)
    assert "Nothing would pass" in notes_of(saved)
    assert stage.store.get("connections", saved["data"]["id"])["rules"] == MISSPELT


async def test_adding_and_clearing_a_deduplicate_rule_are_both_tried(stage):
    rule = {"type": "deduplicate", "window": 3_600_000}

    added = await stage.agent.data(TOOL, "update", id="crm", rules=[rule])
    cleared = await stage.agent.data(TOOL, "update", id="crm", clear=["rules.deduplicate"])

    assert (added["trial"]["duplicates"], cleared["trial"]["newly_passed"]) == (2, 2)


@pytest.mark.parametrize(
    "edit",
    [{"description": "CRM"}, {"rules": [{"type": "delay", "delay": 5}]}, {"rules": MISSPELT}],
)
async def test_other_edits_read_no_traffic(world, stage, edit):
    stage.store.get("connections", "web_crm")["rules"] = MISSPELT

    data = await stage.agent.data(TOOL, "update", id="web_crm", **edit)

    assert "trial" not in data
    assert {request.path for request in world.sent} == {"/connections/web_crm"}


async def malformed(request):
    return httpx.Response(200, json={"models": [{"id": "req_1"}]})


@pytest.mark.parametrize("reply", [403, hang, malformed])
async def test_a_trial_that_fails_never_fails_the_edit(world, stage, monkeypatch, reply):
    monkeypatch.setattr(trial, "_SECONDS_IN_AN_EDIT", 0.2)
    world.answer("GET /requests", reply)

    result = await stage.agent.result(TOOL, "update", id="crm", rules=MISSPELT)

    assert result["data"]["trial"] == {"status": "not tried"}
    assert "was not tried" in notes_of(result)
    assert stage.store.get("connections", "web_crm")["rules"] == MISSPELT


async def test_a_new_connection_names_the_others_that_get_the_same_requests(world, stage):
    stage.connect("off")["disabled_at"] = "2026-01-01T00:00:00.000Z"

    data = await stage.agent.data(TOOL, "create", **NEW)

    assert data["also_receiving"] == [{"id": "web_crm", "name": "app -> crm"}]
    assert "/requests" not in {request.path for request in world.sent}


async def test_a_new_source_has_nothing_to_try(stage):
    ends = {"source": {"name": "fresh"}, "destination_id": "crm"}

    data = await stage.agent.data(TOOL, "create", **ends, rules=MISSPELT)

    assert data["trial"]["status"] == "nothing to try"
    assert "also_receiving" not in data
