"""What `Annotated` can say about an argument."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Lookup:
    """Lets a name stand for an id.

    `find(api, name)` returns the records with exactly that name, as `{id: label}`. A value that
    starts with `id_prefix` is taken for an id, and looked up as a name only if it finds nothing.
    `hint` says where to find valid names.
    """

    noun: str
    id_prefix: str
    find: Callable[[Any, str], Awaitable[Mapping[str, str]]]
    hint: str = ""


@dataclass(frozen=True, eq=False)  # Unions hash their annotations, and an example may be a dict.
class Arg:
    """Describes an argument: `Annotated[str, Arg("The order number.")]`.

    A later `Arg` in the same annotation adds to an earlier one.
    """

    doc: str = ""
    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    """Other names that callers may use."""
    example: Any = None
    """A valid value, for help and for `check_plugin`."""
    rare: bool = False
    """Publish it inside the `filters` object, to keep the schema small."""
    json_type: str | None = None
    """The JSON type to publish, where it differs from the Python type."""
    parse: Callable[[Any], Any] | None = None
    """Converts what was sent, in place of the usual check. Raises ValueError to refuse it."""
    lookup: Lookup | None = None
    fillers: tuple[Any, ...] = ()
    """Further values that mean "not given"."""
    target: bool = False
    """It names what the action works on, so the audit line records it."""

    def extended_by(self, other: "Arg") -> "Arg":
        return replace(self, **{name: value for name, value in vars(other).items() if _set(value)})


def _set(value: Any) -> bool:
    return value is not None and value is not False and value != "" and value != ()
