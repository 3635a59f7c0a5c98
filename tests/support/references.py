"""Hookdeck's OpenAPI documents and the official server's recordings, which are not ours to ship."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_FOLDER = Path(os.environ.get("REFERENCE_DIR") or ROOT.parent / "shared").absolute()


def reference(name):
    if not (_FOLDER / name).exists():
        pytest.skip(f"{name} is not in {_FOLDER}. Set REFERENCE_DIR: see docs/development.md.")
    return (_FOLDER / name).read_text(encoding="utf-8")
