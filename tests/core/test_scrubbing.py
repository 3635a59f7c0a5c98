"""Errors and notes repeat no secret, though no path marks it there."""

import base64
import json
from urllib.parse import quote, quote_plus

import httpx
import pytest

from hookdeck_mcp import (
    ActionError,
    Api,
    Change,
    Irreversible,
    Json,
    OwnHost,
    Plugin,
    Target,
    Tool,
    Write,
)
from hookdeck_mcp.testing import connect

SECRET = 'pl/anted "9c1é7'
KEY = "key_of_the_plugin"

careless = Tool("careless", "Repeats what it is given.")


@careless.action(write=False)
async def note(api: Api, config: Json):
    """Put the password into a note."""
    api.note(f"It is {config['password']}.")
    return {}


@careless.action(write=False)
async def fail(api: Api, config: Json):
    """Put the password into an error."""
    raise ActionError(f"It is {config['password']}.")


@careless.action(write=False)
async def get(api: Api):
    """Get what the API says."""
    return await api.get("/thing")


@careless.action(write=True)
async def rename(api: Api):
    """Write the stored record back."""
    return await api.put("/thing", await api.get("/thing") | {"name": "new"})


@careless.action(write=True)
async def rotate(api: Api) -> Change:
    """Replace the password, and put both into a note."""
    stored = await api.get("/thing")
    api.note(f"{stored['config']['password']} becomes a_new_password.")
    write = Write("PUT", "/thing", {"config": {"password": "a_new_password"}})
    return Change(Target("thing"), write, before=stored, undo=Irreversible("It is a secret."))


def serving(api=None):
    host = OwnHost("http://127.0.0.1:9", KEY)
    plugin = Plugin("own", tools=[careless], host=host, secrets=["config.password"])
    return connect(plugin, api=api or (lambda request: httpx.Response(500)), allow_write=True)


async def test_a_note_and_a_final_error_are_scrubbed():
    async with serving() as agent:
        result = await agent.result("own_careless", "note", config={"password": SECRET})
        message = await agent.error("own_careless", "fail", config={"password": SECRET})

    assert result["meta"]["notes"] == ["It is [REDACTED]."]
    assert message == "It is [REDACTED]."


@pytest.mark.parametrize("dry_run", [True, False])
async def test_the_old_and_the_new_secret_of_a_planned_change_are_scrubbed(dry_run):
    stored = {"config": {"password": SECRET}}

    async with serving(lambda request: httpx.Response(200, json=stored)) as agent:
        result = await agent.result("own_careless", "rotate", dry_run=dry_run)

    assert "[REDACTED] becomes [REDACTED]." in result["meta"]["notes"]


@pytest.mark.parametrize(
    "quoted",
    [
        SECRET,
        json.dumps(SECRET)[1:-1],
        json.dumps(SECRET, ensure_ascii=False)[1:-1].replace("/", "\\/"),
        quote(SECRET, safe=""),
        quote_plus(SECRET),
        base64.b64encode(SECRET.encode()).decode(),
        base64.b64encode(f"{KEY}:".encode()).decode(),
    ],
)
async def test_a_secret_from_the_stored_record_is_scrubbed_however_it_is_quoted(quoted):
    def api(request):
        if request.method == "GET":
            return httpx.Response(200, json={"config": {"password": SECRET}})
        return httpx.Response(422, json={"message": f"Refused <{quoted}>"})

    async with serving(api) as agent:
        assert "Refused <[REDACTED]>" in await agent.error("own_careless", "rename")


@pytest.mark.parametrize("key", ["data", "unheard_of"])
async def test_an_error_body_is_masked_by_path_though_the_call_never_saw_the_secret(key):
    body = {key: {"config": {"password": SECRET}}}

    async with serving(lambda request: httpx.Response(409, json=body)) as agent:
        assert '"password":"[REDACTED]"' in await agent.error("own_careless", "get")


@pytest.mark.parametrize("padding", range(685, 700, 4))
async def test_an_error_is_scrubbed_before_it_is_shortened(padding):
    body = {"message": "." * padding + KEY}

    async with serving(lambda request: httpx.Response(400, json=body)) as agent:
        assert KEY[:3] not in await agent.error("own_careless", "get")


async def test_a_login_key_that_an_error_echoes_in_its_header_is_masked(world, home):
    (home / "config.toml").write_text("[default]\napi_key = 'sandbox_user_key'\n")
    agent = await world.agent(api_key=None, config_file=str(home / "config.toml"))

    async def echo(request):
        return httpx.Response(400, text=f"Authorization: {request.headers['authorization']}")

    world.answer("GET /sources", echo)

    assert "Authorization: Basic [REDACTED]" in await agent.error("gateway_sources", "list")
