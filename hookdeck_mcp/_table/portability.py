"""What a tool must look like for every major MCP client to accept it."""

from collections.abc import Iterator

from hookdeck_mcp import _json
from hookdeck_mcp._json import Json

MAX_SCHEMA_BYTES = 5000  # Codex drops the descriptions of a larger one.
MAX_DESCRIPTION = 2048  # Claude Code cuts here.
MAX_NAME = 45  # Cursor allows 60 with the server's name, and --split-tools adds a suffix.

_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_KEYWORDS = {"type", "description", "enum", "items", "properties", "required", "minimum", "maximum"}


def portability_problems(name: str, description: str, schema: Json) -> list[str]:
    problems = list(_schema_problems(schema, "the schema"))
    if len(name) > MAX_NAME:
        problems.append(f"shorten the name to {MAX_NAME} characters")
    if len(description) >= MAX_DESCRIPTION:
        problems.append(f"shorten the description to under {MAX_DESCRIPTION} characters")
    if _json.size(schema) >= MAX_SCHEMA_BYTES:
        problems.append(f"keep it under {MAX_SCHEMA_BYTES} bytes, as with Arg(rare=True)")
    return problems


def _schema_problems(schema: Json, where: str) -> Iterator[str]:
    if schema.get("type") not in _TYPES:
        yield f"give {where} one JSON type"
    if unsupported := schema.keys() - _KEYWORDS:
        yield f"remove {', '.join(sorted(unsupported))} from {where}"
    if schema.get("type") == "array":
        yield from _schema_problems(schema.get("items", {}), f"the items of {where}")
    for name, child in schema.get("properties", {}).items():
        yield from _schema_problems(child, name)
