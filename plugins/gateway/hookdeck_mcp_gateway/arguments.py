"""Argument types that several tools share."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from hookdeck_mcp import Arg, Id, Json, Limit, Paging, Time, check_filter
from hookdeck_mcp_gateway.names import MAX_PAGE, SEVERAL, Connection

RARE = Arg(rare=True)


def _valid_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,155}", name.strip()):
        raise ValueError("must be up to 155 letters, digits, hyphens and underscores")
    return name.strip()


def _not_a_route(id: str) -> str:
    if id.lower() in ("count", "plan"):
        raise ValueError("must be an id")
    return id


def _payload_filter(value: Any) -> str | None:
    """Text goes on as it came, so that long numbers in it keep their digits."""
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        parsed = value
    if parsed in (None, {}):
        return None
    if not isinstance(parsed, dict):
        raise ValueError(
            'must be a JSON object such as {"order_id":1}; for plain text use search_term'
        )
    check_filter(parsed)
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _count(value: Any) -> int | list[int] | Json:
    if isinstance(value, str) and value.strip().startswith(("{", "[")):
        value = json.loads(value[:1000])
    if isinstance(value, dict) and value.keys() <= {"gt", "gte", "lt", "lte"}:
        return _range({operator: _whole(bound) for operator, bound in value.items()})
    if isinstance(value, list):
        value = ",".join(map(str, value))
    text = str(value).replace(" ", "").lower()
    if compared := re.fullmatch(r"([<>])(=?)(\d+)", text):
        operator = ("gt" if compared[1] == ">" else "lt") + ("e" if compared[2] else "")
        return _range({operator: _whole(compared[3])})
    if re.fullmatch(r"\dxx", text):
        text = f"{text[0]}00-{text[0]}99"
    if span := re.fullmatch(r"(\d+)-(\d+)", text):
        return {"gte": _whole(span[1]), "lte": _whole(span[2])}
    numbers = [_whole(part) for part in text.split(",")]
    return numbers if len(numbers) > 1 else numbers[0]


def _whole(value: Any) -> int:
    if not re.fullmatch(r"\d{1,9}(\.0)?", str(value)):
        raise ValueError("must be a whole number, or a range such as 500-599, 5xx or >=2")
    return int(float(value))


def _range(bounds: dict[str, int]) -> Json:
    # How the API spells "less than" is unconfirmed, and it ignores what it does not know.
    shifts = {"gt": ("gte", 1), "lt": ("lte", -1), "gte": ("gte", 0), "lte": ("lte", 0)}
    return {shifts[name][0]: bound + shifts[name][1] for name, bound in bounds.items()}


Name = Annotated[str, AfterValidator(_valid_name), Arg(target=True, example="billing")]
Description = Annotated[str, Field(max_length=500)]
RecordId = Annotated[Id, AfterValidator(_not_a_route)]
"""An id that shares its place in a path with a route such as `/issues/count`."""
Clear = Annotated[list[str], Arg(example=["description"])]
PageSize = Annotated[Limit, Field(le=MAX_PAGE)]
Count = Annotated[Any, Arg(parse=_count, json_type="string", example="3", fillers=("null",))]
PayloadFilter = Annotated[str, Arg(parse=_payload_filter, example='{"order_id":"ORD-1003"}')]
SearchTerm = Annotated[str, Field(min_length=3), Arg("A whole field value.", example="ORD-1003")]
Code = Annotated[str, AfterValidator(lambda code: code.strip().upper())]
"""One of the API's many upper-case words, which it adds to over time."""
RareTime = Annotated[Time, RARE]
RareIds = Annotated[list[Id], RARE]
ConnectionIds = Annotated[list[Connection], Arg(aliases=("webhook_ids", "connection_id"))]

Direction = Literal["asc", "desc"]
EventStatus = Literal["SCHEDULED", "QUEUED", "HOLD", "SUCCESSFUL", "FAILED", "CANCELLED"]
EventStatuses = Annotated[list[EventStatus], SEVERAL]
IssueType = Literal["delivery", "transformation", "backpressure", "request"]
LogLevel = Literal["debug", "info", "warn", "error", "fatal"]
RejectionCause = Literal[
    "SOURCE_DISABLED",
    "NO_CONNECTION",
    "VERIFICATION_FAILED",
    "UNSUPPORTED_HTTP_METHOD",
    "UNSUPPORTED_CONTENT_TYPE",
    "UNPARSABLE_JSON",
    "PAYLOAD_TOO_LARGE",
    "INGESTION_FATAL",
    "UNKNOWN",
]


class Ordered(Paging, total=False):
    order_by: Literal["created_at"]
    dir: Direction


class ResourcePaging(Paging, total=False):
    order_by: Annotated[Literal["name", "created_at", "updated_at"], RARE]
    dir: Annotated[Direction, RARE]
