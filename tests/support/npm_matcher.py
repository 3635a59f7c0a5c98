"""The verdicts of the npm package simple-json-match, which Hookdeck wrote for Gateway's filters."""

import json
import subprocess

from tests.support.references import ROOT


def npm_verdicts(pairs):
    """Whether each (value, filter) pair passes."""
    command = ["node", ROOT / "tests/interop/match.mjs"]
    done = subprocess.run(command, input=json.dumps(pairs), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
