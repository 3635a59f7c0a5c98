"""The official CLI's config.toml, as people really keep it, and signing in."""

import stat
import tomllib

import httpx
import pytest

from hookdeck_mcp._account import login
from tests.support.world import until

CLEAN = "profile = 'default'\n\n[default]\napi_key = 'sandbox_user_key'\nproject_id = 'tm_stage'\n"


@pytest.fixture
def file(home):
    path = home / ".config/hookdeck/config.toml"
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def start(world, monkeypatch):
    monkeypatch.setattr(login, "POLL_SECONDS", 0.01)
    return lambda **options: world.agent(**{"api_key": None, "project": None} | options)


async def project_of(agent):
    return (await agent.result("gateway_sources", "list"))["meta"]["active_project_id"]


async def finish_login(world, agent):
    world.sandbox.platform.login_claimed = True

    async def signed_in():
        return (await agent.data("hookdeck_login"))["status"] == "signed_in"

    await until(signed_in)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "# mine\n" + CLEAN.replace("\n", "  # note\n").rstrip(),
        CLEAN.replace("[default]", "[Default]").replace("api_key", "API_KEY"),
        CLEAN.replace("'sandbox_user_key'", "' sandbox_user_key '"),
        CLEAN.replace("project_id", "workspace_id"),
        CLEAN.replace("project_id", "team_id"),
        "api_key = 'sandbox_user_key'\nworkspace_id = 'tm_stage'\n",
        CLEAN.replace("default", "work") + "[default]\napi_key = 'other'\n",
    ],
    ids=repr,
)
async def test_every_spelling_gives_the_same_account(world, start, file, text):
    file.write_bytes(text.encode())

    assert await project_of(await start()) == "tm_stage"
    assert world.sent[0].headers["authorization"] == "Basic c2FuZGJveF91c2VyX2tleTo="
    assert world.sent[0].headers["x-team-id"] == "tm_stage"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("'sandbox_user_key'", "sandbox_user_key").encode(), "not valid TOML"),
        (CLEAN.replace("= ", "=\N{NO-BREAK SPACE}").encode(), "no-break space (U+00A0)"),
        (CLEAN.replace("'", "\N{LEFT SINGLE QUOTATION MARK}").encode(), "quotation mark"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("'sandbox_user_key'", "12").encode(), "must be text"),
        (CLEAN.replace("sandbox_user_key", "${KEY}").encode(), "unexpanded"),
        (CLEAN.replace("profile = 'default'", "profile = 'work'").encode(), "no profile 'work'"),
        (b"#" * 2_000_000, "limit of 1 MB"),
        (b"", "Not signed in"),
    ],
    ids=lambda value: repr(value)[-30:],
)
async def test_a_file_that_cannot_be_used_is_named_with_the_cause(
    world, start, file, content, words
):
    file.write_bytes(content)

    message = await (await start()).error("gateway_sources", "list")

    assert words in message
    assert str(file) in message
    assert "sandbox_user_key" not in message
    assert not world.sandbox.requests


async def test_files_are_searched_in_the_official_order(start, file, home, monkeypatch):
    def write(path, project):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(CLEAN.replace("tm_stage", project))

    write(file, "tm_stage")
    assert await project_of(await start()) == "tm_stage"
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
    write(home / "xdg/hookdeck/config.toml", "tm_console")
    assert await project_of(await start()) == "tm_console"
    write(home / "work/.hookdeck/config.toml", "tm_prod")
    assert await project_of(await start()) == "tm_prod"
    assert await project_of(await start(config_file=str(file))) == "tm_stage"


async def test_a_variable_s_key_is_never_paired_with_the_file_s_project(world, start, file):
    file.write_text(CLEAN)

    assert await project_of(await start(api_key="sandbox_project_key_tm_prod")) == "tm_prod"
    for key in ("${HOOKDECK_API_KEY}", "", '"quoted"'):
        world.forget_requests()
        assert "HOOKDECK_API_KEY" in await (await start(api_key=key)).error(
            "gateway_sources", "list"
        )
        assert not world.sandbox.requests


@pytest.mark.parametrize(
    ("place", "options", "host"),
    [
        (".config/hookdeck", {}, "stored.invalid"),
        (".config/hookdeck", {"api_base": "http://variable.invalid"}, "variable.invalid"),
        (".config/hookdeck", {"api_key": "sandbox_project_key_tm_prod"}, "api.hookdeck.com"),
        ("work/.hookdeck", {}, "api.hookdeck.com"),
    ],
)
async def test_a_file_sets_the_host_only_for_its_own_key(world, start, home, place, options, host):
    (home / place).mkdir(parents=True)
    (home / place / "config.toml").write_text("api_base = 'http://stored.invalid'\n" + CLEAN)

    # Whatever the host, the request goes to the sandbox in this process.
    await project_of(await start(**{"api_base": None} | options))

    assert {request.headers["host"] for request in world.sandbox.requests} == {host}


async def test_a_stored_type_guards_the_product_when_projects_cannot_be_listed(world, start, file):
    file.write_text(CLEAN.replace("tm_stage", "tm_outpost") + "team_mode = 'Outpost'\n")
    world.answer("GET /projects", 403)

    assert "needs a Gateway project" in await (await start()).error("gateway_sources", "list")


async def test_a_rejected_login_key_suggests_an_api_key(start, file):
    file.write_text(CLEAN.replace("sandbox_user_key", "expired_key"))

    message = await (await start()).error("gateway_sources", "list")

    assert f"The key from {file}" in message
    assert "set HOOKDECK_API_KEY instead" in message
    assert "expired_key" not in message


async def test_switching_projects_leaves_the_file_alone(start, file):
    file.write_text(CLEAN)

    await (await start()).data("hookdeck_projects", "use", project_id="[Demo] production")

    assert file.read_text() == CLEAN


async def test_signing_in_returns_at_once_and_finishes_in_the_background(
    world, start, home, caplog
):
    caplog.set_level("DEBUG")
    agent = await start()
    before = await agent.tools()

    waiting = await agent.data("hookdeck_login")
    assert await agent.data("hookdeck_login") == waiting
    await finish_login(world, agent)

    saved = home / ".config/hookdeck/config.toml"
    assert waiting == {"status": "waiting", "browser_url": f"{world.sandbox.url}/signin"}
    assert await project_of(agent) == "tm_prod"
    assert await agent.tools() == before
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert tomllib.loads(saved.read_text()) == {
        "profile": "default",
        "default": {
            "api_key": "sandbox_user_key",
            "project_id": "tm_prod",
            "project_mode": "inbound",
            "project_type": "Gateway",
            "guest_url": "",
        },
    }
    assert "sandbox_user_key" not in caplog.text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_signing_in_again_keeps_the_old_key_until_then_and_all_else_after(
    world, start, file, newline
):
    old = (
        "# Mine\ncolor = 'off'\n\n[Default]\nAPI_KEY = 'sandbox_ci_key_tm_stage' # old\n"
        "extra = 1\n\n[other]\napi_key = 'another'\n"
    ).replace("\n", newline)
    file.write_bytes(old.encode())
    agent = await start()

    await agent.data("hookdeck_login", reauth=True)
    assert await project_of(agent) == "tm_stage"
    assert file.read_bytes() == old.encode()
    await finish_login(world, agent)

    saved = file.read_bytes().decode()
    kept = old.replace("sandbox_ci_key_tm_stage", "sandbox_user_key").split(newline)
    assert set(kept) <= set(saved.split(newline))
    assert await project_of(agent) == await project_of(await start()) == "tm_prod"


async def test_a_sign_in_that_fails_says_so_once(world, start, file):
    world.answer("GET /cli-auth/poll", httpx.Response(404))
    agent = await start()

    async def failure():
        text, failed = await agent.send("hookdeck_login")
        return failed and text

    assert "The sign-in failed" in await until(failure)
    assert (await agent.data("hookdeck_login"))["status"] == "waiting"
    assert not file.exists()
