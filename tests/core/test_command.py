import json
import os
import pty
import shlex
import subprocess
import sys
import tomllib

import pytest

from hookdeck_mcp._cli.main import main
from hookdeck_mcp._declare import discovery
from tests.support.process import COMMAND, over_stdio


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command in this process, and returns its exit code, stdout and stderr."""
    monkeypatch.setattr("hookdeck_mcp._cli.main._log_to_stderr", lambda: None)

    def run(line):
        with pytest.raises(SystemExit) as exit:
            main(shlex.split(line))
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version_do_not_import_the_framework(flag):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hookdeck_mcp", flag],
        capture_output=True,
        text=True,
        check=True,
    )

    assert "hookdeck-mcp" in done.stdout
    assert "argparse" in done.stderr
    assert "fastmcp" not in done.stderr


@pytest.mark.parametrize(
    ("variable", "flags", "writes"),
    [
        (None, "", False),
        (None, "--allow-write", True),
        *((word, "", True) for word in ("1", "true", " TRUE ", "yes")),
        *((word, "", False) for word in ("0", "false", "", "${ALLOW}", "ture", "2")),
        ("false", "--allow-write", True),
        ("true", "--read-only --allow-write", False),
    ],
)
def test_writes_are_on_only_when_that_is_clear(run, monkeypatch, caplog, variable, flags, writes):
    if variable is not None:
        monkeypatch.setenv("HOOKDECK_MCP_ALLOW_WRITE", variable)

    _, out, _ = run(f"tools {flags}")

    assert ("delete!" in out) == writes
    assert ("neither true nor false" in caplog.text) == (variable in ("${ALLOW}", "ture", "2"))


def test_tools_is_plain_in_a_pipe_and_styled_on_a_terminal(run):
    _, piped, _ = run("outpost tools")
    ours, theirs = pty.openpty()
    variables = {name: v for name, v in os.environ.items() if name != "NO_COLOR"}
    subprocess.run([COMMAND, "tools"], stdout=theirs, env=variables | {"TERM": "xterm"}, check=True)

    assert "outpost_tenants            list, get\n" in piped
    assert "gateway" not in piped
    assert "\x1b" not in piped
    assert b"\x1b[1m" in os.read(ours, 4096)


def test_call_prints_the_result_or_exits_with_1(run):
    code, out, _ = run("call gateway_events action=list status=failed limit=2 --demo")
    refused = run("call gateway_events action=retry id=evt_0001 --demo")

    assert (code, len(json.loads(out)["data"]["models"])) == (0, 2)
    assert refused[:2] == (1, "")
    assert "--allow-write" in refused[2]


@pytest.mark.parametrize(
    ("line", "variables", "words"),
    [
        ("gatewya", {}, "Did you mean gateway?"),
        ("call", {}, "needs a tool"),
        ("call gateway_events list", {}, "is not key=value"),
        ("config emacs", {}, "claude-code"),
        ("tools --timeout soon", {}, "--timeout is 'soon'"),
        ("tools", {"HOOKDECK_MCP_TIMEOUT": "${TIMEOUT}"}, "HOOKDECK_MCP_TIMEOUT is"),
        ("tools", {"HOOKDECK_MCP_MAX_RESULT_BYTES": "10"}, "HOOKDECK_MCP_MAX_RESULT_BYTES is"),
        ("tools", {"HOOKDECK_MCP_DENY": "*.delete, nothing"}, "'nothing'"),
        ("--port 80", {}, "need --http"),
    ],
)
def test_a_wrong_set_up_exits_with_2_and_names_the_cause(run, monkeypatch, line, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    code, out, err = run(line)

    assert (code, out) == (2, "")
    assert words in err


def test_without_plugins_it_says_how_to_install_one(run, monkeypatch):
    monkeypatch.setattr(discovery, "entry_points", lambda group: [])

    assert 'pip install ".[all]"' in run("")[2]


def test_doctor_says_what_works_and_what_does_not(run, loopback, monkeypatch):
    monkeypatch.setenv("HOOKDECK_API_KEY", "sandbox_project_key_tm_outpost")
    code, out, _ = run("doctor")
    assert code == 0
    for words in ("from HOOKDECK_API_KEY", "outbound (tm_outpost)", "read-only", "API answers"):
        assert words in out

    monkeypatch.setenv("HOOKDECK_API_KEY", "revoked_key")
    code, out, _ = run("doctor")
    assert (code, "HTTP 401" in out, "revoked_key" in out) == (1, True, False)


def test_doctor_asks_no_hookdeck_account_of_a_self_hosted_outpost(run, loopback, monkeypatch):
    monkeypatch.delenv("HOOKDECK_API_KEY", raising=False)
    assert run("doctor")[0] == 1

    monkeypatch.setenv("HOOKDECK_OUTPOST_URL", f"{loopback.url}/outpost")
    monkeypatch.setenv("HOOKDECK_OUTPOST_API_KEY", "sandbox_admin_key")
    assert run("doctor")[0] == 0


def test_config_names_the_variables_of_this_set_up_without_their_values(run, monkeypatch):
    monkeypatch.setenv("HOOKDECK_OUTPOST_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("HOOKDECK_OUTPOST_API_KEY", "the-admin-key")

    _, out, err = run("outpost config claude-code")

    assert "HOOKDECK_OUTPOST_API_KEY, HOOKDECK_OUTPOST_URL to it, each as --env" in err
    assert "HOOKDECK_API_KEY" not in err
    assert "the-admin-key" not in out + err


def test_login_saves_a_profile_that_wins_over_the_variable_when_named(run, loopback, monkeypatch):
    loopback.sandbox.platform.login_claimed = True

    code, out, _ = run("login --profile work")
    monkeypatch.setenv("HOOKDECK_API_KEY", "sandbox_project_key_tm_stage")

    assert (code, f"{loopback.url}/signin" in out) == (0, True)
    assert "tm_prod" in run("call gateway_sources action=list -p work")[1]
    assert "tm_stage" in run("call gateway_sources action=list")[1]


@pytest.mark.parametrize("client", ["claude-code", "claude-desktop", "cursor", "vscode", "codex"])
def test_config_prints_a_command_that_starts_the_server(run, client):
    _, out, _ = run(f"gateway config {client} --demo --deny *.delete --allow-write")

    if client == "claude-code":
        command = shlex.split(out.partition(" -- ")[2])
    else:
        parse, key = (
            (tomllib.loads, "mcp_servers") if client == "codex" else (json.loads, "mcpServers")
        )
        server = parse(out)["servers" if client == "vscode" else key]["hookdeck"]
        command = [server["command"], *server["args"]]
    assert command == [COMMAND, "gateway", "--demo", "--allow-write", "--deny", "*.delete"]


async def test_the_demo_needs_no_account_and_no_network():
    async with over_stdio("outpost", "--demo") as agent:
        result = await agent.result("outpost_investigate", "overview")

    assert result["data"]["status"] == "problems"
