"""Our Gateway dialect against Gateway's own matcher."""

import pytest

from hookdeck_mcp import matches_filter
from tests.support.npm_matcher import npm_verdicts
from tests.support.random_filters import RandomFilters

pytestmark = pytest.mark.interop


@pytest.mark.parametrize("seed", range(3))
def test_random_filters_get_the_verdict_of_the_npm_package(seed):
    generator = RandomFilters(seed)
    pairs = [generator.pair() for _ in range(20_000)]

    expected = npm_verdicts(pairs)

    assert 0.1 < sum(expected) / len(pairs) < 0.9
    differing = [
        (value, wanted)
        for (value, wanted), verdict in zip(pairs, expected, strict=True)
        if matches_filter(wanted, value, dialect="gateway") != verdict
    ]
    assert differing == []
