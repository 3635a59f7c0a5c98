"""Taking turns, and a row of results."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from statistics import median
from time import perf_counter

Job = Callable[[], Awaitable[object]]


async def interleaved(rounds: int, **jobs: Job) -> Mapping[str, float]:
    """Each job's median milliseconds. They take turns, so a busy machine slows them alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = perf_counter()
            await job()
            times[name].append((perf_counter() - start) * 1000)
    return {name: median(after_warm_up) for name, (_, *after_warm_up) in times.items()}


@dataclass
class Row:
    measure: str
    unit: str
    ours: float
    other: str
    theirs: float

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        ours, theirs = (f"{n:,.{int(n < 100)}f} {self.unit}" for n in (self.ours, self.theirs))
        return f"| {self.measure} | {ours} | {self.other}: {theirs} | {ratio:.2f} |"
