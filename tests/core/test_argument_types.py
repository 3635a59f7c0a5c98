"""The types that a plugin's arguments may have, and what its action then gets."""

from __future__ import annotations

from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum, IntEnum
from typing import Annotated, Any, NotRequired, Required, TypedDict
from uuid import UUID

import httpx
import pytest
import typing_extensions
from pydantic import BaseModel, Field, model_validator

from hookdeck_mcp import Api, Arg, Id, Lookup, OwnHost, Plugin, PluginError, Tool
from hookdeck_mcp.testing import connect

KEY = "6f1c2a34-0b5d-4e6f-8a7b-9c0d1e2f3a4b"


class Color(Enum):
    RED = "red"
    BLUE = "blue"


class Level(IntEnum):
    LOW = 1
    HIGH = 2


async def find_owner(api, name):
    return {"usr_1": name} if name == "ada" else {}


class Label(BaseModel):
    name: str = Field(max_length=5, alias="labelName")
    color: Color = Color.RED
    owner: Annotated[Id, Arg(lookup=Lookup("owner", "usr_", find_owner))] | None = None
    token: str = ""

    @model_validator(mode="after")
    def blue_needs_an_owner(self):
        if self.color is Color.BLUE and not self.owner:
            raise ValueError("needs an owner if it is blue")
        return self


class Span(typing_extensions.TypedDict, total=False):
    start: Required[int]
    end: int


class Page(TypedDict):
    size: int
    title: Annotated[NotRequired[str], "Optional."]


class Channel(TypedDict, total=False):
    emails: Annotated[list[str], Arg(allow_empty=True, allow_null=True)]
    body: Annotated[str, Arg(allow_empty=True)]
    options: Annotated[dict[str, Any], Arg(allow_empty=True)]
    match: Annotated[Any, Arg(allow_empty=True, allow_null=True)]
    token: Annotated[str, Arg(allow_empty=True)]
    name: str
    count: int


class Scope(TypedDict, total=False):
    ids: list[Id]
    attempts: int
    page: Page


class Tree(BaseModel):
    children: list[Tree]


things = Tool("things", "Things.")
received = []


@things.action(write=True)
async def take(
    api: Api,
    size: Annotated[int, Field(default=5, ge=1)],
    nickname: Annotated[str | None, Field(default=None)],
    color: Color = Color.BLUE,
    levels: list[Level] | None = None,
    at: datetime | None = None,
    day: date | None = None,
    key: UUID | None = None,
    price: Decimal | None = None,
    label: Label | None = None,
    span: Span | None = None,
    page: Page | None = None,
    channel: Channel | None = None,
    scope: Annotated[Scope, Arg(refuse_fillers=True)] | None = None,
    many: Annotated[list[int], Field(max_length=2000)] | None = None,
):
    """Take them."""
    received.append(locals())
    return {}


@things.action(write=False)
async def search(api: Api, color: Color, key: UUID, day: date):
    """Search."""
    return await api.get("/things", color=color, key=key, day=day)


def echo_query(request):
    return httpx.Response(200, json=dict(request.url.params))


@pytest.fixture
async def agent():
    plugin = Plugin("shop", tools=[things], host=OwnHost("http://127.0.0.1:9"), secrets=["token"])
    async with connect(plugin, api=echo_query, allow_write=True) as agent:
        yield agent


@pytest.mark.parametrize(
    ("name", "sent", "expected"),
    [
        ("color", "Red", Color.RED),
        ("color", None, Color.BLUE),
        ("levels", "2,1", [Level.HIGH, Level.LOW]),
        ("at", "2026-01-31T10:00+01:00", datetime(2026, 1, 31, 9, tzinfo=UTC)),
        ("day", "2026-01-31", date(2026, 1, 31)),
        ("key", KEY, UUID(KEY)),
        ("price", 1.1, Decimal("1.1")),
        ("label", '{"labelName": "a", "color": null}', Label(labelName="a")),
        ("label", {"name": "a", "owner": "ada"}, Label(labelName="a", owner="usr_1")),
        ("span", {"start": "0"}, {"start": 0}),
        ("page", {"size": 1}, {"size": 1}),
        ("size", None, 5),
        ("nickname", "", None),
        ("many", [1] * 2000, [1] * 2000),
        ("scope", {"attempts": 0}, {"attempts": 0}),
        ("channel", {"emails": [], "body": "", "name": ""}, {"emails": [], "body": ""}),
        ("channel", {"emails": "[]", "options": {}}, {"emails": [], "options": {}}),
        ("channel", {"emails": None, "body": None, "count": 0}, {"emails": None, "count": 0}),
        ("channel", {"match": None}, {"match": None}),
        ("channel", {"match": ""}, {"match": ""}),
        ("channel", {"token": ""}, {"token": ""}),
        ("channel", {"emails": [""], "options": "", "body": []}, None),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_the_action_gets_the_declared_type(agent, name, sent, expected):
    await agent.data("shop_things", "take", **{name: sent})

    assert received[-1][name] == expected
    assert type(received[-1][name]) is type(expected)


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({"color": "green"}, "color must be one of: red, blue"),
        ({"key": "abc"}, "key should be a valid UUID"),
        ({"size": 0}, "size should be greater than or equal to 1"),
        ({"label": {"name": "too long"}}, "label.labelName String should have at most 5"),
        ({"label": {"name": "a", "colour": None}}, "Did you mean color?"),
        ({"label": {"name": "a", "color": "blue"}}, "label needs an owner if it is blue"),
        ({"label": {"name": "a", "token": "[REDACTED]"}}, "masked"),
        ({"label": {"color": "red"}}, "label.labelName must be given"),
        ({"span": {"end": 1}}, "span.start must be given"),
        ({"many": [1] * 2001}, "more than the limit of 2,000"),
        ({"scope": {"attempts": 1, "ids": []}}, "scope.ids is empty"),
        ({"scope": {"attempts": 1, "ids": ["null"]}}, "scope.ids[0] is empty"),
        ({"scope": {"attempts": None}}, "scope.attempts is empty"),
        ({"scope": {"page": {"size": 1, "title": " "}}}, "scope.page.title is empty"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_value_outside_the_type_is_refused(agent, sent, words):
    assert words in await agent.error("shop_things", "take", **sent)


async def test_they_reach_a_query_as_plain_text(agent):
    sent = {"color": "red", "key": KEY, "day": "2026-01-31"}

    assert await agent.data("shop_things", "search", **sent) == sent


async def test_the_schema_stays_flat(agent):
    properties = (await agent.tools())["shop_things"].input_schema["properties"]

    assert {name: schema["type"] for name, schema in properties.items()}.items() >= {
        "color": "string",
        "key": "string",
        "at": "string",
        "label": "object",
    }.items()
    assert properties["color"]["enum"] == ["red", "blue"]
    assert properties["levels"]["items"] == {"type": "integer"}
    assert properties["size"]["description"] == "[take] Default 5."


async def forgets_api(color: Color):
    """Doc."""


async def endless(api: Api, tree: Tree):
    """Doc."""


async def unreadable(api: Api, client: httpx.Client):
    """Doc."""


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (forgets_api, "make api: Api its first parameter"),
        (endless, "the type of tree contains itself"),
        (unreadable, "has no JSON type"),
    ],
)
def test_a_type_that_cannot_work_fails_at_load(function, words):
    with pytest.raises(PluginError, match=words):
        Tool("other", "Other.").action(write=False)(function)
