"""What a table is expected to take: its work, counted from its shape and prospects, at some speeds.

The costs are seconds of one core whose speeds are 1. docs/dry-run.md says what they were fitted to.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from hyperboard.game.men import SIDES
from hyperboard.jobs.planning.prospects import prospects_of
from hyperboard.jobs.planning.speeds import Speeds
from hyperboard.jobs.solving.settings import Settings
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import CHUNK_AXES, Layout
from hyperboard.layouts.partition import MOST_RANKS_WITHOUT_TRANSPOSING
from hyperboard.solver.exchange import hops
from hyperboard.solver.head_starts import head_starts_for
from hyperboard.solver.moves import Capture, captures_of
from hyperboard.solver.seeds import MOST_PLAIN_WORDS
from hyperboard.storage.format import chunk_cells_for
from hyperboard.storage.shards import MOST_SHARDS


class Work(NamedTuple):
    """What one rank would do alone, or what each unit of that costs."""

    bits: float  # of the bitsets, with those that fill up a word
    captures: float  # cells that are looked up
    pushes: float  # the same for the pawns' moves
    crowded_pushes: float  # the same with several pawns, whose promotions read scattered chunks
    waiting: float  # those of all that join at a later ply
    detail: float  # see `Prospects`
    wide_detail: float  # the same beyond 64 squares
    far_detail: float  # the same for each man beyond five, whose moves miss the caches
    exits: float  # kinds of capture, in all stages
    plies: float  # in all stages
    slice_plies: float
    cells: float  # that are written
    written_detail: float
    chunks: float
    files: float


SECONDS = Work(
    bits=1.8e-9,
    captures=8.1e-9,
    pushes=5.1e-9,
    crowded_pushes=7.2e-9,
    waiting=1.3e-8,
    detail=1.8e-8,
    wide_detail=4.2e-8,
    far_detail=6.0e-8,
    exits=1.5e-3,
    plies=1.2e-3,
    slice_plies=3.8e-6,
    cells=3.6e-9,
    written_detail=1.6e-8,
    chunks=8.6e-5,
    files=2.1e-2,
)
FILE_BYTES, CHUNK_BYTES, PLAIN_CELL_BYTES = 6000, 44, 0.041
PLAIN_BY_SQUARES, PLAIN_BY_MAN = -1.01, 0.75  # a power, and a factor
FLAT_CHUNK_FACTOR = 1.05  # for chunks of fewer than three axes
JOURNAL_PER_DETAIL = 1.1
WAITING_WORD_BYTES = 8  # of a small share's journal stay in memory
PACKED_PER_DETAIL, PACKED_CELL_BYTES = 0.21, 0.0005
PACKED_TO_MATE, PACKED_LONE_MAN = 1.35, 0.6  # factors on the former
PACK_CELL_SECONDS, PACK_DETAIL_SECONDS, UNPACK_CELL_SECONDS = 1.4e-8, 5e-8, 2e-8
PACK_TABLE_SECONDS = 0.2  # to choose its models
SENT_PER_DETAIL = 2.5  # bytes, for each hop
SHARING_FACTOR, TRANSPOSING_FACTOR = 1.3, 1.8  # on the plies' work
JOINING_SHARE = 0.2  # of writing, which only the ranks do that have a file


class Factors(NamedTuple):
    plain_bytes: float
    packed_bytes: float
    writing_seconds: float
    packing_seconds: float


# dtm50 against dtm. Its deepest seed has this share of its depth. A position falls in so many
# passes, and in this share of them besides.
WITH_CHANGES, WITHOUT_CHANGES = Factors(4, 2.4, 8, 6), Factors(1, 1, 1, 1)
SEED_DEPTH, FALLS, FALLS_BY_PASS = 0.6, 8, 0.25
COUNTED_PLY_FACTOR = 2.5  # on the cost of the plies that a pilot counts


class Tally(NamedTuple):
    """What a pilot tells of a table in dtm50, through all its stages and passes."""

    table_bytes: int  # in format 1
    falls: float  # how often a cell is decided
    plies: float


class Phases(NamedTuple):
    """Seconds."""

    set_up: float
    fixpoint: float
    exchange: float
    writing: float
    packing: float = 0  # with the slower reading of packed smaller tables


class Forecast(NamedTuple):
    plies: int
    phases: Phases
    table_bytes: int  # in format 1
    packed_bytes: int
    journal_bytes: int
    files: int

    @property
    def seconds(self) -> float:
        return sum(self.phases)


@lru_cache(4096)
def stage_orbits(ending: Ending) -> list[int]:
    return [len(ending.index.orbits.advanced_by(stage)) for stage in ending.stages]


@lru_cache(4096)
def _captures(ending: Ending) -> tuple[int, int]:
    """Count the kinds of capture by pieces, and all kinds."""
    moves = [move for side in SIDES for move in captures_of(ending, side)]
    return sum(isinstance(move, Capture) for move in moves), len(moves)


def work_of(layout: Layout, plies: int) -> Work:
    ending, (by_pieces, exits) = layout.ending, _captures(layout.ending)
    cells, stages = 2 * layout.slices * layout.slice_cells, len(stage_orbits(ending))
    captures, pushes = cells * by_pieces / layout.squares, cells * ending.pawns
    waiting = captures * (not ending.metric.captures_reset)
    waiting += pushes * (not ending.metric.pawns_reset) / 8
    detail, channels = cells * prospects_of(ending).detail, 1 + ending.game.rules.must_capture
    word_detail = detail * WORD_BITS / min(layout.squares, WORD_BITS)  # a move takes a whole word
    return Work(
        2 * layout.slices * layout.slice_words * WORD_BITS * channels,
        captures,
        pushes,
        pushes * (ending.pawns > 1),
        waiting,
        word_detail,
        word_detail * (layout.parts > 1),
        detail * max(0, len(ending.men) - 5),
        stages * (exits + 4 * ending.pawns + 2),
        stages * (plies + 2) * channels,
        layout.slices * (plies + 2),
        cells,
        detail,
        cells / chunk_cells_for(layout),
        1,
    )


def _division(layout: Layout, ranks: int) -> tuple[float, float]:
    """Return the busiest rank's share of the slices, and the share that are transposed."""
    busiest = transposed = 0
    for orbits in stage_orbits(layout.ending):
        slices, separate = orbits * layout.slices_per_orbit, orbits if layout.ending.pawns else 1
        busiest += math.ceil(slices / ranks)
        transposed += slices * (ranks > MOST_RANKS_WITHOUT_TRANSPOSING * separate)
    return busiest / layout.slices, transposed / layout.slices


def _network_seconds(work: Work, ranks: int, transposed: float, speeds: Speeds) -> float:
    if ranks == 1:
        return 0
    route = hops(ranks)
    peers = transposed * sum(map(len, route)) + (1 - transposed) * min(ranks - 1, 2)
    messages = work.plies * 4 * (peers + 3 * math.log2(ranks))
    sent_bytes = work.detail * SENT_PER_DETAIL * len(route) / ranks
    return sent_bytes / speeds.bytes_per_second + messages * speeds.latency_seconds


def _repeats(ending: Ending, plies: int, work: Work, tally: Tally | None) -> tuple[float, float]:
    """Return how many times over the positions are decided, and the plies are run."""
    if tally:
        return tally.falls / max(1, work.detail), COUNTED_PLY_FACTOR * tally.plies / work.plies
    passes = len(head_starts_for(ending, round(SEED_DEPTH * plies)))
    return min(passes, FALLS + FALLS_BY_PASS * passes), passes


def forecast(
    ending: Ending,
    ranks: int,
    speeds: Speeds,
    settings: Settings,
    plies: int | None = None,
    tally: Tally | None = None,
) -> Forecast:
    """`plies` is the depth, if that is known."""
    plies = prospects_of(ending).plies if plies is None else plies
    layout, metric = Layout.choose(ending, settings.layout, ranks), ending.metric
    work = work_of(layout, min(plies, metric.most_plies or metric.clock_plies or plies))
    falls, passes = _repeats(ending, plies, work, tally)
    cost = Work(*(amount * seconds for amount, seconds in zip(work, SECONDS, strict=True)))
    share, transposed = _division(layout, ranks)
    is_sharded = settings.is_sharded(ending)
    writers = min(ranks, MOST_SHARDS, layout.slices) if is_sharded else 1

    plain_bytes = work.cells * PLAIN_CELL_BYTES * (layout.squares / 64) ** PLAIN_BY_SQUARES
    plain_bytes *= PLAIN_BY_MAN ** (len(ending.men) - 5)
    is_flat = len(layout.inner) < CHUNK_AXES
    table_bytes = FILE_BYTES + work.chunks * CHUNK_BYTES
    table_bytes += (plain_bytes + work.detail) * (FLAT_CHUNK_FACTOR if is_flat else 1)
    packed_detail = work.detail * (1 if ending.metric.captures_reset else PACKED_TO_MATE)
    packed_detail *= PACKED_LONE_MAN if len(ending.material.black) == 1 else 1
    packed_bytes = FILE_BYTES + work.cells * PACKED_CELL_BYTES + packed_detail * PACKED_PER_DETAIL
    journals_bytes = work.detail * JOURNAL_PER_DETAIL * falls
    timed = WITH_CHANGES if metric.clock_plies else WITHOUT_CHANGES
    if tally:
        correction = tally.table_bytes / (table_bytes * timed.plain_bytes)
        timed = Factors(*(factor * correction for factor in timed))
    table_bytes, packed_bytes = table_bytes * timed.plain_bytes, packed_bytes * timed.packed_bytes

    set_up = (
        (cost.bits + cost.captures + cost.pushes + cost.crowded_pushes + cost.waiting)
        * share
        / speeds.solving
    )
    set_up += cost.exits / speeds.interpreting
    moving = (cost.detail + cost.wide_detail + cost.far_detail) * falls + cost.slice_plies * passes
    moving *= share / speeds.solving
    sharing = SHARING_FACTOR if ranks > 1 and not ending.pawns else 1
    exchange = moving * (transposed * TRANSPOSING_FACTOR + (1 - transposed) * sharing - 1)
    exchange += _network_seconds(work, ranks, transposed, speeds) * falls
    fixpoint = moving + cost.plies * passes / speeds.interpreting
    writing = (cost.cells + cost.written_detail + cost.chunks) / speeds.writing
    writing *= timed.writing_seconds
    writing *= (1 - JOINING_SHARE) * share + JOINING_SHARE / writers
    writing += cost.files / speeds.interpreting
    # The journals, the spool and the table are written, the first two while the cores go on.
    disk_seconds = (journals_bytes + 2 * table_bytes) / speeds.disk_bytes_per_second
    writing = max(writing, disk_seconds - set_up - fixpoint - exchange, disk_seconds / 3)
    phases = Phases(
        *(one * (1 + settings.confirm) for one in (set_up, fixpoint, exchange, writing))
    )
    if settings.pack:
        packing = work.cells * PACK_CELL_SECONDS + work.detail * PACK_DETAIL_SECONDS
        packing += sum(small.cells for small in ending.smaller) * UNPACK_CELL_SECONDS
        packing *= timed.packing_seconds
        phases = phases._replace(packing=(packing * share + PACK_TABLE_SECONDS) / speeds.writing)

    journal_bytes = journals_bytes * max(stage_orbits(ending)) / sum(stage_orbits(ending))
    stage_words = layout.slices * layout.slice_words / len(stage_orbits(ending))
    if not transposed and stage_words / ranks <= MOST_PLAIN_WORDS:
        journal_bytes = max(journal_bytes / 4, journal_bytes - stage_words * WAITING_WORD_BYTES)
    packed_bytes, files = min(packed_bytes, table_bytes), 1 + writers * is_sharded
    return Forecast(plies, phases, int(table_bytes), int(packed_bytes), int(journal_bytes), files)
