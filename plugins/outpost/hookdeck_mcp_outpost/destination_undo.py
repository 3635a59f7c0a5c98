"""The arguments of the update that takes a destination's PATCH back."""

from collections import defaultdict
from dataclasses import dataclass, field

from hookdeck_mcp import Irreversible, Json
from hookdeck_mcp_outpost.destination_fields import TypeFields, custom_headers
from hookdeck_mcp_outpost.destination_patch import MERGED

_CREDENTIAL_LOST = Irreversible(
    "A credential was replaced or removed, and an undo holds no secret."
)
_HEADER_LOST = Irreversible(
    "A custom header was replaced or removed, and its value may be a secret."
)
_NOT_WRITABLE = Irreversible(
    "A removed config key was empty or unknown, so an update cannot set it."
)


@dataclass
class _Inverse:
    values: dict[str, Json] = field(default_factory=lambda: defaultdict(dict))
    clear: list[str] = field(default_factory=list)


def inverse_of(stored: Json, patch: Json, known: TypeFields | None) -> Json | Irreversible:
    """`known` is needed only if the patch has a `config`."""
    inverse = _Inverse()
    for name in MERGED:
        for key, new in (patch.get(name) or {}).items():
            old = (stored.get(name) or {}).get(key)
            if old != new and (obstacle := _restore_key(inverse, stored, name, key, new, known)):
                return obstacle

    arguments: Json = dict(inverse.values)
    if "filter" in patch and stored.get("filter"):
        arguments["filter"] = stored["filter"]
    elif patch.get("filter"):
        inverse.clear.append("filter")
    if inverse.clear:
        arguments["clear"] = list(dict.fromkeys(inverse.clear))
    # An update must name something, also when this one changes nothing.
    if "topics" in patch or not arguments:
        topics = stored["topics"]
        arguments["topics"] = [topics] if isinstance(topics, str) else topics
    return arguments


def _restore_key(
    inverse: _Inverse, stored: Json, name: str, key: str, new: str | None, known: TypeFields | None
) -> Irreversible | None:
    old = (stored.get(name) or {}).get(key)
    if (name, key) == ("config", "custom_headers"):
        return _restore_headers(inverse, custom_headers(stored["config"]), new)
    if name == "credentials":
        return _restore_credential(inverse, stored.get(name) or {}, key)
    if old is None or (name == "config" and not old and new):
        # Outpost reads an empty config value as one that is not set.
        inverse.clear.append(f"{name}.{key}")
    elif name == "config" and not (old and known and known.has("config", key)):
        return _NOT_WRITABLE
    else:
        inverse.values[name][key] = old
    return None


def _restore_credential(inverse: _Inverse, stored: Json, key: str) -> Irreversible | None:
    if stored.get(key) or key == "rotate_secret":
        return _CREDENTIAL_LOST
    inverse.clear.append(f"credentials.{key}")
    if key == "previous_secret" and not stored.get("previous_secret_invalid_at"):
        inverse.clear.append("credentials.previous_secret_invalid_at")  # The API adds one.
    return None


def _restore_headers(inverse: _Inverse, old: Json, new_text: str | None) -> Irreversible | None:
    new = custom_headers({"custom_headers": new_text})
    if any(new.get(name) != value for name, value in old.items()):
        return _HEADER_LOST
    inverse.clear += [f"config.custom_headers.{name}" for name in new if name not in old]
    return None
