"""Tells when a request repeats an earlier one, so that the sandbox's own work is not measured."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)")


def replay_key(url: str, precision: timedelta) -> str:
    """The URL with each time as an age. Two requests for "the last hour" then have one key."""

    def age(time: re.Match[str]) -> str:
        return str(round((datetime.now(UTC) - datetime.fromisoformat(time[0])) / precision))

    return _TIME.sub(age, unquote(url))
