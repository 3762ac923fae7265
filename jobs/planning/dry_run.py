"""The dry run: the real fixpoint and division on the stubs, and what their accounts mean."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hyperboard.game.values import MOST_PLIES
from hyperboard.jobs.planning.speeds import Speeds
from hyperboard.jobs.solving.journal import BATCH_FACTOR, waiting_entries
from hyperboard.jobs.solving.successors import cache_bytes_for
from hyperboard.layouts.bitboards import WORD_BITS, parts_of
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import DEFAULT_SCHEME, Layout
from hyperboard.layouts.partition import Division
from hyperboard.runtime.errors import InputError
from hyperboard.solver.fixpoint import Fixpoint
from hyperboard.solver.head_starts import head_starts_for
from hyperboard.solver.stubs.accounts import WORD_BYTES, Accounts
from hyperboard.solver.stubs.checks import Stubs
from hyperboard.solver.stubs.loads import require
from hyperboard.storage.open_files import DECODED_BYTES
from hyperboard.storage.packing.unpacker import sweep_bytes

MOST_RANKS = 1 << 17
INTERPRETER_BYTES = 185_000_000  # Python with numpy, numba, h5py and the kernels loaded
MPI_BYTES = 20_000_000
START_SECONDS = 20  # to start and, the first time, to compile
BYTES_PER_CELL = 0.5  # of a deflated table: above any that we have solved
CHANGES_PER_CELL = 1.5  # the further bytes of dtm50, likewise
# What the bounds allow a core whose speeds are 1.
WORD_MOVE_SECONDS, SET_UP_CELL_SECONDS, WRITTEN_CELL_SECONDS, CALL_SECONDS = 4e-9, 4e-8, 2e-8, 2e-4
STEADY_PLY = 4


@dataclass(frozen=True)
class Plan:
    """What a job would take."""

    layout: Layout
    ranks: int
    plies: int
    accounts: Accounts
    packs: bool = False

    @property
    def peak_bytes_per_rank(self) -> int:
        ending = self.layout.ending
        indexes = [one.index.footprint for one in (ending, *ending.smaller)]
        building = max(one.peak_bytes - one.held_bytes for one in indexes)
        held = INTERPRETER_BYTES + MPI_BYTES * (self.ranks > 1)
        held += sum(one.held_bytes for one in set(indexes))
        reading_back = self.packs * min(2 * ending.cells, max(DECODED_BYTES, sweep_bytes(ending)))
        return int(held + max(building, self.accounts.peak_bytes.max(), reading_back))

    @property
    def load_balance(self) -> float:
        """The mean rank's work over the busiest one's."""
        return float(self.accounts.word_moves.mean() / self.accounts.word_moves.max())

    @property
    def _passes(self) -> int:
        return len(head_starts_for(self.layout.ending, self.plies))

    @property
    def _word_cells(self) -> int:
        return min(self.layout.row_cells, WORD_BITS)

    @property
    def _crowding(self) -> float:
        """The most that frontiers can be full, on average over the plies.

        The accounts take every frontier to be full. But a position is decided only once, so a
        word is in a side's won and lost frontiers at most once for each of its cells.
        """
        return min(1, (self._word_cells + 4) / (2 * self.plies + 4))

    @property
    def bytes_exchanged(self) -> int:
        return int(self.accounts.sent_bytes.sum() * self._crowding)

    @property
    def table_bytes(self) -> int:
        cell_bytes = BYTES_PER_CELL + CHANGES_PER_CELL * bool(self.layout.ending.metric.clock_plies)
        return int(self.accounts.written_cells.sum() * cell_bytes)

    @property
    def journal_bytes(self) -> int:
        """The journal has one stage at a time, and a pass takes no more a cell than a table."""
        layout = self.layout
        most = max(len(layout.stage_slices(stage)) for stage in layout.ending.stages)
        pass_bytes = int(self.accounts.written_cells.sum() * BYTES_PER_CELL)
        return self._passes * pass_bytes * most // layout.slices

    def seconds(self, speeds: Speeds, runs: int = 1) -> dict[str, float]:
        """Return an upper bound on the slowest rank's time, by phase."""
        accounts, calls = self.accounts, self.accounts.calls.total()
        rounds = accounts.collectives * math.ceil(math.log2(self.ranks)) + accounts.messages.max()
        words = accounts.word_moves.max() * self._crowding + accounts.scanned_words.max() / 8
        # The journal and the spool are written and read, and so is the table, once it is joined.
        disk_bytes = (4 + 2 * self._passes) * self.table_bytes
        phases = {
            "set_up": accounts.set_up_cells.max() * SET_UP_CELL_SECONDS / speeds.solving,
            "fixpoint": words * WORD_MOVE_SECONDS / speeds.solving
            + calls * CALL_SECONDS / speeds.interpreting,
            "exchange": accounts.sent_bytes.max() * self._crowding / speeds.bytes_per_second
            + rounds * speeds.latency_seconds,
            "writing": self._passes
            * accounts.written_cells.max()
            * WRITTEN_CELL_SECONDS
            / speeds.writing
            + disk_bytes / speeds.disk_bytes_per_second,
        }
        return {"start": START_SECONDS} | {name: runs * one for name, one in phases.items()}


def check_ranks(ranks: int) -> None:
    if not 1 <= ranks <= MOST_RANKS:
        raise InputError(f"the number of ranks runs from 1 to {MOST_RANKS:,}, not to {ranks}")


def check_plies(plies: int) -> None:
    if not 0 <= plies < MOST_PLIES:
        raise InputError(f"the number of plies runs from 0 to {MOST_PLIES - 1:,}, not to {plies}")


def dry_run(
    ending: Ending,
    ranks: int,
    plies: int,
    layout: str = DEFAULT_SCHEME,
    trace: Callable[[str], None] | None = None,
    all_stages: bool = True,
) -> Plan:
    """Run as if the deepest win or loss took this many plies. One stage may stand for all."""
    check_ranks(ranks)
    check_plies(plies)
    chosen, accounts = Layout.choose(ending, layout, ranks), Accounts(*np.zeros((8, ranks)))
    accounts.cache_bytes = min(
        cache_bytes_for(ending), sum(4 * one.cells for one in ending.smaller)
    )
    nothing, sizes = accounts.copy(), {one: len(chosen.stage_slices(one)) for one in ending.stages}
    stages = list(sizes) if all_stages else [max(sizes, key=sizes.__getitem__)]
    for stage in stages:
        _run_stage(Division(chosen, stage, ranks), plies, accounts, trace)
    if not all_stages:
        accounts.repeat(nothing, len(sizes) - 1, chosen.slices / sizes[stages[0]] - 1)
    cells = round(accounts.written_cells.sum() / chosen.slice_cells)
    require(cells == 2 * chosen.slices, "the stages overlap or leave a gap")
    return Plan(chosen, ranks, plies, accounts)


def _run_stage(
    division: Division, plies: int, accounts: Accounts, trace: Callable[[str], None] | None
) -> None:
    """Once the seeds have joined, all plies make the same calls. So the later ones are counted."""
    ending, at_start = division.layout.ending, accounts.copy()
    deepest = ending.metric.most_plies or ending.metric.clock_plies or MOST_PLIES
    skipped = 0 if trace else max(0, min(plies, deepest - 1) - STEADY_PLY - 1)
    stubs = Stubs(division, STEADY_PLY + 1 if skipped else plies, accounts, trace)
    fixpoint, before = Fixpoint(division, stubs, stubs, stubs), accounts
    if ending.metric.clock_plies:
        stubs.estimator.passes()
    for ply, _ in enumerate(map(len, fixpoint.plies())):
        if trace:
            trace(f"# ply {ply} is decided")
        if ply == STEADY_PLY - 1:
            before = accounts.copy()
        elif ply == STEADY_PLY:
            accounts.repeat(before, skipped, skipped)
    if further := len(head_starts_for(ending, plies)) - 1:  # none does more than the first
        accounts.repeat(at_start, further, further)
    _unwon = fixpoint.unwon  # is all that writing needs
    del fixpoint
    stubs.estimator.writing(BATCH_FACTOR, waiting_entries(division))


def least_bytes_per_rank(ending: Ending, ranks: int) -> int:
    """Return what two bitsets of an average stage take. No dry run can come out lower."""
    words = ending.cells // ending.board.squares * parts_of(ending.board) // len(ending.stages)
    return INTERPRETER_BYTES + 2 * words * WORD_BYTES // ranks
