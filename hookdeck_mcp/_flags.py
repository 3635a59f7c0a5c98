"""How a field of a settings model declares its command-line flag."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from pydantic import BaseModel

Group = Literal["permissions", "account", "limits", "HTTP", "OAuth"]


@dataclass(frozen=True)
class Flag:
    """Marks a field as a flag: `Annotated[int, Flag("limits", "--rows N", "for one page")]`.

    A flag without a placeholder is a switch. A field that holds a tuple is repeatable.
    """

    group: Group
    usage: str
    help: str
    _: KW_ONLY
    short: str | None = None

    @property
    def name(self) -> str:
        return self.usage.partition(" ")[0]

    @property
    def placeholder(self) -> str:
        return self.usage.partition(" ")[2]


def flags_of(model: type[BaseModel]) -> dict[str, Flag]:
    """The flag of each field that has one, in the order of declaration."""
    return {
        name: mark
        for name, field in model.model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Flag)
    }
