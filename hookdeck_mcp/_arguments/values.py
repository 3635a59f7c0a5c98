"""Fits what models and clients really send to a shape, at every depth.

No message here repeats a value, because any of them may be a secret.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hookdeck_mcp import _json
from hookdeck_mcp._arguments import convert, fillers
from hookdeck_mcp._arguments.limits import refuse_long_list
from hookdeck_mcp._arguments.lookups import ModelFields, Reference
from hookdeck_mcp._declare.arg import EmptyText, Link, Noted
from hookdeck_mcp._declare.shape import Shape
from hookdeck_mcp._errors import RefusalError, did_you_mean, quoted
from hookdeck_mcp._json import Json

_NOT_GIVEN: Any = object()
_EMPTY_TYPES = {"string": str, "array": list, "object": dict, "any": str | list | dict}


class UnknownNameError(RefusalError):
    def __init__(self, key: str, fields: Mapping[str, Shape], path: str) -> None:
        self.name = path + key
        super().__init__(
            f"{quoted(self.name)} is not accepted.{did_you_mean(key, fields)} "
            f"{valid_names(fields, path)}"
        )


@dataclass
class ArgumentReader:
    """Turns the values of one call into those that its action gets, or refuses them."""

    read_link: Callable[[str], Link | None] | None = None
    notes: list[str] = field(default_factory=list)
    """What parsers had to say."""
    linked_project: str | None = None
    """The project that a link named."""

    def value(self, shape: Shape, raw: Any, name: str) -> Any:
        """The value as the action gets it, or None for a filler."""
        value = self._read(shape, raw, name, strict=False)
        return None if value is _NOT_GIVEN else value

    def fields(
        self, fields: Mapping[str, Shape], sent: Json, path: str = "", *, strict: bool = False
    ) -> Json:
        """An object with fixed keys. With `strict`, a filler in it is refused."""
        values: Json = {}
        for key, raw in self._flattened(fields, sent, path):
            name = field_named(key, fields)
            if name is None:
                raise UnknownNameError(key, fields, path)
            value = self._read(fields[name], raw, path + name, strict=strict)
            if value is not _NOT_GIVEN and values.setdefault(name, value) != value:
                raise RefusalError(f"{path}{name} is given twice, also as {key}. Give it once.")
        for name, shape in fields.items():
            if name not in values and (shape.default is not None or shape.always_passed):
                default = self.value(shape, shape.default, name)
                values[name] = shape.default if default is None else default
        missing = [name for name, shape in fields.items() if shape.required and name not in values]
        if missing:
            names = " and ".join(path + name for name in missing)
            raise RefusalError(f"{names} must be given, and not empty.")
        return values

    def project(self, given: str | None) -> str | None:
        """The call's `project` argument, which may be a link, or else that of its links."""
        try:
            link = self._link(given) if given and "/" in given else None
        except ValueError as error:
            raise RefusalError(convert.problem("project", error)) from None
        return (link and link.project) or given or self.linked_project

    def refuse_other_project(self, project_id: str | None) -> None:
        """A record's link must not be used in another project than its own."""
        if self.linked_project and project_id and self.linked_project != project_id:
            raise RefusalError(
                f"A link is to the project {quoted(self.linked_project)}, but this call is on "
                f"{project_id}. Give the link's project as project, or give an id, not a link."
            )

    def _flattened(
        self, fields: Mapping[str, Shape], sent: Json, path: str
    ) -> Iterator[tuple[str, Any]]:
        """Rare arguments are published inside `filters`, and work at either level."""
        for key, raw in sent.items():
            if key == "filters" and has_filters(fields):
                yield from (self.value(Shape("object"), raw, path + key) or {}).items()
            else:
                yield key, raw

    def _read(self, shape: Shape, raw: Any, name: str, *, strict: bool) -> Any:
        try:
            value = self._convert(shape, raw, name, strict=strict or shape.arg.refuse_fillers)
        except ValueError as error:
            raise RefusalError(convert.problem(name, error)) from None
        if value is _NOT_GIVEN and strict:
            raise RefusalError(
                f"{name} is empty. Ignoring it would cover more than was asked for, so give it a "
                "value or leave it out."
            )
        return value

    def _convert(self, shape: Shape, raw: Any, name: str, *, strict: bool) -> Any:
        raw = _unwrapped(shape, raw)
        if fillers.is_null(shape, raw):
            return None if shape.arg.allow_null else _NOT_GIVEN
        keeps_empty = shape.arg.allow_empty and isinstance(raw, _EMPTY_TYPES.get(shape.kind, ()))
        if fillers.is_declared_filler(shape, raw) or (fillers.is_blank(raw) and not keeps_empty):
            return _NOT_GIVEN

        lookup = shape.arg.lookup
        if shape.arg.takes_link and isinstance(raw, str) and "/" in raw:
            if link := self._link(raw):
                raw = _linked_id(link)
            elif lookup and lookup.find_url and "://" in raw:
                return Reference(raw.strip(), lookup, is_url=True)

        value = self._typed(shape, raw, name, strict=strict)
        if shape.fields is not None and shape.python_type:
            return ModelFields(value, shape, name)
        # A list of fillers, such as [""], does not ask for an empty list.
        only_fillers = value == [] and raw != []
        if value is None or only_fillers or (fillers.is_blank(value) and not keeps_empty):
            return _NOT_GIVEN
        value = convert.to_python(shape, value)
        if isinstance(value, str) and fillers.is_blank(value):
            return EmptyText(value)
        return Reference(value, lookup) if lookup else value

    def _link(self, text: str) -> Link | None:
        """What `text` links to, if the plugin knows such links."""
        link = self.read_link(text.strip()) if self.read_link else None
        if link and link.project:
            if self.linked_project not in (None, link.project):
                raise ValueError("links to another project than an earlier link. Make a call each")
            self.linked_project = link.project
        return link

    def _typed(self, shape: Shape, raw: Any, name: str, *, strict: bool) -> Any:
        if shape.arg.parse:
            value = shape.arg.parse(raw)
            if not isinstance(value, Noted):
                return value
            self.notes.append(value.note)
            return value.value
        if shape.kind == "any":
            return raw
        if shape.kind == "array":
            return self._list(shape, convert.to_list(raw), name, strict=strict)
        if shape.kind == "object":
            return self._object(shape, raw, name, strict=strict)
        value = convert.to_scalar(shape.kind, raw)
        return convert.to_choice(shape.choices, value) if shape.choices else value

    def _list(self, shape: Shape, items: list[Any], name: str, *, strict: bool) -> list[Any]:
        refuse_long_list(shape, items, name)
        if shape.item is None:
            return items
        values = [
            self._read(shape.item, item, f"{name}[{index}]", strict=strict)
            for index, item in enumerate(items)
        ]
        return [value for value in values if value is not _NOT_GIVEN]

    def _object(self, shape: Shape, raw: Any, name: str, *, strict: bool) -> Json:
        if not isinstance(raw, dict):
            raise ValueError(f"must be a JSON object. {shape.arg.doc}".rstrip(". "))
        if shape.fields is not None:
            return self.fields(shape.fields, raw, f"{name}.", strict=strict)
        if shape.item is None or (shape.item.kind == "any" and not shape.item.arg.allow_empty):
            return raw
        return {
            key: self._open_value(shape.item, item, f"{name}.{key[:80]}")
            for key, item in raw.items()
        }

    def _open_value(self, shape: Shape, raw: Any, name: str) -> Any:
        """The keys are the user's own, so an empty value under one was written on purpose."""
        if raw == "" and shape.arg.allow_empty:
            return EmptyText()
        if raw in (None, "") or shape.kind == "any":
            return raw
        is_text = shape.kind == "string" and not (shape.choices or shape.python_type)
        if is_text and isinstance(raw, str):
            return raw
        if is_text and isinstance(raw, bool | dict | list):
            return _json.dumps(raw)
        return self.value(shape, raw, name)


def field_named(key: str, fields: Mapping[str, Shape]) -> str | None:
    """The field that has `key` as its name or as an alias."""
    if key in fields:
        return key
    return next((name for name, shape in fields.items() if key in shape.arg.aliases), None)


def has_filters(fields: Mapping[str, Shape]) -> bool:
    return any(shape.arg.rare for shape in fields.values())


def valid_names(fields: Mapping[str, Shape], path: str = "") -> str:
    names = [
        f"filters.{name}" if shape.arg.rare and not path else name for name, shape in fields.items()
    ]
    return f"Valid here: {', '.join(names) or 'nothing'}."


def _unwrapped(shape: Shape, raw: Any) -> Any:
    """Without a client's wrapping: JSON text around a list or object, or a list around a value."""
    if shape.arg.parse or shape.kind == "any":
        return raw
    if shape.kind in ("array", "object"):
        return convert.decoded(raw)
    return raw[0] if isinstance(raw, list) and len(raw) == 1 else raw


def _linked_id(link: Link) -> str:
    if not link.id:
        raise ValueError("is a link to a page that shows no single record. Give the record's id")
    return link.id
