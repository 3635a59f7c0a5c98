"""Flags and variables, as the command gathers them."""

import pytest
from pydantic import SecretStr

from hookdeck_mcp._cli.gather import gather_options
from hookdeck_mcp._cli.parser import parse
from hookdeck_mcp._errors import SetupError
from hookdeck_mcp._options import Options
from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp.testing import connect
from hookdeck_mcp_gateway import plugin as gateway
from hookdeck_mcp_outpost import plugin as outpost

STATE_KEY = "0123456789abcdef" * 2


@pytest.fixture
def gather(monkeypatch):
    def gather(line="", **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return gather_options(parse(line.split()).flags)

    return gather


def test_a_flag_wins_over_its_variable_but_deny_patterns_add_up(gather):
    options = gather(
        "--timeout 5 --confirm all --deny a,b --deny c",
        HOOKDECK_MCP_TIMEOUT="soon",
        HOOKDECK_MCP_CONFIRM="destructive",
        HOOKDECK_MCP_DENY="d, e",
        HOOKDECK_PROJECT=" staging ",
    )

    assert (options.timeout, options.confirm, options.project) == (5, "all", "staging")
    assert options.deny == ("d", "e", "a", "b", "c")


def test_a_blank_variable_is_unset_unless_it_holds_a_secret(gather):
    options = gather(HOOKDECK_MCP_TIMEOUT=" ", HOOKDECK_MCP_CONFIRM="", HOOKDECK_API_KEY=" ")

    assert (options.timeout, options.confirm) == (30, None)
    assert options.api_key.get_secret_value() == ""


def test_only_declared_variables_are_read(gather):
    # Kubernetes sets the first for a service that is named hookdeck-mcp.
    options = gather(HOOKDECK_MCP_PORT="tcp://127.0.0.1:80", PORT="1", HOST="elsewhere", DEMO="1")

    assert (options.port, options.host, options.demo) == (8000, "127.0.0.1", False)


@pytest.mark.parametrize(
    ("line", "uses_the_key"), [("", True), ("-p work", False), ("--hookdeck-config a.toml", False)]
)
def test_a_login_named_by_a_flag_wins_over_the_api_key(gather, line, uses_the_key):
    options = gather(line, HOOKDECK_API_KEY="a_key", HOOKDECK_CONFIG_FILE="b.toml")

    assert (options.api_key is not None) == uses_the_key


def test_confirm_takes_one_of_two_words(gather):
    assert gather(HOOKDECK_MCP_CONFIRM="Destructive").confirm == "destructive"
    with pytest.raises(SetupError, match=r"HOOKDECK_MCP_CONFIRM is 'true'.*'destructive' or 'all'"):
        gather(HOOKDECK_MCP_CONFIRM="true")
    with pytest.raises(SetupError, match="--confirm is 'some'"):
        gather("--confirm some")


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("", "at least 32 bytes"),
        (STATE_KEY[1:], "at least 32 bytes"),
        ("${user_config.hookdeck_mcp_state_key}", "unexpanded"),
        (f" {STATE_KEY}", "must differ from HOOKDECK_MCP_TOKEN"),
    ],
)
def test_a_state_key_that_a_caller_could_know_is_refused_without_being_shown(gather, key, words):
    with pytest.raises(SetupError, match=f"HOOKDECK_MCP_STATE_KEY cannot be used.*{words}") as info:
        gather(HOOKDECK_MCP_STATE_KEY=key, HOOKDECK_MCP_TOKEN=STATE_KEY)

    assert "abcdef" not in str(info.value)


def test_printing_the_options_shows_no_secret(gather):
    options = gather(
        HOOKDECK_API_KEY="key_abcdef",
        HOOKDECK_MCP_TOKEN="token_abcdef",
        HOOKDECK_MCP_STATE_KEY=STATE_KEY,
    )

    assert options.state_key.get_secret_value() == STATE_KEY
    assert "abcdef" not in f"{options!r} {options.model_dump()} {options.model_dump_json()}"


async def test_a_plugin_s_tests_do_not_read_their_author_s_variables(monkeypatch):
    monkeypatch.setenv("HOOKDECK_MCP_ALLOW_WRITE", "true")
    monkeypatch.setenv("HOOKDECK_MCP_TIMEOUT", "soon")
    monkeypatch.setenv("ALLOW_WRITE", "true")

    async with connect(gateway) as agent:
        assert "--allow-write" in await agent.error("gateway_events", "retry", id="evt_0001")


def test_the_demo_s_settings_have_their_declared_types_and_none_of_the_user_s(monkeypatch):
    monkeypatch.setenv("HOOKDECK_OUTPOST_URL", "http://127.0.0.1:9")

    (product,) = Runtime(Options(demo=True), [outpost]).products

    assert isinstance(product.settings.publish_api_key, SecretStr)
    assert product.settings.url == ""
