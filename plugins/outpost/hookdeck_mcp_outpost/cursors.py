"""The `next` argument of a call that goes on. It holds all of the state, so any replica can."""

import base64
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter

from hookdeck_mcp import ActionError, Arg, Cursor

State = TypeVar("State")

Continuation = Annotated[Cursor, Field(max_length=4000), Arg("Only as data.next gives it.")]


def encode(state: object) -> str:
    """`state` is a dataclass."""
    text = TypeAdapter(type(state)).dump_json(state, exclude_defaults=True)
    return base64.urlsafe_b64encode(text).decode()


def decode(kind: type[State], cursor: str | None) -> State:
    """Without a cursor, the dataclass's defaults."""
    if cursor is None:
        return kind()
    try:
        text = base64.urlsafe_b64decode(cursor)
        return TypeAdapter(kind).validate_json(text, extra="forbid")
    except ValueError:
        raise ActionError(
            "next is not a cursor of this action. Send data.next as it came."
        ) from None
