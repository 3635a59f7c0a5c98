"""What `--demo` puts in the place of the user's account and variables."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic_settings import BaseSettings

from hookdeck_mcp._account.credentials import Base, Credential
from hookdeck_mcp._declare.plugin import Plugin
from hookdeck_mcp._json import Json
from hookdeck_mcp.sandbox._sandbox import Sandbox


def start_demo(plugins: Sequence[Plugin]) -> tuple[Sandbox, Credential, dict[str, Any]]:
    """A sandbox, a login to it, and the settings of each plugin that it imitates."""
    sandbox = Sandbox(plugins)
    credential = Credential(
        key=sandbox.platform.USER_KEY,
        source="the demo",
        base=Base(sandbox.url, "the demo"),
        from_login=True,
        project_id=next(iter(sandbox.platform.projects), ""),
    )
    settings = {}
    for plugin in plugins:
        if imitation := sandbox.imitations.get(plugin.name):
            values = imitation.settings(sandbox.url + imitation.mount)
            settings[plugin.name] = plugin.settings and _settings_from(values, plugin.settings)
    return sandbox, credential, settings


def _settings_from(values: Json, settings: type[BaseSettings]) -> BaseSettings:
    """Field by field, because validating the whole model would read the user's variables."""
    converted = dict(values)
    for name, field in settings.model_fields.items():
        if name in values:
            converted[name] = TypeAdapter(field.rebuild_annotation()).validate_python(values[name])
    return settings.model_construct(**converted)
