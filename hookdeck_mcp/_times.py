"""Times as agents write them and as APIs want them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

_UNITS = {
    "seconds": "s sec secs second seconds",
    "minutes": "m min mins minute minutes",
    "hours": "h H hr hrs hour hours",
    "days": "d D day days",
    "weeks": "w W week weeks",
}
_UNIT_OF = {word: unit for unit, words in _UNITS.items() for word in words.split()}
_AMOUNT = r"(\d+(?:\.\d+)?) ?([A-Za-z]+) ?"
_RELATIVE = re.compile(rf"(?:now ?)?(?P<sign>[+-]?) ?(?P<amounts>(?:{_AMOUNT})+)")


def now() -> datetime:
    return datetime.now(UTC)


def parse_time(value: Any) -> datetime:
    """A time in UTC. A duration counts back from now, unless it starts with a plus."""
    text = str(value).strip()[:64]
    if text.lower() == "now":
        return now()
    try:
        if relative := _RELATIVE.fullmatch(text.removesuffix(" ago")):
            amounts = re.findall(_AMOUNT, relative["amounts"])
            spans = (timedelta(**{_UNIT_OF[unit]: float(number)}) for number, unit in amounts)
            return now() + sum(spans, timedelta()) * (1 if relative["sign"] == "+" else -1)
        # A bare number could be a year, an epoch or a compact date.
        if not text.isdigit():
            moment = datetime.fromisoformat(text.upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (KeyError, ValueError, OverflowError):
        pass
    raise ValueError(
        "must be ISO 8601 (2026-01-31T09:00:00Z), a date, now, or a time ago such as 15m, 2h or 7d"
    )


def timestamp(moment: datetime) -> str:
    """ISO 8601 in UTC, to the millisecond."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
