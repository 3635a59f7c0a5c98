"""Merging and clearing in nested settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from hookdeck_mcp import ActionError, Json


def merged(stored: Mapping[str, Any] | None, changes: Mapping[str, Any] | None) -> Json:
    """`stored` with `changes` laid over it. An empty value changes nothing."""
    result = {key: value for key, value in (stored or {}).items() if value is not None}
    for key, value in (changes or {}).items():
        if isinstance(value, dict):
            result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
        elif value not in (None, "", []):
            result[key] = value
    return result


def without(settings: Json, keys: Sequence[str], path: str) -> Json:
    """`settings` less the value at these nested keys. `path` is what the caller wrote."""
    key, *deeper = keys
    if ".".join(keys) in settings:  # A key of the user's own may hold dots.
        key, deeper = ".".join(keys), []
    if key not in settings or (deeper and not isinstance(settings[key], dict)):
        raise ActionError(
            f"Nothing was changed: {path} is not set. Set at that level: "
            f"{', '.join(settings) or 'nothing'}."
        )
    if deeper:
        return settings | {key: without(settings[key], deeper, path)}
    return {name: value for name, value in settings.items() if name != key}


def paths_under(field: str, clear: Sequence[str]) -> list[str]:
    return [path for path in clear if path.startswith(f"{field}.")]


def check_clear(clear: Sequence[str], *valid: str) -> None:
    """In `valid`, `config.KEY` stands for any path under `config`."""
    fields = tuple(f"{path.partition('.')[0]}." for path in valid if "." in path)
    for path in clear:
        if path not in valid and not path.startswith(fields):
            raise ActionError(f"clear takes only: {', '.join(valid)}.")


def described(description: str | None, clear: Sequence[str]) -> Json:
    """The description's part of an update."""
    if description is not None and "description" in clear:
        raise ActionError("description is both given and in clear. Choose one.")
    if description is None and "description" not in clear:
        return {}
    return {"description": description}


def require_change(body: Json) -> Json:
    if not body:
        raise ActionError(
            "There is nothing to change. Name a field to set. An empty value means not given, so "
            "to remove something, name it in clear."
        )
    return body
