"""An action whose options or names conflict fails when its plugin loads."""

import pytest

from hookdeck_mcp import Api, Change, PluginError, Tool


async def sound(api: Api):
    """Doc."""


async def planned(api: Api) -> Change:
    """Doc."""


async def takes_action(api: Api, action: str):
    """Doc."""


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (sound, {"write": False, "reveals": True}, "reveals a secret must be write=True"),
        (sound, {"write": False, "destructive": True}, "destructive action must be write=True"),
        (sound, {"write": True, "changes": False, "destructive": True}, "destructive action"),
        (sound, {"write": False, "dry_run": True}, "only an action that changes something"),
        (planned, {"write": False}, "only an action that changes something"),
        (takes_action, {"write": False}, "the core adds the argument action"),
    ],
)
def test_a_wrong_declaration_is_refused(function, options, words):
    tool = Tool("things", "Things.")

    with pytest.raises(PluginError, match=rf"^things\.{function.__name__}: .*{words}"):
        tool.action(**options)(function)

    assert tool.actions == {}


def test_an_action_is_not_replaced_by_another_of_its_name():
    tool = Tool("things", "Things.")
    tool.action(write=True)(sound)

    with pytest.raises(PluginError, match="already has this action"):
        tool.action(write=False)(sound)
