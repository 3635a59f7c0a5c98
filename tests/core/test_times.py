"""Times are taken as people, logs, headers and payloads give them."""

from datetime import UTC, datetime, timedelta

import pytest


@pytest.fixture
def read(world, reader):
    async def time_sent_for(value):
        await reader.data("gateway_events", "list", created_after=value, limit=1)
        return datetime.fromisoformat(world.sent[-1].query["created_at"]["gte"])

    return time_sent_for


# Each is 2026-12-25T15:48:26Z, which `date -u -d @1798213706` confirms.
SAME_SECOND = [
    1798213706,
    1798213706000,
    1798213706000.0,
    "1798213706",
    "1798213706.000",
    "1798213706000000",
    "1798213706000000000",
    "20261225T154826Z",
    "2026-12-25 15:48:26 UTC",
    "2026-12-25 15:48:26,000",
    "2026-12-25 15:48:26.000000 +0000 UTC",
    "2026-12-26 00:48:26 +0900",
    "2026-12-26 00:48:26 +0900 JST",
    "2026-12-25 21:18:26 UTC+5:30",
    "2026-12-25 07:48:26 PST",
    "2026-12-26T00:48:26+09:00[Asia/Tokyo]",
    "2026/12/25 15:48:26",
    "Fri, 25 Dec 2026 15:48:26 GMT",
    "Fri, 25 Dec 2026 10:48:26 -0500 (EST)",
    "Friday, 25-Dec-26 15:48:26 GMT",
    "Fri Dec 25 15:48:26 2026",
    "Fri Dec 25 16:48:26 CET 2026",
    "Sat Dec 26 2026 00:48:26 GMT+0900 (Japan Standard Time)",
    "[25/Dec/2026:08:48:26 -0700]",
    "December 25, 2026, 3:48:26 PM",
]
DATES = {
    "2026-12-25+09:00": "2026-12-24T15:00Z",
    "2026-12-25 +0900": "2026-12-24T15:00Z",
    "20261225+09": "2026-12-24T15:00Z",
    "2026-12-25-05:00": "2026-12-25T05:00Z",
    "2026-12-25-05:30": "2026-12-25T05:30Z",
    "2026-12-25Z": "2026-12-25T00:00Z",
    "2026-12-25 UTC": "2026-12-25T00:00Z",
    "2026-12-25 UTC+9": "2026-12-24T15:00Z",
    "25 Dec 2026": "2026-12-25T00:00Z",
    "1798213706123": "2026-12-25T15:48:26.123Z",
    "1970-01-01": "1970-01-01T00:00Z",
}
MINUTES_AGO = {"PT1H": 60, "p1dt30m": 1470, "-P1W": 10_080, "+PT5M": -5, "2 Hours ago": 120}
REFUSED = {
    "+2h ago": "which means the future",
    "now+2h ago": "which means the future",
    "+PT2H ago": "which means the future",
    "0001-01-01": "before the year 1900",
    "700000d": "before the year 1900",
    "0001-01-01+09:00": "too far from now",
    "99999999999d": "too far from now",
    "2026": "bare number",
    "20261225": "bare number",
    "202612251548": "bare number",
    "2026-12-25 15:48:26 IST": "ambiguous time zone",
    "2026-12-25 15:48:26 +9900": "offset from UTC",
    "2026-12-25T15:48:26" + " " * 60 + "x": "must be ISO 8601",
    "03/04/2026": "must be ISO 8601",
    "2026-02-30": "must be ISO 8601",
    "P1M": "must be ISO 8601",
    "PT": "must be ISO 8601",
    "3M": "must be ISO 8601",
}


async def test_each_spelling_of_a_moment_is_that_moment(read):
    expected = dict.fromkeys(map(repr, SAME_SECOND), datetime(2026, 12, 25, 15, 48, 26, tzinfo=UTC))

    assert {repr(value): await read(value) for value in SAME_SECOND} == expected


async def test_a_date_begins_at_midnight_in_its_own_zone(read):
    expected = {text: datetime.fromisoformat(moment) for text, moment in DATES.items()}

    assert {text: await read(text) for text in DATES} == expected


async def test_iso_durations_count_like_short_ones(read):
    for text, minutes in MINUTES_AGO.items():
        before = datetime.now(UTC) - timedelta(milliseconds=1)
        assert before <= await read(text) + timedelta(minutes=minutes) <= datetime.now(UTC), text


@pytest.mark.parametrize(("word", "days"), [("today", 0), (" Yesterday", 1)])
async def test_a_named_day_begins_at_midnight_in_utc(read, word, days):
    before = datetime.now(UTC).date()
    start = await read(word) + timedelta(days=days)

    assert start.date() in (before, datetime.now(UTC).date())
    assert start.isoformat().endswith("T00:00:00+00:00")


async def test_a_note_says_that_today_is_in_utc(reader):
    query = {"status": "FAILED", "created_after": "today"}
    results = [
        await reader.result("gateway_events", "list", **query),
        await reader.result("gateway_bulk", "plan", operation="events_retry", query=query),
    ]

    for result in results:
        assert "today means the start of that day in UTC" in str(result["meta"]["notes"])


async def test_what_has_no_single_meaning_is_refused_with_the_cause(world, reader):
    for text, cause in REFUSED.items():
        assert cause in await reader.error("gateway_investigate", "overview", since=text), text
    assert not world.sent
