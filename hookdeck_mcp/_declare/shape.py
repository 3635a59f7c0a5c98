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
    parameters = list(inspect.signature(function).parameters.values())
    handle = hints.get(parameters[0].name, Any) if parameters else None
    if getattr(handle, "__name__", None) not in ("Api", "Call", "Any"):
        raise PluginError("make api: Api its first parameter")
    shapes: dict[str, Shape] = {}
    for parameter in parameters[1:]:
        name, hint = parameter.name, hints.get(parameter.name)
        if hint is None:
            raise PluginError(f"give the argument {name} a type annotation")
        if isinstance(parameter.default, FieldInfo | Arg):
            raise PluginError(f"move the default of {name} into Annotated[...], with its type")
        try:
            if get_origin(hint) is Unpack:
                shapes |= shape_of(get_args(hint)[0]).fields or {}
            elif parameter.default is parameter.empty:
                shapes[name] = replace(shape_of(hint), required=True)
            else:
                shapes[name] = replace(shape_of(hint), default=parameter.default)
        except PluginError as error:
            raise PluginError(f"{error} (in the argument {name})") from None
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
        if len({type(part) for part in parts}) > 1 or type(parts[0]) not in _JSON_TYPES:
            raise PluginError(f"give the values of {hint} one JSON type")
        return Shape(_JSON_TYPES[type(parts[0])], choices=parts)
    if is_typeddict(hint):
        return _object(hint)
    if origin is Any:
        return Shape("any")
    if origin not in _JSON_TYPES:
        raise PluginError(
            f"{hint} has no JSON type; use str, int, float, bool, Time, a Literal, list, dict or "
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
