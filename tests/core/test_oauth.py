"""Signing in with OAuth, against the real command."""

import json
import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.issuer import AUDIENCE, PUBLIC_URL, Issuer
from tests.support.process import INITIALIZE, http_server, open_session, text_of, tool_call
from tests.support.world import ORGANIZATION_KEY

OPERATOR = {"HOOKDECK_API_KEY": ORGANIZATION_KEY, "HOOKDECK_PROJECT": "production"}
ONCALL_WRITES = ["--allow-write", "--write-claim", "groups=oncall"]
METADATA = "/.well-known/oauth-protected-resource/mcp"
RETRY = tool_call(1, "gateway_events", action="retry", id="evt_0001")


@pytest.fixture
def issuer():
    with Issuer() as issuer:
        yield issuer


@pytest.fixture
async def http():
    accept = {"Accept": "application/json, text/event-stream"}
    async with httpx.AsyncClient(headers=accept, verify=False, timeout=30) as client:
        yield client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def people_in(log):
    lines = [json.loads(line) for line in log.splitlines() if '"action": "retry"' in line]
    return [(line["caller"], line.get("caller_name"), line["outcome"]) for line in lines]


async def test_a_client_is_told_where_to_sign_in_and_only_a_good_token_gets_in(issuer, http):
    good = {
        "RSA": issuer.token(),
        "an elliptic curve": issuer.token("ES256"),
        "Ed25519": issuer.token("EdDSA"),
        "several audiences": issuer.token(aud=["another", AUDIENCE]),
    }
    claims = jwt.decode(issuer.token(), options={"verify_signature": False})
    bad = {
        "another issuer": issuer.token(iss=f"{issuer.url}/"),
        "no issuer": issuer.token(iss=None),
        "another audience": issuer.token(aud=PUBLIC_URL),
        "no audience": issuer.token(aud=None),
        "expired": issuer.token(exp=int(time.time()) - 1),
        "no expiry": issuer.token(exp=None),
        "not yet valid": issuer.token(nbf=int(time.time()) + 300),
        "no subject": issuer.token(sub=None),
        "an empty subject": issuer.token(sub=""),
        "another signer": issuer.token("ES256", ec.generate_private_key(ec.SECP256R1())),
        "a shared secret": issuer.token("HS256", "x" * 32),
        "no signature": jwt.encode(claims, None, "none"),
        "a Hookdeck key": ORGANIZATION_KEY,
        "a header that is a list": "W10.e30.e30",
        "a header with lists in it": "eyJhbGciOltdLCJraWQiOltdfQ.e30.e30",
    }
    async with http_server(*issuer.flags, "--oauth-scope", "groups", "--demo") as server:
        public = {"Host": "mcp.example.test", "Origin": PUBLIC_URL}
        first = await http.post(server.url, json=INITIALIZE, headers=public)
        metadata = (await http.get(server.url.replace("/mcp", METADATA))).json()
        assert not issuer.asked
        replies = {
            name: await http.post(server.url, json=INITIALIZE, headers=bearer(token))
            for name, token in (good | bad).items()
        }

        assert not any(token in server.log for token in (good | bad).values())
        assert "Traceback" not in server.log

    statuses = {name: reply.status_code for name, reply in replies.items()}
    assert statuses == dict.fromkeys(good, 200) | dict.fromkeys(bad, 401)
    for reply in (first, *(replies[name] for name in bad)):
        assert f'resource_metadata="{PUBLIC_URL}{METADATA}"' in reply.headers["www-authenticate"]
        assert f"from {issuer.url}, for the audience {AUDIENCE}" in reply.json()["error"]
    assert 'scope="groups"' in first.headers["www-authenticate"]
    assert metadata["authorization_servers"] == [issuer.url]
    assert (metadata["resource"], metadata["scopes_supported"]) == (AUDIENCE, ["groups"])


async def test_an_issuer_that_is_down_is_told_apart_from_a_bad_token(issuer, http):
    issuer.down = True
    async with http_server(*issuer.flags, "--demo") as server:
        reply = await http.post(server.url, json=INITIALIZE, headers=bearer(issuer.token()))
        garbage = await http.post(server.url, json=INITIALIZE, headers=bearer("garbage"))

        assert (reply.status_code, garbage.status_code) == (503, 401)
        assert "issuer" in reply.json()["error"]
        assert "retry-after" in reply.headers
        assert f"The keys of the issuer {issuer.url} cannot be read" in server.log
        assert "Traceback" not in server.log


async def test_a_claim_decides_who_may_write_on_a_stateless_server(issuer, loopback):
    def token(**claims):
        return issuer.token(aud="api://hookdeck", **claims)

    oncall = token(sub="user_1", email="oncall@example.test", groups=["staff", "oncall"])
    # A scope is whatever the client asked for, so it grants nothing by itself.
    other = token(sub="user_2", scope="oncall write")
    flags = [*issuer.flags, *ONCALL_WRITES, "--stateless", "--oauth-audience", "api://hookdeck"]
    async with http_server(*flags, **OPERATOR) as server:
        for era in ("auto", "legacy"):
            async with (
                server.agent(oncall, mode=era) as writer,
                server.agent(other, mode=era) as reader,
            ):
                loopback.sandbox.requests.clear()
                refusal = await reader.error("gateway_events", "retry", id="evt_0001")
                assert "sign-in lacks the claim groups=oncall" in refusal
                assert "claim groups=oncall" in (await reader.data("gateway_help"))["mode"]
                assert (await writer.data("gateway_help"))["mode"].startswith("read-write")
                assert not loopback.sandbox.requests

                for agent, offered in ((reader, False), (writer, True)):
                    schema = (await agent.tools())["gateway_events"].input_schema
                    assert ("retry" in schema["properties"]["action"]["enum"]) == offered
                await writer.data("gateway_events", "retry", id="evt_0001")
                assert "from its operator" in await writer.error("hookdeck_login")

        assert oncall not in server.log
        assert people_in(server.log) == 2 * [
            ("user_2", None, "refused"),
            ("user_1", "oncall@example.test", "ok"),
        ]
    for request in loopback.sandbox.requests:
        assert request.headers["authorization"] == f"Bearer {ORGANIZATION_KEY}"
        assert oncall not in str(list(request.headers.values()))


async def test_a_session_is_one_person_s_and_each_token_is_judged_anew(issuer, loopback, http):
    async with http_server(*issuer.flags, *ONCALL_WRITES, **OPERATOR) as server:
        session = await open_session(http, server.url, **bearer(issuer.token(groups=["oncall"])))

        async def retry(**claims):
            headers = session | bearer(issuer.token(**claims))
            return await http.post(server.url, json=RETRY, headers=headers)

        assert (await retry(sub="user_2", groups=["oncall"])).status_code == 404
        assert "lacks the claim" in text_of(await retry(groups=[]))
        assert not loopback.sandbox.requests
        assert '"data"' in text_of(await retry(groups=["oncall"], jti="refreshed"))
        assert people_in(server.log) == [("user_1", None, "refused"), ("user_1", None, "ok")]
