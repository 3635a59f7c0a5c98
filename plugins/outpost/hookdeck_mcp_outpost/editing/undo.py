"""The arguments of the update that takes a destination's PATCH back."""

from hookdeck_mcp import Irreversible, Json
from hookdeck_mcp.editing import Patch, inverse, merge
from hookdeck_mcp_outpost.editing.patch import MERGED
from hookdeck_mcp_outpost.editing.type_fields import TypeFields, custom_headers

_PREVIOUS_SECRET = "credentials.previous_secret"


def inverse_of(stored: Json, patch: Json, known: TypeFields | None) -> Json | Irreversible:
    """`known` is needed only if the patch has a `config`."""
    patched = stored | patch
    for name in MERGED:
        patched[name] = merge(stored.get(name), patch.get(name), null_removes=True, keep_empty=True)
    by_header = "custom_headers" in patch.get("config", {})
    before, after = _editable(stored, by_header), _editable(patched, by_header)
    undo = inverse(before, after, whole=["filter"])

    restored_config = undo.changes.get("config", {})
    if "credentials" in undo.changes or "rotate_secret" in after["credentials"]:
        return Irreversible("A credential was replaced or removed, and an undo holds no secret.")
    if "custom_headers" in restored_config:
        return Irreversible("A custom header was replaced or removed, and may be a secret.")
    if known and not all(known.has("config", key) for key in restored_config):
        return Irreversible("A removed config key is unknown to its type, so no update can set it.")

    has_expiry = "previous_secret_invalid_at" in after["credentials"]
    if _PREVIOUS_SECRET in undo.clear and not has_expiry:
        undo |= Patch(clear=[f"{_PREVIOUS_SECRET}_invalid_at"])  # The API adds one by itself.
    # An update must name something, also when this one changes nothing.
    return undo.arguments or {"topics": before["topics"]}


def _editable(destination: Json, by_header: bool) -> Json:
    """Its fields as an update names them. With `by_header`, each custom header is one."""
    fields: Json = {name: destination.get(name) or {} for name in MERGED}
    for name in ("config", "credentials"):
        # Outpost reads an empty value here as one that is not set.
        fields[name] = {key: value for key, value in fields[name].items() if value}
    if by_header:
        fields["config"]["custom_headers"] = custom_headers(fields["config"])
    topics = destination["topics"]
    fields["topics"] = [topics] if isinstance(topics, str) else topics
    fields["filter"] = destination.get("filter") or None
    return fields
