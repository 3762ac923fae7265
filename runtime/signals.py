"""The signals that ask a job to stop at a checkpoint."""

import signal
from types import FrameType

STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)

received: set[int] = set()


def catch_stop_signals() -> None:
    """Note these signals in `received` instead of dying. A second Ctrl-C kills."""

    def note(number: int, _: FrameType | None) -> None:
        received.add(number)
        if number == signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)

    for number in STOP_SIGNALS:
        signal.signal(number, note)
