"""A campaign's batch jobs: sized by the dry run, and each waiting for those that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.planning.sizing import Sizer
from hyperboard.jobs.slurm.site import LEAST_SECONDS, Site
from hyperboard.jobs.solving.campaign import CELLS_WORTH_A_RANK
from hyperboard.jobs.solving.status import is_done
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.units import format_bytes
from hyperboard.storage.folder import Folder, options_of

MEMORY_MARGIN = 1.25  # on the dry run's figure
COMPILER_BYTES = 400_000_000  # the margin at least: a node's first compilation adds about 345 MB


@dataclass(frozen=True)
class BatchJob:
    name: str
    arguments: list[str]  # of `solve`
    after: list[str]  # names of jobs
    ranks: int
    bytes_per_rank: int
    seconds: int

    def script(self, folder: Path) -> Path:
        return folder / f"{self.name}.sbatch"


def still_to_solve(folder: Folder, endings: Sequence[Ending], confirm: bool) -> list[Ending]:
    with folder:
        return [ending for ending in with_smaller(endings) if not is_done(folder, ending, confirm)]


def plan_jobs(missing: Sequence[Ending], site: Site, sizer: Sizer, confirm: bool) -> list[BatchJob]:
    """Give each table a job, except that the small ones share the first."""
    large: dict[Ending, None] = {}  # or in need of a large one
    for ending in missing:
        if ending.cells > CELLS_WORTH_A_RANK or not large.keys().isdisjoint(ending.smaller):
            large[ending] = None
    small = [ending for ending in missing if ending not in large]
    groups = {f"small.{small[0].name.partition('.')[2]}": small} if small else {}
    groups |= {ending.name: [ending] for ending in large}
    job_of = {ending: name for name, endings in groups.items() for ending in endings}
    room_bytes = min(int(site.memory / MEMORY_MARGIN), site.memory - COMPILER_BYTES)
    jobs: list[BatchJob] = []
    for name, endings in groups.items():
        largest = max(reversed(endings), key=lambda ending: ending.cells)
        runs = len(endings) * (2 if confirm else 1)
        ranks = (
            site.ranks
            or sizer.fewest_ranks(largest, room_bytes, site.time / runs)
            or sizer.fewest_ranks(largest, room_bytes, None)
        )
        plan = sizer.plan(largest, ranks) if ranks else None
        if ranks is None or plan is None or plan.peak_bytes_per_rank > room_bytes:
            on = f"{ranks} ranks" if ranks else "any number of ranks"
            raise InputError(
                f"{largest.name} does not fit in {format_bytes(site.memory)} a rank on {on}"
            )
        needed = {job_of[e] for e in with_smaller(endings) if e in job_of} - {name}
        implied = {earlier for job in jobs if job.name in needed for earlier in job.after}
        seconds = min(site.time, max(LEAST_SECONDS, runs * sizer.seconds(plan)))
        arguments = [str(ending.material) for ending in endings]
        arguments += options_of(*endings)
        arguments += ["--layout", sizer.layout, *["--confirm"] * confirm]
        peak_bytes = plan.peak_bytes_per_rank
        size_bytes = max(int(peak_bytes * MEMORY_MARGIN), peak_bytes + COMPILER_BYTES)
        after = sorted(needed - implied)
        jobs.append(BatchJob(name, arguments, after, ranks, size_bytes, int(seconds // 60 * 60)))
    return jobs
