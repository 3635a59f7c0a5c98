"""The fair share between real HTTP sessions. test_pacing.py simulates its rules in detail."""

import itertools
import time

import httpx

from tests.support.process import http_server


async def test_one_session_cannot_use_up_a_shared_keys_allowance(loopback):
    remaining = itertools.count(19, -1)

    async def limited(request):
        if request.path == "/sources":
            headers = {
                "X-RateLimit-Limit": "20",
                "X-RateLimit-Remaining": str(next(remaining)),
                "X-RateLimit-Reset": str(int(time.time()) + 60),
            }
            return httpx.Response(200, headers=headers, json={"models": []})
        return None

    loopback.sandbox.intercept = limited
    variables = {"HOOKDECK_API_KEY": "sandbox_project_key_tm_prod"}
    async with (
        http_server("gateway", "--timeout", "10", **variables) as server,
        server.agent(mode="legacy") as greedy,
        server.agent(mode="legacy") as quiet,
    ):
        outcomes = [await greedy.send("gateway_sources", "list") for _ in range(20)]

        assert 15 < [failed for _, failed in outcomes].count(False) <= 18
        assert "your fair share" in outcomes[-1][0]
        assert await quiet.data("gateway_sources", "list")
