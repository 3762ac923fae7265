"""What a campaign costs, table by table and in all: the fields of `dry-run --json`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hyperboard.jobs.planning.dry_run import MOST_RANKS, least_bytes_per_rank
from hyperboard.jobs.planning.order import prerequisites
from hyperboard.jobs.planning.sizing import PAYING_GAIN, Sizer
from hyperboard.layouts.ending import Ending

Row = dict[str, Any]

LEAST_BOUND = 4  # times a phase's forecast, which knows of costs that the stubs do not

_SUMMED = (
    *("expected_seconds", "core_hours", "expected_table_bytes", "expected_packed_bytes"),
    *("expected_plain_bytes", "files", "seconds", "table_bytes", "bytes_exchanged", "calls"),
)
_LARGEST = (
    *("ranks", "nodes", "peak_bytes_per_rank", "plies", "expected_plies"),
    *("expected_journal_bytes", "journal_bytes"),
)
_PEAKS = {
    "expected_peak_disk_bytes": "expected_plain_bytes",
    "expected_packed_peak_disk_bytes": "expected_packed_bytes",
}


class Allotment(NamedTuple):
    """The tables of one job."""

    endings: Sequence[Ending]
    ranks: int


def _row(ending: Ending, ranks: int, seconds: float, sizer: Sizer) -> Row:
    plan, expected = sizer.plan(ending, ranks), sizer.forecast(ending, ranks)
    pilot = sizer.pilots.get(ending)
    bounds = plan.seconds(sizer.speeds, 1 + sizer.settings.confirm)
    kept_bytes = expected.packed_bytes if sizer.settings.pack else expected.table_bytes
    for phase, one in expected.phases._asdict().items():
        bounds[phase] = max(bounds.get(phase, 0), LEAST_BOUND * one)
    calls = sorted(plan.accounts.calls.items())
    # Beside the spool lie first a journal and then the table. Packing adds parts, and joins them.
    working_bytes = expected.table_bytes + max(expected.table_bytes, expected.journal_bytes)
    return {
        "material": str(ending.material),
        "metric": ending.metric.name,
        "name": ending.name,
        "ranks": ranks,
        "nodes": math.ceil(ranks / sizer.speeds.ranks_per_node),
        "expected_plies": expected.plies,
        "expected_seconds": seconds,
        "core_hours": ranks * seconds / 3600,
        "expected_table_bytes": kept_bytes,
        "expected_plain_bytes": expected.table_bytes,
        "expected_packed_bytes": expected.packed_bytes,
        "pilot_board": str(pilot.board) if pilot else None,
        "expected_journal_bytes": expected.journal_bytes,
        "expected_peak_disk_bytes": working_bytes,
        "expected_packed_peak_disk_bytes": working_bytes + 2 * expected.packed_bytes,
        "files": expected.files,
        "plies": plan.plies,
        "slices": plan.layout.slices,
        "leading_axes": len(plan.layout.leading),
        "peak_bytes_per_rank": plan.peak_bytes_per_rank,
        "load_balance": round(plan.load_balance, 4),
        "bytes_exchanged": plan.bytes_exchanged,
        "table_bytes": max(plan.table_bytes, 2 * expected.table_bytes),
        "journal_bytes": max(plan.journal_bytes, 2 * expected.journal_bytes),
        "seconds": sum(bounds.values()),
        "phase_seconds": bounds,
        "calls": sum(count for _, count in calls),
        "calls_by_primitive": [{"name": n, "words": w, "calls": c} for (n, w), c in calls],
    }


def table_rows(jobs: Sequence[Allotment], sizer: Sizer) -> dict[Ending, Row]:
    return {
        ending: _row(ending, ranks, seconds, sizer)
        for endings, ranks in jobs
        for ending, seconds in sizer.job_seconds(endings, ranks).items()
    }


def longest_chain(rows: Mapping[Ending, Row]) -> list[Ending]:
    """Return the tables, each needing the one before, that take the longest together."""
    chains: dict[Ending, tuple[float, list[Ending]]] = {}
    for ending, below in prerequisites(rows).items():
        if ending in rows:
            earlier = (chains[one] for one in sorted(below, key=lambda one: one.name))
            seconds, chain = max(earlier, key=lambda one: one[0], default=(0, []))
            chains[ending] = seconds + rows[ending]["expected_seconds"], [*chain, ending]
    return max(chains.values(), key=lambda one: one[0], default=(0, []))[1]


def _peak_disk_bytes(
    jobs: Sequence[Allotment], rows: Mapping[Ending, Row], peak: str, kept: str
) -> int:
    """A job works on one large table at a time, but the jobs of one level may all run at once."""
    beside: dict[tuple[int, ...], int] = {}  # by level: the most that lies there beyond its tables
    for endings, _ in jobs:
        for level in {ending.level for ending in endings}:
            own = (rows[ending] for ending in endings if ending.level == level)
            most = max(row[peak] - row[kept] for row in own)
            beside[level] = beside.get(level, 0) + most
    finished = ([row[kept] for one, row in rows.items() if one.level <= level] for level in beside)
    return max((sum(a) + b for a, b in zip(finished, beside.values(), strict=True)), default=0)


def total_row(jobs: Sequence[Allotment], rows: Mapping[Ending, Row]) -> Row:
    chain = longest_chain(rows)
    return {
        "material": "total",
        "tables": len(rows),
        "jobs": len(jobs),
        **{key: sum(row[key] for row in rows.values()) for key in _SUMMED},
        **{key: max((row[key] for row in rows.values()), default=0) for key in _LARGEST},
        **{peak: _peak_disk_bytes(jobs, rows, peak, kept) for peak, kept in _PEAKS.items()},
        "pilot_board": next((row["pilot_board"] for row in rows.values()), None),
        "chain": [str(ending.material) for ending in chain],
        "chain_seconds": sum(rows[ending]["expected_seconds"] for ending in chain),
    }


def scaling(endings: Sequence[Ending], sizer: Sizer) -> list[Row]:
    """Forecast one job on 1, 2, 4... nodes, until twice in a row more of them do not pay."""
    rows: list[Row] = []
    nodes, per_node = 1, sizer.speeds.ranks_per_node
    while endings and (ranks := nodes * per_node) <= MOST_RANKS:
        seconds = sum(sizer.job_seconds(endings, ranks).values())
        rows.append(
            {
                "nodes": nodes,
                "ranks": ranks,
                "expected_seconds": seconds,
                "core_hours": ranks * seconds / 3600,
                "least_bytes_per_rank": max(least_bytes_per_rank(one, ranks) for one in endings),
                "pays": not rows or rows[-1]["expected_seconds"] >= PAYING_GAIN * seconds,
            }
        )
        if not any(row["pays"] for row in rows[-2:]):
            break
        nodes *= 2
    return rows
