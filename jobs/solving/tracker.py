"""Where a run stands and how long it may still take, for its log and for `status`."""

import bisect
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hyperboard.jobs.solving import progress as reporting
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.units import format_seconds

STANDING_FILE = "standing"  # in the work folder; only people rely on it
WRITING_PER_SOLVING = 0.8  # their times' usual ratio


def standing_in(work_folder: Path) -> str:
    """Return what the run in a work folder last said of itself, if anything."""
    with suppress(OSError):
        return " ".join((work_folder / STANDING_FILE).read_text(errors="replace").split())
    return ""


class Tracker:
    """Rank 0 tells it of each step. The others have one without a folder, which says nothing."""

    def __init__(
        self,
        progress: reporting.Progress,
        ending: Ending,
        work_folder: Path | None,
        stages_left: Iterable[int],
    ) -> None:
        self._progress = progress if work_folder else reporting.Progress()
        self._ending, self._work_folder = ending, work_folder
        orbits = ending.index.orbits
        self._orbits_left = {stage: len(orbits.advanced_by(stage)) for stage in stages_left}
        self._orbits_done, self._orbits = 0, 0  # in this run's finished stages, and in this one
        self._started = self._reported = time.monotonic()

    def begin_stage(self, stage: int) -> None:
        self._orbits_done += self._orbits
        self._stage, self._orbits = stage, self._orbits_left.pop(stage)
        self._stage_started = time.monotonic()
        self._times: list[float] = []  # at which each ply ended
        self._decided: list[int] = []  # up to each ply
        self._writing_from: tuple[float, float] | None = None  # a time, and the share written
        self._report("setting up", self._usual_seconds())

    def ply(self, number: int, positions: int) -> None:
        self._progress.ply(self._ending, number, positions)
        self._times.append(now := time.monotonic())
        self._decided.append(positions + sum(self._decided[-1:]))
        spent, whole = now - self._stage_started, self._usual_seconds()
        if whole is None and number > 1:
            # The plies go on for as long again, unless their later half has decided less.
            earlier = self._decided[bisect.bisect(self._times, (self._times[0] + now) / 2) - 1]
            pace = min(1, (self._decided[-1] - earlier) / max(1, earlier))
            whole = (spent + pace * (now - self._times[0])) * (1 + WRITING_PER_SOLVING)
        self._report(f"ply {number}", whole and max(whole, spent * (1 + WRITING_PER_SOLVING / 4)))

    def end_of_plies(self) -> None:
        self._progress.end_of_plies()

    def writing(self, share: float) -> None:
        """Say how much of the stage this rank has written, earlier runs' part included."""
        now = time.monotonic()
        since, first_share = self._writing_from = self._writing_from or (now, share)
        if share > first_share:
            left = (now - since) * (1 - share) / (share - first_share)
            self._report(f"{share:.0%} written", now - self._stage_started + left)

    def joining(self) -> None:
        if self._reported > self._started:
            self._say("joining the chunks into the table")

    def close(self) -> None:
        self._progress.end_of_table()

    def _usual_seconds(self) -> float | None:
        """Return what this stage would take at the pace of the earlier ones."""
        if not self._orbits_done:
            return None
        return (self._stage_started - self._started) * self._orbits / self._orbits_done

    def _report(self, step: str, stage_seconds: float | None) -> None:
        now, stages = time.monotonic(), self._ending.stages
        if now - self._reported < reporting.LOG_SECONDS:
            return
        text = f"stage {stages.index(self._stage) + 1} of {len(stages)}, {step}"
        if stage_seconds:
            stage_end = self._stage_started + stage_seconds
            orbit_seconds = (stage_end - self._started) / (self._orbits_done + self._orbits)
            left = stage_end - now + orbit_seconds * sum(self._orbits_left.values())
            text += f", about {format_seconds(max(0, left))} left"
        self._say(text)

    def _say(self, text: str) -> None:
        self._reported = time.monotonic()
        self._progress.standing(self._ending, text)
        if self._work_folder:
            with suppress(OSError):
                (self._work_folder / STANDING_FILE).write_text(text)
