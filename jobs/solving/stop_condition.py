"""When a job must stop at a checkpoint: on a signal, or before its time runs out."""

import math
import time

from hyperboard.runtime.errors import HyperboardError
from hyperboard.runtime.signals import STOP_SIGNALS, received
from hyperboard.runtime.world import World


class Stopped(HyperboardError):
    """The job stopped before it was done. The same command resumes it."""

    exit_status = 75


class StopCondition:
    def __init__(self, seconds_left: float = math.inf) -> None:
        self._last_asked = time.monotonic()
        spare_seconds = min(60, abs(seconds_left) / 10)  # to save and exit
        self.deadline = self._last_asked + seconds_left - spare_seconds
        self._longest_step = 0.0
        self.has_advanced = False  # until then the time limit waits, or a job might never end

    def reason(self, world: World, waiting: bool = False) -> str | None:
        """Say why all ranks must stop now, if they must. Collective."""
        now = time.monotonic()
        if self.has_advanced:
            self._longest_step = max(self._longest_step, now - self._last_asked)
        self._last_asked = now
        late = (self.has_advanced or waiting) and now + self._longest_step > self.deadline
        *signalled, ranks_late = world.sum([*(one in received for one in STOP_SIGNALS), late])
        names = [one.name for one, ranks in zip(STOP_SIGNALS, signalled, strict=True) if ranks]
        return names[0] if names else "the time limit" if ranks_late else None
