"""Builds the .mcpb for desktop clients, into dist/ or the folder that is given."""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

import tomlkit
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
SOURCES = ROOT / "deploy/bundle"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def copy_core(folder: Path) -> Path:
    """The core without its extras, which would put this folder's path into the wheel."""
    shutil.copytree(ROOT / "hookdeck_mcp", folder / "hookdeck_mcp")
    for name in ("README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    del settings["project"]["optional-dependencies"]
    del settings["tool"]["uv"]
    (folder / "pyproject.toml").write_text(tomlkit.dumps(settings))
    return folder


def build_wheels(scratch: Path) -> list[Path]:
    wheels = scratch / "wheels"
    for project in (copy_core(scratch / "core"), *ROOT.glob("plugins/*")):
        command = [find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", wheels, project]
        subprocess.run(command, check=True)
    return sorted(wheels.glob("*.whl"))


def environment_for(wheels: list[Path]) -> str:
    """A pyproject.toml that takes our names from these wheels, and the rest as we test them."""
    sources = {
        wheel.name.partition("-")[0].replace("_", "-"): {"path": f"wheels/{wheel.name}"}
        for wheel in wheels
    }
    project = {
        "name": "hookdeck-mcp-bundle",
        "version": PROJECT["version"],
        "requires-python": PROJECT["requires-python"],
        "dependencies": list(sources),
    }
    pins = (ROOT / "requirements-dev.txt").read_text().splitlines()
    uv = {"package": False, "sources": sources, "constraint-dependencies": pins}
    return tomlkit.dumps({"project": project, "tool": {"uv": uv}})


def build(folder: Path) -> Path:
    manifest = json.loads((SOURCES / "manifest.json").read_text())
    manifest["version"] = PROJECT["version"]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"hookdeck-mcp-{PROJECT['version']}.mcpb"
    with tempfile.TemporaryDirectory() as scratch:
        wheels = build_wheels(Path(scratch))
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as bundle:
            bundle.writestr("manifest.json", json.dumps(manifest, indent=2))
            bundle.writestr("pyproject.toml", environment_for(wheels))
            bundle.write(SOURCES / "server.py", "server.py")
            bundle.write(ROOT / "LICENSE", "LICENSE")
            for wheel in wheels:
                bundle.write(wheel, f"wheels/{wheel.name}")
    return path


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
