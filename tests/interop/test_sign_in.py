"""The TypeScript client signs in at a real OpenID provider, and then calls us."""

import json
import socket
import subprocess
from pathlib import Path

import anyio
import pytest

from tests.support.process import http_server
from tests.support.world import ORGANIZATION_KEY

pytestmark = pytest.mark.interop

HERE = Path(__file__).parent


@pytest.fixture
def issuer():
    with subprocess.Popen(["node", HERE / "issuer.mjs"], stdout=subprocess.PIPE, text=True) as node:
        try:
            yield next(line.split()[1] for line in node.stdout if line.startswith("Issuer "))
        finally:
            node.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def sign_in_and_call(era, url, user):
    done = await anyio.run_process(["node", HERE / "sign_in.mjs", era, url, user], check=False)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


async def test_one_person_may_write_and_another_may_not_before_and_after_a_refresh(
    issuer, loopback, era
):
    port = free_port()
    flags = [
        *("--oauth-issuer", issuer, "--public-url", f"http://127.0.0.1:{port}"),
        *("--oauth-scope", "hookdeck", "--allow-write", "--write-claim", "groups=oncall"),
        *("--project", "production"),
    ]
    async with http_server(*flags, port=port, HOOKDECK_API_KEY=ORGANIZATION_KEY) as server:
        responder = await sign_in_and_call(era, server.url, "responder")
        observer = await sign_in_and_call(era, server.url, "observer")
        log = server.log

    for person in (responder, observer):
        assert person["revision"] == ("2026-07-28" if era == "auto" else "2025-11-25")
        assert (person["signIns"], person["read"], person["refreshed"]) == (1, True, True)
        assert not any(token in log for token in person["tokens"])
    assert responder["refusals"] == []
    assert ["lacks the claim groups=oncall" in text for text in observer["refusals"]] == [True] * 2

    audit = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert [(line["caller"], line["caller_name"], line["outcome"]) for line in audit] == [
        *[("responder", "responder@example.test", "ok")] * 2,
        *[("observer", "observer@example.test", "refused")] * 2,
    ]
    requests = loopback.sandbox.requests
    assert [r.path for r in requests if r.method == "POST"] == ["/events/evt_0001/retry"] * 2
    assert {r.headers["authorization"] for r in requests} == {f"Bearer {ORGANIZATION_KEY}"}
