"""`python -m tests.simulation RUNS [FIRST_SEED]` prints each error, and then the totals."""

import asyncio
import contextlib
import io
import os
import sys
import tempfile
from collections import Counter

from tests.simulation.trial import simulator


async def main(runs, first_seed=0):
    verdicts, planted, errors = Counter(), Counter(), Counter()
    async with simulator() as run:
        for seed in range(first_seed, first_seed + runs):
            outcome = await run(seed)
            verdicts["with faults" if outcome.faults else "without", outcome.status] += 1
            planted.update(outcome.faults)
            for error, what in outcome.errors:
                errors[error, what.split()[0]] += 1
                print(f"Seed {seed}, {outcome.status}: {error}, {what}", flush=True)
    for title, counts in (("Projects", verdicts), ("Faults", planted), ("Errors", errors)):
        print(f"\n{title}: {counts.total()}")
        for key, count in sorted(counts.items()):
            print(f"{count:7}  {key if isinstance(key, str) else ', '.join(key)}")


# The audit lines go to stderr, and would bury the errors.
with tempfile.TemporaryDirectory() as home, contextlib.redirect_stderr(io.StringIO()):
    for name in [name for name in os.environ if name.startswith(("HOOKDECK_", "XDG_CONFIG"))]:
        del os.environ[name]
    os.environ["HOME"] = home
    asyncio.run(main(*map(int, sys.argv[1:])))
