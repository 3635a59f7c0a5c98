"""A quick batch of the simulation. `make simulate` runs 5,000."""

import pytest

from tests.simulation.trial import simulator

# In this one, a new sibling takes the requests that a broken filter still drops.
SEEDS = [*range(40), 11580]


@pytest.mark.timeout(300)
async def test_the_verdict_agrees_with_what_really_happened():
    async with simulator() as run:
        outcomes = [await run(seed) for seed in SEEDS]

    assert {outcome.seed: outcome.errors for outcome in outcomes if outcome.errors} == {}
    assert {(bool(outcome.faults), outcome.status) for outcome in outcomes} == {
        (False, "healthy"),
        (True, "problems"),
    }
    assert len({kind for outcome in outcomes for kind in outcome.faults}) >= 5
