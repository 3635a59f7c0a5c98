"""A connection's rules. The API replaces the whole list, so an edit is merged into it here."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Required, TypedDict

from pydantic import AfterValidator, Field

from hookdeck_mcp import ActionError, Api, Arg, Json, check_filter, filter_warnings
from hookdeck_mcp_gateway.arguments import Name
from hookdeck_mcp_gateway.editing import merging
from hookdeck_mcp_gateway.names import Transformation, named


def _filter_part(value: Any) -> Any:
    """An object sent as text would be matched as that text, and so never match."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError("is not valid JSON") from None
    return check_filter(value, "gateway")


def _status_codes(code: str) -> str:
    return f"{code[0]}00-{code[0]}99" if code[1:].lower() == "xx" else code


Whole = Annotated[int, Field(ge=0)]
FilterPart = Annotated[Any, Arg(parse=_filter_part)]


class _Rule(TypedDict, total=False):
    type: str
    index: Whole


class _Retry(_Rule, total=False):
    strategy: Literal["linear", "exponential"]
    interval: Whole
    count: Whole
    response_status_codes: list[Annotated[str, AfterValidator(_status_codes)]]


class _Filter(_Rule, total=False):
    headers: FilterPart
    body: FilterPart
    query: FilterPart
    path: FilterPart


class _NewTransformation(TypedDict, total=False):
    name: Required[Name]
    code: Required[str]
    env: dict[str, str]


class _Transform(_Rule, total=False):
    transformation_id: Transformation
    transformation: _NewTransformation


class _Delay(_Rule, total=False):
    delay: Whole


class _Deduplicate(_Rule, total=False):
    window: Annotated[int, Field(ge=1000, le=3_600_000)]
    include_fields: list[str]
    exclude_fields: list[str]


_SHAPES: dict[str, Any] = {
    "retry": _Retry,
    "filter": _Filter,
    "transform": _Transform,
    "delay": _Delay,
    "deduplicate": _Deduplicate,
}

# A rule has one of each pair.
_INSTEAD_OF = {
    "transformation": "transformation_id",
    "include_fields": "exclude_fields",
    "exclude_fields": "include_fields",
}

Rules = Annotated[
    list[Json],
    Arg(
        "Each sets its fields, whole, in the rule of its type, or is appended; other rules stay. "
        "Shapes: gateway_help topic=rules.",
        example=[{"type": "delay", "delay": 1000}],
    ),
]


async def checked(api: Api, rules: Sequence[Json] | None) -> list[Json]:
    result = []
    for number, rule in enumerate(rules or ()):
        kind = str(rule.get("type")).strip().lower()
        if kind not in _SHAPES:
            raise ActionError(f"rules[{number}].type must be one of: {', '.join(_SHAPES)}.")
        result.append(await api.check(_SHAPES[kind], rule, f"rules[{number}]") | {"type": kind})
        for part in ("headers", "body", "query", "path"):
            for warning in filter_warnings(result[-1].get(part), "gateway"):
                api.note(warning)
        inline = result[-1].get("transformation")
        if inline and await named(api, "/transformations", inline["name"]):
            raise ActionError(
                f"A transformation named {inline['name']} exists, and an inline one would "
                "overwrite it. Give transformation_id, or another name."
            )
    return result


def edited(stored: Sequence[Json], changes: Sequence[Json], clear: Sequence[str]) -> list[Json]:
    """The new list. Positions in `changes` and `clear` are those of the stored list."""
    rules: list[Json | None] = [None if "rules" in clear else dict(rule) for rule in stored]
    for path in merging.paths_under("rules", clear):
        _, which, *field = path.split(".")
        position = _position(stored, which)
        rules[position] = merging.without(rules[position] or {}, field, path) if field else None

    for kind in dict.fromkeys(change["type"] for change in changes):
        there = sum(1 for rule in rules if rule and rule["type"] == kind)
        unplaced = sum(1 for change in changes if change["type"] == kind and "index" not in change)
        if 0 < unplaced < there:
            raise _ambiguous(stored, kind)

    taken = {change["index"] for change in changes if "index" in change}
    for change in changes:
        fields = {key: value for key, value in change.items() if key != "index"}
        free = (
            i
            for i, rule in enumerate(rules)
            if rule and rule["type"] == change["type"] and i not in taken
        )
        position = change["index"] if "index" in change else next(free, len(rules))
        taken.add(position)
        if position >= len(rules):
            rules.append(fields)
            continue
        kept = rules[position] or {}
        if kept and kept["type"] != change["type"]:
            raise ActionError(
                f"The rule at index {position} is a {kept['type']} rule. {_listed(stored)}"
            )
        displaced = {_INSTEAD_OF.get(name) for name in fields}
        rules[position] = {name: v for name, v in kept.items() if name not in displaced} | fields
    return [rule for rule in rules if rule]


def _position(stored: Sequence[Json], which: str) -> int:
    positions = [i for i, rule in enumerate(stored) if which in (rule["type"], str(i))]
    if len(positions) > 1:
        raise _ambiguous(stored, which)
    if not positions:
        raise ActionError(f"Nothing was changed: there is no rules.{which[:40]}. {_listed(stored)}")
    return positions[0]


def _ambiguous(stored: Sequence[Json], kind: str) -> ActionError:
    return ActionError(
        f"Nothing was changed: there are several {kind} rules. Say which with index in the rule, "
        f"or rules.INDEX in clear. {_listed(stored)}"
    )


def _listed(stored: Sequence[Json]) -> str:
    listed = ", ".join(f"{index}: {rule['type']}" for index, rule in enumerate(stored))
    return f"The rules are {listed}." if stored else "The connection has no rules."
