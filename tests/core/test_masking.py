"""What is masked in results, and what is left alone."""

import json

import httpx
import pytest

SECRET, MASK = "planted-9c1e7", "[REDACTED]"
CODE = (
    "// https://me:pw@geo.test/\n"
    "const url = `https://geo.test/v1?key=${process.env.GEO}`;\n"
    'addHandler("transform", (request) => ({...request, body: {url, card: "[REDACTED]"}}));'
)


def captured(world):
    return world.gateway().get("payloads", "edt_0001")["data"]


def take_key_in(world, header):
    """Makes the source of evt_0001 take its key in this header."""
    store = world.gateway()
    source = store.get("sources", store.get("events", "evt_0001")["source_id"])
    auth = {"header_key": header, "api_key": SECRET}
    source["config"] |= {"auth_type": "API_KEY", "auth": auth}
    captured(world)["headers"] |= {header.lower(): SECRET, "x-region": "eu"}
    return source


async def test_a_captured_request_loses_its_credentials_and_nothing_else(world, reader):
    secret_headers = ("verif-hash", "authentication", "x-hub-signature-256", "x-shop-hmac")
    ordinary = {"idempotency-key": "a1", "x-signature-algorithm": "sha256"}
    captured(world).update(
        headers=dict.fromkeys(secret_headers, SECRET)
        | ordinary
        | {"referer": f"https://a.test/?token={SECRET}", "x-context": f"Bearer {SECRET}"},
        path=f"/hook?token={SECRET}",
        query=f"sig={SECRET}&zipcode=12345&user%5Bpassword%5D={SECRET}",
        parsed_query={"sig": SECRET, "zipcode": "12345", "user": {"password": SECRET}},
    )

    data = (await reader.data("gateway_events", "get", id="evt_0001"))["data"]

    assert data["headers"] == dict.fromkeys(secret_headers, MASK) | ordinary | {
        "referer": f"https://a.test/?token={MASK}",
        "x-context": f"Bearer {MASK}",
    }
    assert data["path"] == f"/hook?token={MASK}"
    assert data["query"] == f"sig={MASK}&zipcode=12345&user%5Bpassword%5D={MASK}"
    assert data["parsed_query"] == {"sig": MASK, "zipcode": "12345", "user": {"password": MASK}}


@pytest.mark.parametrize("form", ['{"Host":"a.test","Cookie":"%s"}', "Host: a.test\nCookie: %s"])
async def test_headers_that_come_as_text_are_masked_too(world, reader, form):
    captured(world)["headers"] = form % SECRET

    event = await reader.data("gateway_events", "get", id="evt_0001")

    assert event["data"]["headers"] == form % MASK


async def test_the_header_that_a_source_names_is_masked_whatever_it_is_called(world, reader):
    take_key_in(world, "X-Partner-Id")
    request_id = world.gateway().get("events", "evt_0001")["request_id"]

    event = await reader.data("gateway_events", "get", id="evt_0001")
    request = await reader.data("gateway_requests", "get", id=request_id)
    page = await reader.data("gateway_events", "list", id="evt_0001", include="data")

    for record in (event, request, *page["models"]):
        headers = record["data"]["headers"]
        assert (headers["x-partner-id"], headers["x-region"]) == (MASK, "eu")


async def test_that_header_is_masked_in_a_filter_too(world, reader):
    take_key_in(world, "x-partner-id")
    id = world.gateway().get("events", "evt_0001")["webhook_id"]
    headers = {"$or": [{"x-partner-id": SECRET}, {"x-region": "eu"}]}
    world.gateway().get("connections", id)["rules"] = [{"type": "filter", "headers": headers}]

    (rule,) = (await reader.data("gateway_connections", "get", id=id))["rules"]

    assert rule["headers"] == {"$or": [{"x-partner-id": MASK}, {"x-region": "eu"}]}


async def test_unusual_headers_are_masked_when_the_source_cannot_be_read(world, reader):
    world.answer(f"GET /sources/{take_key_in(world, 'x-partner-id')['id']}", 403)

    result = await reader.result("gateway_events", "get", id="evt_0001")

    assert SECRET not in json.dumps(result)
    assert result["data"]["data"]["headers"]["content-type"] == "application/json"
    assert any("unusual headers are masked" in note for note in result["meta"]["notes"])


async def test_familiar_headers_cost_no_further_request(world, reader):
    await reader.data("gateway_events", "get", id="evt_0001")

    assert [request.path for request in world.sent] == ["/events/evt_0001"]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ({"$or": [{"x-api-key": SECRET}]}, {"$or": [{"x-api-key": MASK}]}),
        (
            {"$not": {"x-api-key": {"$in": [SECRET, 7]}}},
            {"$not": {"x-api-key": {"$in": [MASK] * 2}}},
        ),
        ({"x-hub-signature-256": {"$exist": True}}, {"x-hub-signature-256": {"$exist": True}}),
    ],
)
async def test_a_filter_keeps_its_operators_and_loses_its_keys(world, reader, stored, shown):
    rules = [{"type": "filter", "headers": stored, "query": stored}]
    world.gateway().get("connections", "web_orders")["rules"] = rules

    (rule,) = (await reader.data("gateway_connections", "get", id="web_orders"))["rules"]

    assert (rule["headers"], rule["query"]) == (shown, shown)


async def test_the_settings_of_an_auth_scheme_are_shown(world, reader):
    settings = {"algorithm": "sha256", "encoding": "hex", "header_key": "x-sig"}
    auth = settings | {"webhook_secret_key": SECRET, "of_a_new_provider": SECRET}
    world.answer("GET /sources/src_stripe", httpx.Response(200, json={"config": {"auth": auth}}))

    source = await reader.data("gateway_sources", "get", id="src_stripe")

    masked = {"webhook_secret_key": MASK, "of_a_new_provider": MASK}
    assert source["config"]["auth"] == settings | masked


async def test_outpost_shows_when_a_secret_expires_and_no_cookie(world):
    agent = await world.agent(project="tm_outpost")
    stored = world.outpost().destination("acme", "des_acme_orders")
    stored["credentials"]["previous_secret_invalid_at"] = "2030-01-01T00:00:00Z"
    stored["delivery_metadata"] = {"Cookie": SECRET, "X-Region": "eu"}

    shown = await agent.data("outpost_destinations", "get", tenant_id="acme", id="des_acme_orders")

    assert shown["credentials"]["previous_secret_invalid_at"] == "2030-01-01T00:00:00Z"
    assert shown["delivery_metadata"] == {"Cookie": MASK, "X-Region": "eu"}


async def test_a_password_that_an_attempt_quotes_is_masked(world):
    agent = await world.agent(project="tm_outpost")
    error = 'parse "amqp://guest:{}@mq.test": invalid port ":{}" after host'
    attempt = {"destination_id": "d", "response_data": {"message": error.format("Xy7/pw", "Xy7")}}
    world.answer("GET /attempts/a", httpx.Response(200, json=attempt))

    shown = await agent.data("outpost_attempts", "get", id="a")

    assert shown["response_data"]["message"] == error.format(MASK, MASK)


async def test_code_is_saved_and_shown_as_it_was_written(world, writer):
    env = {"GREETING": "Hi ${name}", "PAGE": "https://a.test/${ID}"}

    made = await writer.data("gateway_transformations", "create", name="geo", code=CODE, env=env)
    shown = await writer.data("gateway_transformations", "get", id=made["id"])
    await writer.data("gateway_transformations", "update", id=made["id"], code=shown["code"] + ";")

    stored = world.gateway().get("transformations", made["id"])
    assert (shown["code"], stored["code"], stored["env"]) == (CODE, CODE + ";", env)
    assert shown["env"] == dict.fromkeys(env, MASK)


@pytest.mark.parametrize("value", ["${GEO_KEY}", "$GEO_KEY", MASK])
async def test_an_env_value_that_only_stands_for_a_secret_is_refused(world, writer, value):
    message = await writer.error(
        "gateway_transformations", "create", name="geo", code=CODE, env={"GEO": value}
    )

    assert "env.GEO" in message
    assert not world.writes


@pytest.mark.parametrize(
    "rule",
    [
        {"headers": {"$or": [{"x-api-key": {"$in": ["real", MASK]}}]}},
        {"path": "/hook?token=%5BREDACTED%5D"},
    ],
)
async def test_a_mask_in_a_filter_is_never_written_back(world, writer, rule):
    message = await writer.error(
        "gateway_connections", "update", id="web_orders", rules=[{"type": "filter"} | rule]
    )

    assert "holds a masked value" in message
    assert not world.writes


async def test_invisible_characters_are_shown_as_escapes_of_the_same_value(world, reader):
    body = {"note\u200b": "é日本\u202e\U000e0041\u2066\x85"}
    captured(world)["body"] = body

    text, _ = await reader.send("gateway_events", "get", id="evt_0001")

    assert '"note\\u200b":"é日本\\u202e\\udb40\\udc41\\u2066\\u0085"' in text
    assert json.loads(text)["data"]["data"]["body"] == body


async def test_an_error_shows_invisible_characters_too(world, reader):
    world.answer("GET /events/evt_0001", httpx.Response(400, json={"message": "No\u202e."}))

    assert "No\\u202e" in await reader.error("gateway_events", "get", id="evt_0001")
