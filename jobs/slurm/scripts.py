"""Slurm jobs for a campaign: sized by the dry run, chained, and requeued after a checkpoint."""

import math
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hyperboard.checksums.publication import storing
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.planning.sizing import Sizer
from hyperboard.jobs.solving.campaign import CELLS_WORTH_A_RANK
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import HyperboardError, InputError, quoted
from hyperboard.runtime.units import format_bytes
from hyperboard.storage.folder import options_of

MEMORY_MARGIN = 1.25  # on the dry run's figure
LEAST_SECONDS = 300  # Slurm's signal may come a minute early, and a job must get something done
MOST_WARNING_SECONDS = 300


@dataclass(frozen=True)
class Site:
    """What a cluster offers and asks for."""

    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    modules: tuple[str, ...] = ()
    launcher: str = "srun --kill-on-bad-exit=1"
    memory: int = 4 << 30  # bytes for each rank
    time: float = 86400  # seconds for each job
    ranks: int | None = None

    def __post_init__(self) -> None:
        # sbatch reads its lines by rules of its own, and `module` evaluates what it prints. No
        # quoting is safe in both, so names are limited to what needs none.
        named = [(key, getattr(self, key)) for key in ("partition", "account", "qos")]
        for kind, name in named + [("module", name) for name in self.modules]:
            if name is not None and not re.fullmatch(r"\w[\w.,/+:@-]*", name, re.ASCII):
                raise InputError(
                    f"the {kind} {quoted(name)} may have only letters, digits and . , / + : @ - _"
                )
        if self.time < LEAST_SECONDS:
            raise InputError(f"a job needs at least {LEAST_SECONDS // 60} minutes")
        self.launcher_words()

    def launcher_words(self) -> list[str]:
        try:
            return shlex.split(self.launcher)
        except ValueError as error:
            raise InputError(f"the launcher {quoted(self.launcher)}: {error}") from None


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
    room_bytes = int(site.memory / MEMORY_MARGIN)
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
        size_bytes = int(plan.peak_bytes_per_rank * MEMORY_MARGIN)
        jobs.append(
            BatchJob(
                name,
                arguments,
                sorted(needed - implied),
                ranks,
                size_bytes,
                int(seconds // 60 * 60),
            )
        )
    return jobs


def _command(words: Sequence[object]) -> str:
    for word in map(str, words):
        if not word.isprintable():
            raise InputError(f"{quoted(word)} has a control character, which a script cannot hold")
    return shlex.join(map(str, words))


def _script(job: BatchJob, site: Site, folder: Path, tables: Path) -> str:
    directives = {
        "job-name": job.name,
        "output": f"{job.name}.log",
        "open-mode": "append",
        "ntasks": job.ranks,
        "mem-per-cpu": f"{math.ceil(job.bytes_per_rank / 2**20)}M",
        "time": job.seconds // 60,
        "signal": f"B:USR1@{min(MOST_WARNING_SECONDS, job.seconds // 10)}",
        "partition": site.partition,
        "account": site.account,
        "qos": site.qos,
    }
    solve = [sys.executable, "-m", "hyperboard", "solve", *job.arguments, "--dir", tables]
    head = [f"#SBATCH --{key}={value}" for key, value in directives.items() if value is not None]
    modules = [f"module load {name} || exit 1" for name in site.modules]
    return (
        "\n".join(["#!/bin/bash" + " -l" * bool(modules), *head, "#SBATCH --requeue", *modules])
        + f"""

# Launchers do not all pass on the exit status 75, so a file says that the job stopped to go on.
stopped={_command([folder / f"{job.name}.stopped."])}"$SLURM_JOB_ID"
rm -f "$stopped"
trap 'kill -USR1 "$launcher"' USR1
{_command([*site.launcher_words(), *solve])} --time-limit {job.seconds}s --stop-flag "$stopped" &
launcher=$!
# A signal interrupts wait, so wait again while the launcher lives.
while wait "$launcher"; status=$?; kill -0 "$launcher" 2>/dev/null; do :; done
if [ -e "$stopped" ]; then
    rm -f "$stopped"
    scontrol requeue "$SLURM_JOB_ID"
    exit 75  # not 0, which would release the jobs that depend on this one
fi
exit "$status"
"""
    )


def _chain(jobs: Sequence[BatchJob], folder: Path) -> str:
    lines = ["#!/bin/bash", "set -e", _command(["cd", folder]), "declare -A number"]
    for job in jobs:
        after = "".join(f":${{number[{name}]}}" for name in job.after)
        waits = after and f"--kill-on-invalid-dep=yes --dependency=afterok{after} "
        lines += [
            f"reply=$(sbatch --parsable {waits}{job.script(Path())})",
            f"number[{job.name}]=${{reply%%;*}}",
            f'echo "{job.name} ${{number[{job.name}]}}"',
        ]
    return "\n".join(lines) + "\n"


def write_scripts(jobs: Sequence[BatchJob], site: Site, folder: Path, tables: Path) -> Path:
    """Write each job's script and one that submits them all, and return the path of that."""
    absolute = folder.resolve()
    if re.search(r"[%\\]", str(absolute)):
        raise InputError(f"Slurm would read the % or \\ in {quoted(str(absolute))} as a pattern")
    chain = folder / "submit.sh"
    texts = {job.script(folder): _script(job, site, absolute, tables.resolve()) for job in jobs}
    texts[chain] = _chain(jobs, absolute)
    with storing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8")
            path.chmod(0o755)
    return chain


def submit(chain: Path) -> dict[str, str]:
    """Run the script that submits the jobs, and return their numbers by name."""
    if shutil.which("sbatch") is None:
        raise InputError(f"there is no sbatch here: run {chain} on the cluster")
    done = subprocess.run(["bash", chain.resolve()], capture_output=True, text=True)
    numbers = dict(line.split() for line in done.stdout.splitlines())
    if done.returncode:
        queued = f"; jobs {', '.join(numbers.values())} are queued" if numbers else ""
        raise HyperboardError(f"sbatch refused a job: {done.stderr.strip()}{queued}")
    return numbers
