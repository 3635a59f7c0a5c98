import json

import httpx
import pytest

from tests.support.table import TOOLS, examples, project_for, restorer

MARKER = "planted-9c1e7"
HAND_OUT = {"token", "portal", "secret", "rotate_secret"}


def plant(world):
    """By the API's own field names, so that a secret which the plugin forgot to declare shows."""
    gateway, outpost = world.gateway(), world.outpost()
    for record in (*gateway.all("sources"), *gateway.all("destinations")):
        record["config"] |= {"auth": {"token": MARKER, "webhook_secret_key": MARKER}}
    for record in gateway.all("destinations"):
        record["config"]["url"] = f"https://user:{MARKER}@a.example.test/?token={MARKER}"
    for attempt in gateway.all("attempts"):
        attempt["requested_url"] = f"https://user:{MARKER}@a.example.test"
    gateway.get("transformations", "trs_flatten").update(env={"A": MARKER}, iv=MARKER)
    gateway.get("issue-triggers", "it_failures")["channels"]["discord"] = {"webhook_url": MARKER}
    for payload in gateway.all("payloads"):
        names = ("Authorization", "cookie", "x-api-key", "x-gitlab-token")
        payload["data"]["headers"] |= dict.fromkeys(names, MARKER)
        payload["data"] |= {"query": f"api_key={MARKER}", "parsed_query": {"api_key": MARKER}}
    for destination in outpost.destinations.values():
        destination["credentials"] |= {"secret": MARKER, "previous_secret": MARKER}
        destination["config"]["custom_headers"] = json.dumps({"x-key": MARKER})
        destination["delivery_metadata"] = {"Authorization": MARKER}
    outpost.destination("acme", "des_acme_orders")["config"]["url"] = f"https://u:{MARKER}@a.test"
    outpost.config |= {"PUBLISH_RABBITMQ_SERVER_URL": MARKER, "OTEL_EXPORTER_OTLP_HEADERS": MARKER}


@pytest.mark.parametrize("tool", TOOLS)
async def test_no_action_leaks_a_planted_secret(world, tool, capfd, caplog):
    agent = await world.agent(project=project_for(tool), allow_write=True)
    plant(world)
    restore = restorer(world.gateway(), world.outpost())
    richer = {"dry_run": True, "include": "data" if "gateway" in tool else "destination"}

    for action, example in examples(tool):
        for extra in ({}, *({n: v} for n, v in richer.items() if n in action.parameters)):
            restore()
            text, failed = await agent.send(tool, action.name, **example | extra)
            assert not failed, text
            assert MARKER not in text or action.name in HAND_OUT, action.name

    assert MARKER not in "".join(capfd.readouterr()) + caplog.text


async def test_a_payload_is_left_alone(world, reader):
    body = {"config": {"auth": {"token": "theirs"}}, "env": {"a": "https://u:p@h.test"}}
    world.gateway().get("payloads", "edt_0001")["data"]["body"] = body

    assert (await reader.data("gateway_events", "get", id="evt_0001"))["data"]["body"] == body


@pytest.mark.parametrize(
    "arguments",
    [
        {"config": {"auth": {"token": MARKER}, "http_method": MARKER}},
        {"config": f'{{"auth": {{"token": "{MARKER}"'},
        {"config": {"auth": MARKER}},
        {"token": MARKER},
        {"name": {"token": MARKER}},
    ],
)
async def test_an_invalid_call_repeats_no_value(writer, arguments, capfd, caplog):
    message = await writer.error("gateway_destinations", "create", **{"name": "a"} | arguments)

    assert MARKER not in message + "".join(capfd.readouterr()) + caplog.text


async def test_an_error_that_echoes_a_secret_is_masked(world, writer):
    async def echo(request):
        data = [f"bad value {MARKER}", request.headers["authorization"], request.body]
        return httpx.Response(422, json={"data": data})

    world.answer("POST /sources", echo)

    message = await writer.error(
        "gateway_sources", "create", name="a", type="GITLAB", config={"auth": {"api_key": MARKER}}
    )
    assert "bad value [REDACTED]; Bearer [REDACTED]" in message
    assert MARKER not in message


@pytest.mark.parametrize(
    ("secret", "words"),
    [
        ("", "is empty"),
        ("$STRIPE_SECRET", "unexpanded"),
        ("${secret}", "unexpanded"),
        ("[REDACTED]", "masked value"),
        ("whse********", "masked value"),
    ],
)
async def test_a_placeholder_is_never_stored_as_a_secret(world, writer, secret, words):
    config = {"auth": {"webhook_secret_key": secret}}

    assert words in await writer.error(
        "gateway_sources", "create", name="a", type="STRIPE", config=config
    )
    assert not world.writes


async def test_a_masked_url_is_never_written_back(world, writer):
    plant(world)
    shown = await writer.data("gateway_destinations", "get", id="orders")

    message = await writer.error(
        "gateway_destinations", "update", id="orders", config={"url": shown["config"]["url"]}
    )

    assert "config.url holds a masked value" in message
    assert not world.writes
