"""What the claims of a verified token say about a person."""

from collections.abc import Mapping
from typing import Any

from hookdeck_mcp import _json

_NAME_CLAIMS = ("email", "preferred_username", "upn", "name")
_SPACE_SEPARATED_CLAIMS = ("scope", "scp")


def name_in(claims: Mapping[str, Any]) -> str | None:
    """What colleagues would know this person by."""
    for claim in _NAME_CLAIMS:
        name = claims.get(claim)
        if name and isinstance(name, str):
            return name[:200]
    return None


def has_claim(claims: Mapping[str, Any], wanted: str) -> bool:
    """For `groups=oncall`: whether the claim `groups` is `oncall`, or a list that holds it."""
    name, _, value = wanted.partition("=")
    return value.strip() in _values_of(claims, name.strip())


def _values_of(claims: Mapping[str, Any], name: str) -> list[str]:
    found = _look_up(claims, name)
    if found is None:
        return []
    if name in _SPACE_SEPARATED_CLAIMS and isinstance(found, str):
        return found.split()
    items = found if isinstance(found, list) else [found]
    return [item if isinstance(item, str) else _json.dumps(item) for item in items]


def _look_up(claims: Mapping[str, Any], name: str) -> Any:
    """A dot may be part of a name (`https://example.com/roles`) or a path (`realm.roles`)."""
    if name in claims:
        return claims[name]
    for key, nested in claims.items():
        if name.startswith(f"{key}.") and isinstance(nested, dict):
            return _look_up(nested, name.removeprefix(f"{key}."))
    return None
