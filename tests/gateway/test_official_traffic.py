"""Ours sends what the official server and CLI were recorded sending, apart from DIFFERENCES."""

import json
import re

import httpx
import pytest

from hookdeck_mcp.sandbox import Received
from tests.support.references import reference
from tests.support.table import restorer

# Applied to every case:
# - Look-ups are not compared. The official server reads a record before it acts on its id.
# - Both cursors at once are refused, so `prev` is left out of the call and of the recording.
# - Lists ask for 20 rows, where the recording asks for none.
# - Nulls and the 2025-07-01 throttle fields, which the CLI echoes from its mock, are dropped.
DIFFERENCES = {
    # Joined with commas, several ids are one literal that matches nothing.
    "events list several ids": {"id": ["evt_5ybyctGy8mmPEvG54q", "evt_b"]},
    "requests list several ids": {"id": ["req_1zmxFenKZykPoPWyAT", "req_b"]},
    # The API refuses an object that is sent as JSON text.
    "events list attempts operator": {"attempts": {"gte": "2"}},
}
NOT_COMPARED = {
    "cli connection update destination id": "The API drops it silently, so we refuse it.",
    "cli connection upsert existing, one rule": "It loses the other rules. See test_editing.py.",
    "cli connection upsert existing, destination rate": "It overwrites a shared destination.",
    **{
        f"cli source update {scheme}": "It gives a Shopify source fields of another scheme."
        for scheme in ("secret", "hmac", "basic", "api key")
    },
}
# These edit a stored config, env or rule. Ours also sends the fields that are to stay.
SENDS_MORE = re.compile(r"cli \w+ (update|upsert existing)")


def recordings():
    return [json.loads(line) for line in reference("official/traffic.jsonl").splitlines()]


@pytest.fixture
async def agent(world):
    """Only requests are compared, so those for the recording's own ids get a blank reply."""

    async def api(request):
        response = await world.sandbox.handle_async_request(request)
        blank = {"models": [], "body": ""}
        return response if response.status_code == 200 else httpx.Response(200, json=blank)

    return await world.agent(api=api, allow_write=True)


async def test_each_recorded_tool_call_sends_an_equivalent_request(world, agent):
    own = ("hookdeck_login", "hookdeck_projects", "hookdeck_help")
    cases = [c for c in recordings() if c["tool"] and c["tool"] not in own]
    cases = [case for case in cases if case["case"] != "tool when signed out"]

    for case in cases:
        world.forget_requests()
        arguments = {name: value for name, value in case["arguments"].items() if name != "prev"}
        text, failed = await agent.send(case["tool"].replace("hookdeck", "gateway"), **arguments)

        assert failed == case["is_error"], (case["case"], text)
        if failed:
            assert not world.sent
        else:
            assert _recorded(case) in map(_ours, world.sent), case["case"]
    assert len(cases) > 40


async def test_each_recorded_cli_write_sends_an_equivalent_request(world, agent):
    restore = restorer(world.gateway())
    cases = [
        case
        for case in recordings()
        if case.get("argv", [""])[0] == "gateway"
        and case["requests"][-1]["method"] != "GET"
        and case["case"] not in NOT_COMPARED
    ]

    for case in cases:
        restore()
        _, noun, action, *_ = case["argv"]
        await agent.data(f"gateway_{noun}s", action, **_arguments_for(case))

        ours, theirs = _ours(world.sent[-1]), _recorded(case)
        if SENDS_MORE.match(case["case"]):
            ours["body"] = _only(theirs["body"], ours["body"])
        assert ours == theirs, case["case"]
    assert len(cases) > 35


async def test_projects_and_headers_are_as_recorded(world, home):
    (case,) = [case for case in recordings() if case["case"] == "first call of a session"]
    key = "fake_cli_key_0000000000"
    world.sandbox.platform.keys[key] = world.sandbox.platform.keys["sandbox_user_key"]
    (home / "config.toml").write_text(f"[default]\napi_key = '{key}'\nproject_id = 'tm_prod'\n")
    agent = await world.agent(api_key=None, project=None, config_file=str(home / "config.toml"))

    await agent.data("gateway_sources", "list")

    for ours, theirs in zip(world.sandbox.requests, case["requests"], strict=True):
        assert ours.version + ours.path == theirs["path"]
        for name in ("authorization", "x-team-id", "x-project-id"):
            assert ours.headers.get(name) == theirs["headers"].get(name)
        assert ours.headers["user-agent"].startswith("hookdeck-mcp/")


async def test_every_argument_of_the_official_server_is_here(reader):
    official = json.loads(reference("official/tool-arguments.json"))
    tools = await reader.tools()

    for name, arguments in official.items():
        ours = tools.get(name) or tools[name.replace("hookdeck", "gateway")]
        properties = ours.input_schema["properties"]
        assert set(arguments.pop("action", ())) <= set(properties.get("action", {}).get("enum", ()))
        missing = {n: t for n, t in arguments.items() if properties.get(n, {}).get("type") != t}
        assert missing == {}, name


def _arguments_for(case):
    """The CLI's flags become the request's body, which has our argument names."""
    request = case["requests"][-1]
    ours = {"transformation_id": "id", "webhook_id": "connection_id"}
    arguments = {ours.get(key, key): v for key, v in _cleaned(request["body"] or {}).items()}
    _, _, _, *rest = request["path"].split("/")
    return arguments | ({"id": rest[0]} if rest and rest != ["run"] else {})


def _ours(request):
    query = dict(request.query)
    if query.get("limit") == "20":
        del query["limit"]
    path = request.version + request.path
    return {"method": request.method, "path": path, "query": query, "body": request.body}


def _recorded(case):
    request = case["requests"][-1]
    query = Received("", "", [p for p in request["query"] if p[0] != "prev"], None, {}).query
    return {
        "method": request["method"],
        "path": request["path"],
        "query": query | DIFFERENCES.get(case["case"], {}),
        "body": _cleaned(request["body"]),
    }


def _cleaned(body):
    if not isinstance(body, dict):
        return body
    kept = (key for key in body if body[key] is not None and not key.startswith("rate_limit"))
    return {key: _cleaned(body[key]) for key in kept}


def _only(keys, body):
    if isinstance(keys, list):
        return [_only(*pair) for pair in zip(keys, body, strict=True)]
    if not isinstance(keys, dict):
        return body
    return {key: _only(keys[key], body.get(key)) for key in keys}
