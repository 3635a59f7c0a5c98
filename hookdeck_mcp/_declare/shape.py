"""Reads a type annotation once, for the schema, the help and the argument check alike."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from pydantic.fields import FieldInfo

from hookdeck_mcp._declare.arg import Arg
from hookdeck_mcp._errors import PluginError

_JSON_TYPES: Mapping[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}


@dataclass(frozen=True, eq=False)
class Shape:
    """One argument, list item or object field."""

    kind: str
    """The JSON type that the action receives, or "any"."""
    arg: Arg = field(default_factory=Arg)
    choices: tuple[Any, ...] = ()
    item: "Shape | None" = None
    """Of a list, or of the values of an open object."""
    fields: "Mapping[str, Shape] | None" = None
    """Of an object with fixed keys."""
    constraints: tuple[Any, ...] = ()
    """Annotations that pydantic enforces."""
    required: bool = False
    default: Any = None

    @property
    def json_type(self) -> str:
        return self.arg.json_type or self.kind

    def described(self, arg: Arg) -> "Shape":
        return replace(self, arg=self.arg.extended_by(arg))


def parameters_of(function: Callable[..., Any]) -> dict[str, Shape]:
    """The arguments of an action: every parameter after the first, with `Unpack` spread."""
    hints = get_type_hints(function, include_extras=True)
    shapes: dict[str, Shape] = {}
    for parameter in list(inspect.signature(function).parameters.values())[1:]:
        hint = hints.get(parameter.name)
        if hint is None:
            raise PluginError(f"give the argument {parameter.name} a type annotation")
        if get_origin(hint) is Unpack:
            shapes |= shape_of(get_args(hint)[0]).fields or {}
        elif parameter.default is parameter.empty:
            shapes[parameter.name] = replace(shape_of(hint), required=True)
        elif parameter.default is None:
            shapes[parameter.name] = shape_of(hint)
        else:
            shapes[parameter.name] = replace(shape_of(hint), default=parameter.default)
    return shapes


def shape_of(hint: Any) -> Shape:
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return _annotated(parts[0], parts[1:])
    if origin in (Union, UnionType):
        types = [part for part in parts if part is not NoneType]
        if len(types) == 1:
            return shape_of(types[0])
        raise PluginError(f"{hint} has two JSON types, which clients reject; choose one")
    if origin is Literal:
        return Shape(_JSON_TYPES[type(parts[0])], choices=parts)
    if is_typeddict(hint):
        return _object(hint)
    if origin is Any:
        return Shape("any")
    if origin not in _JSON_TYPES:
        raise PluginError(
            f"{hint} has no JSON type; use str, int, float, bool, a Literal, list, dict or "
            "TypedDict, or annotate it with Arg(parse=..., json_type=...)"
        )
    return Shape(_JSON_TYPES[origin], item=shape_of(parts[-1]) if parts else None)


def _annotated(hint: Any, notes: tuple[Any, ...]) -> Shape:
    parsed = any(isinstance(note, Arg) and note.parse and note.json_type for note in notes)
    shape = Shape("any") if parsed else shape_of(hint)
    for note in notes:
        if isinstance(note, str | Arg):
            shape = shape.described(Arg(note) if isinstance(note, str) else note)
        elif isinstance(note, FieldInfo):
            shape = shape.described(Arg(note.description or ""))
            shape = replace(shape, constraints=(*shape.constraints, *note.metadata))
        else:
            shape = replace(shape, constraints=(*shape.constraints, note))
    return shape


@cache
def _object(typed_dict: Any) -> Shape:
    fields = {}
    for name, hint in get_type_hints(typed_dict, include_extras=True).items():
        wrapped = get_origin(hint) in (Required, NotRequired)
        shape = shape_of(get_args(hint)[0] if wrapped else hint)
        fields[name] = replace(shape, required=name in typed_dict.__required_keys__)
    return Shape("object", fields=fields)
