"""What `Annotated` can say about an argument."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

Matches = Mapping[str, str]
"""The records that a name could mean, as `{id: label}`."""


@dataclass(frozen=True)
class Lookup:
    """Lets a name stand for an id.

        async def find_customers(api, name):
            page = await api.get("/customers", name=name)
            return {row["id"]: row["email"] for row in page["models"]}

        Customer = Annotated[Id, Arg(lookup=Lookup("customer", "cus_", find_customers))]

    A value that starts with `id_prefix` is taken for an id, and looked up as a name only if it
    finds nothing.
    """

    noun: str
    id_prefix: str
    find: Callable[[Any, str], Awaitable[Matches]]
    """`find(api, name)` returns the records with exactly that name."""
    hint: str = ""
    """Where to find valid names."""
    _: KW_ONLY
    find_many: Callable[[Any, Sequence[str]], Awaitable[Mapping[str, Matches]]] | None = None
    """`find_many(api, names)` returns the matches of up to 100 names, by name."""
    find_url: Callable[[Any, str], Awaitable[Matches]] | None = None
    """`find_url(api, url)` returns the records whose own address is that URL."""


@dataclass(frozen=True)
class Link:
    """What a link to a product's web page names. `Plugin.read_link` returns it.

    `Link(id="evt_1", project="tm_1")` is an event's page, and `Link(project="tm_1")` a list.
    """

    id: str | None = None
    project: str | None = None


@dataclass(frozen=True)
class Noted:
    """A parser returns this to add a note to the result: `Noted(0.5, "50 was read as 50%.")`."""

    value: Any
    note: str


class EmptyText(str):
    """The empty value of an `allow_empty` argument, which is valid even as a secret."""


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
    allow_empty: bool = False
    """An empty text, list or object is a value, where it would otherwise mean "not given"."""
    allow_null: bool = False
    """A null is a value, and reaches the action as None."""
    refuse_fillers: bool = False
    """Inside this object, refuse what would mean "not given". For the query of a bulk job."""
    takes_link: bool = False
    """A link to a record stands for its id, as `Plugin.read_link` reads it."""
    target: bool = False
    """It names what the action works on, so the audit line records it."""

    def extended_by(self, other: "Arg") -> "Arg":
        changes = {name: value for name, value in vars(other).items() if _is_set(value)}
        return replace(self, **changes)


def _is_set(value: Any) -> bool:
    return value is not None and value is not False and value != "" and value != ()
