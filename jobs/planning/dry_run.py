"""The dry run: the real L and R on the stub back end, and what their accounts mean for a job."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from hyperboard.game.values import MOST_PLIES
from hyperboard.jobs.planning.speeds import Network, Speeds
from hyperboard.jobs.solving.run import SMALLER_CACHE_BYTES
from hyperboard.layouts.bitboards import WORD_BITS, parts_of
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import DEFAULT_STYLE, Layout
from hyperboard.layouts.partition import Partition
from hyperboard.runtime.arrays import Ints
from hyperboard.runtime.errors import InputError
from hyperboard.solver.fixpoint import Fixpoint
from hyperboard.solver.loads import StubError
from hyperboard.solver.primitives import ENTRY_BYTES
from hyperboard.solver.stub_backend import WORD_BYTES, Accounts, StubBackend

MOST_RANKS = 1 << 17
INTERPRETER_BYTES = 165_000_000  # Python with numpy, numba, h5py and MPI loaded
START_SECONDS = 20  # to start and, the first time, to compile
BYTES_PER_CELL = 0.5  # of a deflated table: above any that we have solved


@dataclass(frozen=True)
class Plan:
    """What a job would take."""

    partition: Partition
    plies: int
    accounts: Accounts
    own_words: Ints

    @property
    def peak_bytes_per_rank(self) -> int:
        ending = self.partition.layout.ending
        smaller = min(SMALLER_CACHE_BYTES, sum(2 * small.cells for small in ending.smaller))
        return int(INTERPRETER_BYTES + smaller + self.accounts.peak_bytes.max())

    @property
    def load_balance(self) -> float:
        """The mean rank's work over the busiest one's."""
        return float(self.accounts.word_moves.mean() / self.accounts.word_moves.max())

    @property
    def _word_cells(self) -> int:
        return min(self.partition.layout.row_cells, WORD_BITS)

    @property
    def _crowding(self) -> float:
        """The most that fronts can be full, on average over the plies.

        The accounts take every front to be full. But a position is decided only once, so a word is
        in a side's won and lost fronts at most once for each of its cells.
        """
        return min(1, (self._word_cells + 4) / (2 * self.plies + 4))

    @property
    def bytes_exchanged(self) -> int:
        return int(self.accounts.sent_bytes.sum() * self._crowding)

    @property
    def table_bytes(self) -> int:
        return int(self.accounts.written_cells.sum() * BYTES_PER_CELL)

    @property
    def journal_bytes(self) -> int:
        fronts = min(self._word_cells, 2 * self.plies + 2)
        return 2 * fronts * int(self.own_words.sum()) * ENTRY_BYTES

    def seconds(self, speeds: Speeds, network: Network) -> dict[str, float]:
        """Return an upper bound on the slowest rank's time, by phase."""
        accounts, ranks = self.accounts, self.partition.ranks
        searches = sum(n for (name, _), n in accounts.calls.items() if name == "predecessors")
        calls = sum(accounts.calls.values())
        rounds = accounts.collectives * math.ceil(math.log2(ranks)) + accounts.messages.max()
        journal_share = self.own_words.max() / self.own_words.sum()
        return {
            "start": START_SECONDS,
            "set_up": accounts.set_up_cells.max() * speeds.set_up_cell_seconds,
            "fixpoint": accounts.word_moves.max() * self._crowding * speeds.word_move_seconds
            + searches * self.own_words.max() * speeds.word_move_seconds / 8
            + calls * speeds.call_seconds,
            "exchange": accounts.sent_bytes.max() * self._crowding / network.bytes_per_second
            + rounds * network.latency_seconds,
            "writing": accounts.written_cells.max() * speeds.written_cell_seconds
            + (2 * self.journal_bytes + self.table_bytes)
            * journal_share
            / network.disk_bytes_per_second,
        }


def _unreachable(*_: object) -> NoReturn:
    raise StubError("the stubs have no values to look up")


def dry_run(
    ending: Ending,
    ranks: int,
    plies: int,
    layout: str = DEFAULT_STYLE,
    trace: Callable[[str], None] | None = None,
) -> Plan:
    """Run as if the deepest win or loss took this many plies."""
    if not 1 <= ranks <= MOST_RANKS:
        raise InputError(f"the number of ranks runs from 1 to {MOST_RANKS:,}, not to {ranks}")
    if not 0 <= plies < MOST_PLIES:
        raise InputError(f"the number of plies runs from 0 to {MOST_PLIES - 1:,}, not to {plies}")
    partition = Partition(Layout.choose(ending, layout, ranks), ranks)
    stubs = StubBackend(partition, plies, trace)
    fixpoint = Fixpoint(stubs, _unreachable)
    for ply in fixpoint.plies():
        if trace:
            trace(f"# ply {ply.number} is decided")
    for _ in fixpoint.values(lambda _: _unreachable):
        pass
    stubs.finish()
    return Plan(partition, plies, stubs.accounts, stubs.own_words)


def least_bytes_per_rank(ending: Ending, ranks: int) -> int:
    """Return what the two planes and the kernels' room take. No dry run can come out lower."""
    words = ending.cells // ending.board.squares * parts_of(ending.board)
    return INTERPRETER_BYTES + words * (2 * WORD_BYTES + ENTRY_BYTES) // ranks
