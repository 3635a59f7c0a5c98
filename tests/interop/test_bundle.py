"""The .mcpb, as a desktop client unpacks and starts it."""

import io
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from hookdeck_mcp.testing import Agent
from tests.support.official import NODE_MODULES
from tests.support.references import ROOT

pytestmark = pytest.mark.interop

MCPB = NODE_MODULES / ".bin/mcpb"
UV = str(Path(sys.executable).with_name("uv"))
# The client's own code turns the manifest and the user's settings into a command.
COMMAND_FOR = """
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
const given = { systemDirs: {}, pathSeparator: "/", ...JSON.parse(process.argv[1]) };
console.log(JSON.stringify(await getMcpConfigForManifest(given)));
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return Path(run(sys.executable, ROOT / "scripts/bundle.py", tmp_path_factory.mktemp("dist")))


@pytest.fixture(scope="module")
def unpacked(bundle):
    folder = bundle.with_name("unpacked")
    run(MCPB, "unpack", bundle, folder)
    # Here, where the machine's own package settings still apply.
    run(UV, "sync", "--directory", folder, "--python", sys.executable)
    return folder


@asynccontextmanager
async def started(folder, **settings):
    manifest = json.loads((folder / "manifest.json").read_text())
    given = {"manifest": manifest, "extensionPath": str(folder), "userConfig": settings}
    script = ("--input-type=module", "-e", COMMAND_FOR, json.dumps(given))
    config = json.loads(run("node", *script, cwd=NODE_MODULES.parent))
    assert config["command"] == "uv"
    variables = os.environ | config["env"] | {"UV_NO_SYNC": "1", "UV_OFFLINE": "1"}
    async with Client(StdioTransport(UV, config["args"], variables, keep_alive=False)) as client:
        yield Agent(client)


def files_in(archive):
    with zipfile.ZipFile(archive) as opened:
        for name in opened.namelist():
            content = opened.read(name)
            yield from files_in(io.BytesIO(content)) if name.endswith(".whl") else [(name, content)]


def test_the_official_validator_accepts_it(unpacked):
    assert "validation passes" in run(MCPB, "validate", unpacked / "manifest.json")


def test_no_file_holds_a_path_of_the_machine_that_built_it(bundle):
    files = dict(files_in(bundle))
    paths = (str(ROOT).encode(), b"file://", b"/tmp/")

    assert "hookdeck_mcp_gateway/__init__.py" in files
    assert [name for name, content in files.items() if any(p in content for p in paths)] == []


def test_our_names_come_from_the_bundle_and_not_from_a_registry(unpacked):
    packages = tomllib.loads((unpacked / "uv.lock").read_text())["package"]
    ours = {p["name"]: list(p["source"]) for p in packages if p["name"].startswith("hookdeck")}

    assert ours == {
        "hookdeck-mcp": ["path"],
        "hookdeck-mcp-gateway": ["path"],
        "hookdeck-mcp-outpost": ["path"],
        "hookdeck-mcp-bundle": ["virtual"],
    }


@pytest.mark.parametrize("unset", [{}, {"api_key": "", "project": "", "outpost_url": ""}])
async def test_with_no_settings_it_is_read_only_and_uses_the_login(unpacked, loopback, home, unset):
    (home / ".config/hookdeck").mkdir(parents=True)
    profile = '[default]\napi_key = "sandbox_user_key"\nproject_id = "tm_prod"\n'
    (home / ".config/hookdeck/config.toml").write_text(profile)

    async with started(unpacked, **unset) as agent:
        source = await agent.data("gateway_sources", "get", id="shopify")
        refusal = await agent.error("gateway_events", "retry", id="evt_0001")
        tenants = await agent.data("outpost_tenants", "list", project="outbound")

    assert source["id"] == "src_shopify"
    assert "read-only" in refusal
    assert tenants["models"]


async def test_the_key_and_the_switch_for_writes_take_effect(unpacked, loopback):
    async with started(unpacked, api_key="sandbox_project_key_tm_stage", allow_write=True) as agent:
        made = await agent.result("gateway_sources", "create", name="shop")

    assert made["meta"]["active_project_id"] == "tm_stage"
