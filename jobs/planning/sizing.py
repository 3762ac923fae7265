"""Finding the rank count on which a job fits, by dry runs."""

import math
from dataclasses import dataclass

from hyperboard.jobs.planning.dry_run import (
    INTERPRETER_BYTES,
    MOST_RANKS,
    START_SECONDS,
    Plan,
    dry_run,
    least_bytes_per_rank,
)
from hyperboard.jobs.planning.speeds import Network, Speeds
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout

_ALL_COUNTS_UP_TO = 32


@dataclass(frozen=True)
class Sizer:
    speeds: Speeds
    network: Network
    plies: int
    layout: str

    def plan(self, ending: Ending, ranks: int) -> Plan:
        return dry_run(ending, ranks, self.plies, self.layout)

    def seconds(self, plan: Plan) -> float:
        return sum(plan.seconds(self.speeds, self.network).values())

    def fits(self, plan: Plan, memory_bytes: int | None, seconds: float | None) -> bool:
        return (memory_bytes is None or plan.peak_bytes_per_rank <= memory_bytes) and (
            seconds is None or self.seconds(plan) <= seconds
        )

    def fewest_ranks(
        self, ending: Ending, memory_bytes: int | None, seconds: float | None
    ) -> int | None:
        """Return the smallest rank count that fits, or None.

        Need does not fall quite evenly with the count. Small counts are all tried; among large
        ones, doubling and bisection find one that fits while one fewer does not.
        """
        room_bytes = math.inf if memory_bytes is None else memory_bytes - INTERPRETER_BYTES
        if room_bytes <= 0 or (seconds is not None and seconds <= START_SECONDS):
            return None
        most = min(MOST_RANKS, Layout.choose(ending, self.layout, MOST_RANKS).slices)
        planes_bytes = least_bytes_per_rank(ending, 1) - INTERPRETER_BYTES
        high = min(most, max(1, int(planes_bytes / room_bytes)))
        low = high - 1

        def fits(ranks: int) -> bool:
            return self.fits(self.plan(ending, ranks), memory_bytes, seconds)

        while not fits(high):
            if high == most:
                return None
            low, high = high, min(most, high + 1 if high < _ALL_COUNTS_UP_TO else 2 * high)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if fits(middle) else (middle, high)
        return high
