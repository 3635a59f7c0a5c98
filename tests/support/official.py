"""Hookdeck's own CLI from npm, kept to one URL."""

import os
import platform

from tests.support.references import ROOT

NODE_MODULES = ROOT / "tests/interop/node_modules"


def official_cli(url, *arguments):
    """The command and the variables to run it with. This is the binary, not its Node launcher."""
    machine = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    binary = NODE_MODULES / f"hookdeck-cli/binaries/{platform.system().lower()}-{machine}/hookdeck"
    hosts = [f"--{name}-base={url}" for name in ("api", "dashboard", "console", "ws")]
    variables = {"HOOKDECK_CLI_TELEMETRY_DISABLED": "1", "HTTPS_PROXY": url, "HTTP_PROXY": url}
    kept = {name: os.environ[name] for name in ("HOME", "PATH")}
    return [str(binary), *arguments, *hosts], kept | variables
