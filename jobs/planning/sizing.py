"""Finding the rank counts on which tables fit: in memory by dry runs, and in time by forecasts."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hyperboard.jobs.planning.dry_run import (
    INTERPRETER_BYTES,
    MOST_RANKS,
    Plan,
    dry_run,
    least_bytes_per_rank,
)
from hyperboard.jobs.planning.forecast import Forecast, forecast
from hyperboard.jobs.planning.pilot import Pilot
from hyperboard.jobs.planning.prospects import generous_plies, strength
from hyperboard.jobs.planning.speeds import Speeds
from hyperboard.jobs.solving.campaign import side_by_side
from hyperboard.jobs.solving.settings import Settings
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout

PAYING_GAIN = 1.5  # twice the ranks pay if they are this much faster
_ALL_COUNTS_UP_TO = 32
_USUAL_NEED = 4  # times the least memory
_SLACK = 1 / 5  # of a large rank count may be more than a table needs, unless it is run in full


def _shape(ending: Ending) -> tuple[int, ...]:
    white, black = ending.material.white, ending.material.black
    return len(white), white.count("P"), len(black), black.count("P"), ending.cells


def _demand(ending: Ending) -> tuple[int, float]:
    """Of endings of one shape, those take the most that read more tables and have more moves."""
    return len(ending.smaller), strength(ending.game, ending.material.men.upper())


class Sizer:
    """Answers for the tables of one game and metric.

    A dry run of seven men takes seconds. So tables that have as many pawns and pieces on each side
    share that of the most demanding one, and in it the largest stage stands for all.
    """

    def __init__(
        self,
        endings: Iterable[Ending],
        speeds: Speeds,
        settings: Settings,
        plies: int | None = None,
        in_full: Ending | None = None,
    ) -> None:
        """`plies` is the depth of all, if that is known. `in_full` has dry runs of its own."""
        self.speeds, self.settings, self._plies, self._in_full = speeds, settings, plies, in_full
        self._typical = {_shape(one): one for one in sorted(endings, key=_demand)}
        self._plans: dict[tuple[Ending, int], Plan] = {}
        self.pilots: dict[Ending, Pilot] = {}  # they correct the forecasts from then on

    def plies(self, ending: Ending) -> int:
        """Return the depth that the upper bounds hold for."""
        return generous_plies(ending) if self._plies is None else self._plies

    def plan(self, ending: Ending, ranks: int) -> Plan:
        is_full = ending == self._in_full
        key = ending, ranks = ending if is_full else self._typical[_shape(ending)], ranks
        if key not in self._plans:
            plies, layout = self.plies(ending), self.settings.layout
            plan = dry_run(ending, ranks, plies, layout, all_stages=is_full)
            self._plans[key] = replace(plan, packs=self.settings.pack)
        return self._plans[key]

    def forecast(self, ending: Ending, ranks: int) -> Forecast:
        _, packed_bytes, tally = self.pilots.get(ending, (None, None, None))
        expected = forecast(ending, ranks, self.speeds, self.settings, self._plies, tally)
        return expected._replace(packed_bytes=packed_bytes or expected.packed_bytes)

    def job_seconds(self, endings: Sequence[Ending], ranks: int) -> dict[Ending, float]:
        """Return what each table adds to one job's time. Small ones are solved side by side."""
        seconds: dict[Ending, float] = {}
        by_level = sorted(endings, key=lambda ending: ending.level)
        for _, same_level in itertools.groupby(by_level, lambda ending: ending.level):
            groups = side_by_side(level := list(same_level), ranks)
            own = {ending: self.forecast(ending, ranks // groups).seconds for ending in level}
            slowest = max(sum(map(own.__getitem__, level[n::groups])) for n in range(groups))
            seconds |= {ending: one * slowest / sum(own.values()) for ending, one in own.items()}
        return seconds

    def paying_ranks(self, ending: Ending, seconds: float) -> int:
        """Double the ranks until a table takes no longer than this, or more stop paying."""
        ranks, now = 1, self.forecast(ending, 1).seconds
        # Transposing begins with a setback, so a doubling that does not pay may be made up for.
        while now > seconds and 4 * ranks <= MOST_RANKS:
            twice, four_times = (self.forecast(ending, n * ranks).seconds for n in (2, 4))
            if now / twice < PAYING_GAIN and now / four_times < PAYING_GAIN**2:
                break
            ranks, now = 2 * ranks, twice
        return ranks

    def too_large(
        self,
        endings: Iterable[Ending],
        ranks: int,
        memory_bytes: int | None,
        seconds: float | None = None,
    ) -> list[Ending]:
        """Return those that do not fit, the largest first."""
        unfit = (one for one in endings if not self._fits(one, ranks, memory_bytes, seconds))
        return sorted(unfit, key=lambda ending: -least_bytes_per_rank(ending, 1))

    def _fits(
        self, ending: Ending, ranks: int, memory_bytes: int | None, seconds: float | None
    ) -> bool:
        if seconds is not None and self.forecast(ending, ranks).seconds > seconds:
            return False
        return memory_bytes is None or (
            least_bytes_per_rank(ending, ranks) <= memory_bytes
            and self.plan(ending, ranks).peak_bytes_per_rank <= memory_bytes
        )

    def fewest_ranks(
        self,
        endings: Sequence[Ending],
        memory_bytes: int | None,
        seconds: float | None = None,
        least: int = 1,
    ) -> int | None:
        """Return the smallest rank count from `least` on which all fit, or None."""
        ranks, unfit = least, sorted(endings, key=lambda one: -least_bytes_per_rank(one, 1))
        while unfit:
            if not (found := self._fewest_for(unfit[0], memory_bytes, seconds, ranks)):
                return None
            ranks, unfit = found, self.too_large(endings, found, memory_bytes, seconds)
        return ranks

    def _fewest_for(
        self, ending: Ending, memory_bytes: int | None, seconds: float | None, least: int
    ) -> int | None:
        """Need does not fall quite evenly with the count. Small counts are all tried; among large
        ones, doubling and bisection find one that fits while fewer do not.
        """
        room_bytes = math.inf if memory_bytes is None else memory_bytes - INTERPRETER_BYTES
        most = min(MOST_RANKS, Layout.choose(ending, self.settings.layout, MOST_RANKS).slices)
        if room_bytes <= 0:
            return None
        planes_bytes = least_bytes_per_rank(ending, 1) - INTERPRETER_BYTES
        high = max(least, min(most, int(planes_bytes / room_bytes)))
        low, usual = high - 1, min(most, int(_USUAL_NEED * planes_bytes / room_bytes))
        if usual > _ALL_COUNTS_UP_TO:
            high = max(high, usual)
        while not self._fits(ending, high, memory_bytes, seconds):
            if high >= most:
                return None
            low, high = high, min(most, high + 1 if high < _ALL_COUNTS_UP_TO else 2 * high)
        while high - low > max(1, _SLACK * high * (ending != self._in_full)):
            middle = (low + high) // 2
            is_enough = self._fits(ending, middle, memory_bytes, seconds)
            low, high = (low, middle) if is_enough else (middle, high)
        return high
