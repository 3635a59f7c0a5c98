"""When the API fails, is slow or is not there."""

from datetime import UTC, datetime, timedelta

import anyio
import httpx
import pytest

from hookdeck_mcp._api import transport
from tests.support.world import hang, until

READ = {"action": "get", "id": "src_stripe"}
READS, WRITES = "GET /sources/src_stripe", "POST /events/evt_0001/retry"


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_BACKOFF_SECONDS", 0.001)


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (404, {"code": "X", "message": "No such thing", "data": {"id": "a"}}, "No such thing"),
        (422, {"status": 422, "data": ["config is not allowed"]}, "config is not allowed"),
        (
            422,
            {"message": "Invalid", "data": [{"message": "a"}, {"message": "b"}]},
            "Invalid: a; b",
        ),
        (404, {"code": "NOT_FOUND", "model": None, "data": {"message": "Gone by"}}, "Gone by"),
        (400, {"data": "Just text"}, "Just text"),
        (400, {"data": None}, "Correct the arguments"),
        (401, "Unauthorized", "The key from HOOKDECK_API_KEY was not accepted. Replace it"),
        (403, {"code": "INSUFFICIENT_SCOPE"}, "lacks the scope"),
        (410, {}, "It has been deleted"),
        (429, {"code": "CUSTOM_DOMAIN_INVALID"}, "CUSTOM_DOMAIN_INVALID"),
        (200, "<html>Sign in to the Wi-Fi</html>", "Check that HOOKDECK_API_BASE points"),
    ],
)
async def test_each_error_shape_gives_the_cause_and_is_not_repeated(
    world, reader, status, body, words
):
    reply = httpx.Response(status, **{"text" if isinstance(body, str) else "json": body})
    world.answer(READS, reply)

    message = await reader.error("gateway_sources", **READ)

    assert f"GET /sources/src_stripe failed with HTTP {status}" in message
    assert words in message
    assert [request.path for request in world.sent].count("/sources/src_stripe") == 1


async def test_an_error_page_becomes_one_line(world, reader):
    world.answer(READS, httpx.Response(502, html="<html>" + "Bad gateway " * 6000))

    message = await reader.error("gateway_sources", **READ)

    assert "HTTP 502: the reply was a web page" in message
    assert len(message) < 300


@pytest.mark.parametrize("fault", [500, 503, 429, httpx.ReadError("reset"), httpx.ConnectError("")])
async def test_a_read_is_retried(world, reader, fault):
    world.answer(READS, fault, times=2)

    assert (await reader.data("gateway_sources", **READ))["name"] == "stripe"


@pytest.mark.parametrize("fault", [429, httpx.ConnectError("refused")])
async def test_a_write_that_surely_did_not_happen_is_repeated(world, writer, fault):
    world.answer(WRITES, fault, times=1)

    await writer.data("gateway_events", "retry", id="evt_0001")

    assert world.gateway().get("events", "evt_0001")["attempts"] == 2


@pytest.mark.parametrize("fault", [500, httpx.ReadError("reset"), hang])
async def test_any_other_write_is_sent_once_and_its_outcome_called_unknown(world, fault):
    agent = await world.agent(allow_write=True, timeout=0.5)
    world.answer(WRITES, fault)

    message = await agent.error("gateway_events", "retry", id="evt_0001")

    assert "The outcome is unknown" in message
    assert len(world.writes) == 1


async def test_an_unreachable_host_is_named_with_its_setting(world, reader):
    world.answer(READS, httpx.ConnectError("Name or service not known"))

    message = await reader.error("gateway_sources", **READ)

    assert "to sandbox.invalid could not connect" in message
    assert message.endswith("Nothing was changed. Check the network and HOOKDECK_API_BASE.")


async def test_a_hanging_api_ends_at_the_timeout_and_holds_up_nothing_else(world):
    agent = await world.agent(timeout=1)
    world.answer(READS, hang)
    finished = []

    async def call(**arguments):
        finished.append(await agent.send("gateway_sources", **arguments))

    async with anyio.create_task_group() as group:
        group.start_soon(lambda: call(**READ))
        group.start_soon(lambda: call(action="list"))

    assert [failed for _, failed in finished] == [False, True]
    assert "timed out" in finished[1][0]


async def test_cancelling_a_call_stops_its_request(world, era):
    agent, stopped = await world.agent(mode=era), anyio.Event()

    async def wait_for_the_stop(request):
        try:
            await anyio.sleep_forever()
        finally:
            stopped.set()

    world.answer(READS, wait_for_the_stop)
    async with anyio.create_task_group() as group:
        group.start_soon(agent.client.call_tool, "gateway_sources", READ)
        await until(lambda: world.sent)
        group.cancel_scope.cancel()

    with anyio.fail_after(10):
        await stopped.wait()


def limited_for(seconds, how):
    if how == "retry-after":
        return httpx.Response(429, headers={"Retry-After": str(seconds)})
    reset = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}
    return httpx.Response(200, headers=headers, json={"id": "src_stripe"})


@pytest.mark.parametrize("how", ["retry-after", "rate headers"])
async def test_calls_wait_for_the_rate_limit(world, reader, how):
    world.gateway()
    open_at = anyio.current_time() + 0.5
    world.answer(READS, limited_for(0.5, how), times=1)
    arrivals = []

    async def note_arrival(request):
        arrivals.append(anyio.current_time())

    world.answer("GET /destinations", note_arrival)
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: reader.data("gateway_sources", **READ))
        await until(lambda: world.sent)
        await reader.data("gateway_destinations", "list")

    assert arrivals[0] >= open_at - 0.01


async def test_a_wait_beyond_the_timeout_is_passed_on(world, reader):
    world.answer(READS, limited_for(45, "retry-after"))

    assert "Try again in 45 s" in await reader.error("gateway_sources", **READ)
    assert "was not sent" in await reader.error("gateway_sources", "list")
    assert len(world.sent) == 1


@pytest.mark.parametrize("value", ["86400", "inf", "Fri, 01 Jan 2100 00:00:00 GMT"])
async def test_an_absurd_retry_after_is_capped(world, reader, value):
    world.answer(READS, httpx.Response(429, headers={"Retry-After": value}))

    assert "Try again in 60 s" in await reader.error("gateway_sources", **READ)
    assert "Try again in 60 s" in await reader.error("gateway_sources", "list")


async def test_a_cookie_is_never_sent_back(world, reader):
    world.answer(READS, httpx.Response(200, json={}, headers={"Set-Cookie": "a=b; Path=/"}))

    for _ in range(2):
        await reader.data("gateway_sources", **READ)

    assert [request.headers.get("cookie") for request in world.sent] == [None, None]


async def test_a_key_does_not_follow_a_redirect(world, reader):
    world.answer(READS, httpx.Response(307, headers={"Location": f"{world.sandbox.url}/moved"}))

    assert "Redirects are not followed" in await reader.error("gateway_sources", **READ)
    assert len(world.sent) == 1


async def test_a_reply_of_an_unknown_form_is_an_error_without_its_content(world, reader, caplog):
    world.answer("GET /events/evt_1/raw_body", httpx.Response(200, json=["private-text"]))

    message = await reader.error("gateway_events", "raw_body", id="evt_1")

    assert "unknown form" in message
    assert "private-text" not in message + caplog.text
