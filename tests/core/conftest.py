import shlex

import pytest

from hookdeck_mcp._cli.main import main


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command in this process, and returns its exit code, stdout and stderr."""
    monkeypatch.setattr("hookdeck_mcp._cli.main._log_to_stderr", lambda: None)

    def run(line):
        with pytest.raises(SystemExit) as exit:
            main(shlex.split(line))
        return exit.value.code, *capsys.readouterr()

    return run
