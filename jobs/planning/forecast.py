"""What a dry run means for a user: sizes, times, missing tables, and whether the job fits."""

from typing import Any

from hyperboard.jobs.planning.dry_run import Plan
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.planning.sizing import Sizer
from hyperboard.jobs.planning.speeds import Network, measure
from hyperboard.jobs.solving.settings import Settings
from hyperboard.storage.folder import Folder


def measured_sizer(network: Network, plies: int, layout: str) -> Sizer:
    return Sizer(measure(Settings()), network, plies, layout)


def forecast(
    plan: Plan, sizer: Sizer, folder: Folder, memory_bytes: int | None, seconds: float | None
) -> dict[str, Any]:
    """Return the fields of `dry-run --json`."""
    ending = plan.layout.ending
    phases = plan.seconds(sizer.speeds, sizer.network)
    missing = folder.missing(with_smaller(ending.smaller))
    layout, calls = plan.layout, sorted(plan.accounts.calls.items())
    report: dict[str, Any] = {
        "material": str(ending.material),
        "metric": ending.metric.name,
        "ranks": plan.ranks,
        "plies": plan.plies,
        "slices": layout.slices,
        "leading_axes": len(layout.leading),
        "peak_bytes_per_rank": plan.peak_bytes_per_rank,
        "load_balance": round(plan.load_balance, 4),
        "bytes_exchanged": plan.bytes_exchanged,
        "table_bytes": plan.table_bytes,
        "journal_bytes": plan.journal_bytes,
        "seconds": sum(phases.values()),
        "phase_seconds": phases,
        "calls": sum(count for _, count in calls),
        "calls_by_primitive": [{"name": n, "words": w, "calls": c} for (n, w), c in calls],
        "missing": [str(small.material) for small in missing],
    }
    if memory_bytes is not None or seconds is not None:
        report["fits"] = sizer.fits(plan, memory_bytes, seconds)
        if not report["fits"]:
            report["fewest_ranks"] = sizer.fewest_ranks(ending, memory_bytes, seconds)
    return report
