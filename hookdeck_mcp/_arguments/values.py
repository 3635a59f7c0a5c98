"""Fits what models and clients really send to a shape, wherever it has one meaning.

No message here repeats a value, because any of them may be a secret.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError

from hookdeck_mcp import _json
from hookdeck_mcp._arguments.lookups import Reference
from hookdeck_mcp._declare.shape import Shape
from hookdeck_mcp._errors import RefusalError, did_you_mean, quoted
from hookdeck_mcp._json import Json

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 64

_OBJECT = Shape("object")
_SCALARS: Mapping[str, type] = {"string": str, "integer": int, "number": float, "boolean": bool}


def check_limits(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level or len(level) > MAX_BYTES:
            break
    else:
        raise RefusalError(f"The arguments are nested deeper than the limit of {MAX_DEPTH} levels.")
    if level or _json.size(value) > MAX_BYTES:
        raise RefusalError("The arguments are larger than the limit of 1 MB. Send less at once.")


def check_fields(
    fields: Mapping[str, Shape],
    sent: Json,
    path: str = "",
    takers: Callable[[str], Sequence[str]] = lambda name: (),
) -> Json:
    """Check an object with fixed keys. `takers` names the other actions that take a key."""
    checked: Json = {}
    for key, raw in _flattened(fields, sent, path):
        name = key if key in fields else _alias_of(key, fields)
        if name is None:
            if _is_blank(raw) or raw in (0, "null", "0", "false", "[]", "{}"):
                continue
            raise RefusalError(_unknown(key, fields, path, takers(key)))
        value = check_value(fields[name], raw, path + name)
        if value is not None and checked.setdefault(name, value) != value:
            raise RefusalError(f"{path}{name} is given twice, also as {key}. Give it once.")
    for name, shape in fields.items():
        if name not in checked and shape.default is not None:
            checked[name] = check_value(shape, shape.default, name) or shape.default
    if missing := [path + n for n, shape in fields.items() if shape.required and n not in checked]:
        raise RefusalError(f"{' and '.join(missing)} must be given, and not empty.")
    return checked


def check_value(shape: Shape, raw: Any, name: str) -> Any:
    """The value as the action gets it, or None for a filler."""
    if _is_blank(raw) or _is_filler(shape, raw):
        return None
    try:
        value = _convert(shape, raw, name)
        if _is_blank(value):
            return None
        if shape.constraints:
            value = _validator(shape).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ").replace("Input s", "s")
        raise RefusalError(f"{name} {reason}.") from None
    except ValueError as error:
        raise RefusalError(f"{name} {error}.") from None
    return Reference(value, shape.arg.lookup) if shape.arg.lookup else value


def _is_blank(value: Any) -> bool:
    return value is None or value in ([], {}) or (isinstance(value, str) and not value.strip())


def _is_filler(shape: Shape, raw: Any) -> bool:
    if raw == "null" and shape.kind not in ("string", "any"):
        return True
    return isinstance(raw, str | int) and any(str(raw).strip() == str(f) for f in shape.arg.fillers)


def _flattened(fields: Mapping[str, Shape], sent: Json, path: str) -> Iterator[tuple[str, Any]]:
    """Rare arguments are published inside `filters`, and work at either level."""
    has_rare = any(shape.arg.rare for shape in fields.values())
    for key, raw in sent.items():
        if key == "filters" and has_rare:
            yield from (check_value(_OBJECT, raw, path + key) or {}).items()
        else:
            yield key, raw


def _alias_of(key: str, fields: Mapping[str, Shape]) -> str | None:
    return next((name for name, shape in fields.items() if key in shape.arg.aliases), None)


def _unknown(key: str, fields: Mapping[str, Shape], path: str, takers: Sequence[str]) -> str:
    valid = ", ".join(f"filters.{n}" if s.arg.rare and not path else n for n, s in fields.items())
    if takers:
        problem = f"{key} does not apply to this action, only to {', '.join(takers)}."
    else:
        problem = f"{quoted(path + key)} is not accepted.{did_you_mean(key, fields)}"
    return f"{problem} Valid here: {valid or 'nothing'}."


def _convert(shape: Shape, raw: Any, name: str) -> Any:
    if shape.arg.parse:
        return shape.arg.parse(raw)
    if shape.kind == "any":
        return raw
    if shape.kind == "array":
        items = _as_list(raw)
        if shape.item is None:
            return items
        checked = (check_value(shape.item, item, f"{name}[{i}]") for i, item in enumerate(items))
        return [item for item in checked if item is not None]
    if shape.kind == "object":
        is_json = isinstance(raw, str) and raw.lstrip().startswith(("{", "["))
        return _as_object(shape, _decoded(raw) if is_json else raw, name)
    value = _as_scalar(shape.kind, raw[0] if isinstance(raw, list) and len(raw) == 1 else raw)
    return _as_choice(shape.choices, value) if shape.choices else value


def _decoded(text: str) -> Any:
    try:
        value = _json.loads(text)
    except ValueError as error:
        raise ValueError(f"is not valid JSON ({error})") from None
    check_limits(value)
    return value


def _as_list(raw: Any) -> list[Any]:
    if isinstance(raw, str) and raw.lstrip().startswith(("[", "{")):
        raw = _decoded(raw)
    elif isinstance(raw, str):
        if not raw.replace(",", "").strip():
            raise ValueError("holds only commas")
        raw = [part.strip() for part in raw.split(",")]
    return raw if isinstance(raw, list) else [raw]


def _as_object(shape: Shape, value: Any, name: str) -> Json | None:
    if _is_blank(value):
        return None
    if not isinstance(value, dict):
        raise ValueError(f"must be a JSON object. {shape.arg.doc}".rstrip(". "))
    if shape.fields is not None:
        return check_fields(shape.fields, value, f"{name}.")
    if shape.item is None or shape.item.kind == "any":
        return value
    # The keys are the user's own, so an empty value here was written on purpose.
    return {
        key: item if item in (None, "") else _entry(shape.item, item, f"{name}.{key[:80]}")
        for key, item in value.items()
    }


def _entry(shape: Shape, raw: Any, name: str) -> Any:
    if shape.kind == "string" and not shape.choices and isinstance(raw, bool | dict | list | str):
        return raw if isinstance(raw, str) else _json.dumps(raw)
    return check_value(shape, raw, name)


def _as_scalar(kind: str, raw: Any) -> Any:
    if isinstance(raw, dict | list) or (isinstance(raw, bool) and kind != "boolean"):
        raise ValueError(f"must be one {kind}")
    if isinstance(raw, float) and raw.is_integer() and kind != "number":
        if abs(raw) > 2**53:
            raise ValueError("has lost digits as a number; send it as a string")
        raw = int(raw)
    if kind == "string":
        return str(raw)
    return _adapter(kind).validate_python(raw.strip() if isinstance(raw, str) else raw)


def _as_choice(choices: Sequence[Any], value: Any) -> Any:
    word = str(value).strip().lower()
    for choice in choices:
        if str(choice).lower() == word:
            return choice
    if word == "null":
        return None
    raise ValueError(f"must be one of: {', '.join(map(str, choices))}")


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_SCALARS[kind], config={"allow_inf_nan": False})


@cache
def _validator(shape: Shape) -> TypeAdapter[Any]:
    constrained: Any = Annotated[(_SCALARS.get(shape.kind, Any), *shape.constraints)]
    return TypeAdapter(constrained)
