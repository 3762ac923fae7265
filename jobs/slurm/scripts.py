"""The shell scripts: one for each job, which requeues itself, and one that submits them all."""

import math
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from hyperboard.checksums.publication import replace_file, storing
from hyperboard.jobs.slurm.batch_jobs import BatchJob
from hyperboard.jobs.slurm.site import Site
from hyperboard.runtime.errors import HyperboardError, InputError, quoted

MOST_WARNING_SECONDS = 300

_CHAIN_HEAD = r"""#!/bin/bash
set -e
# If this runs inside a job, the new ones must not inherit its shape or its step.
unset ${!SLURM_MEM_PER_*} ${!SLURM_NTASKS_PER_*} ${!SLURM_CPU_BIND*} ${!SLURM_GPUS*} \
    ${!SLURM_STEP*} ${!SLURM_PTY_*} SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_DISTRIBUTION \
    PMI_FD PMI_JOBID PMI_RANK PMI_SIZE PMIX_RANK
declare -A number
queue() {  # some sites print a banner around the number
    reply=$(sbatch --parsable "$@") || return
    sed -nE 's/^([0-9]+)(;.*)?[[:space:]]*$/\1/p' <<< "$reply" | tail -n 1 | grep . ||
        { echo "its reply has no number, but it may be queued: $reply" >&2; return 1; }
}"""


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
    modules = [f"module {words} || exit 1" for words in site.modules]
    return (
        "\n".join(["#!/bin/bash" + " -l" * bool(modules), *head, "#SBATCH --requeue", *modules])
        + f"""

# If this was submitted from another job, srun would refuse that job's limits beside its own.
unset SLURM_MEM_PER_NODE SLURM_MEM_PER_GPU
# Launchers do not all pass on the exit status 75, so a file says that the job stopped to go on.
stopped={_command([folder / f"{job.name}.stopped."])}"$SLURM_JOB_ID"
rm -f "$stopped"
trap 'kill -USR1 "$launcher"' USR1
# srun would turn SIGTERM into SIGKILL. A job that is told to end saves, but does not come back.
trap 'ended=yes; kill -USR1 "$launcher"' TERM
ended=
{_command([*site.launcher_words(), *solve])} --time-limit {job.seconds}s --stop-flag "$stopped" &
launcher=$!
# A signal interrupts wait, so wait again while the launcher lives.
while wait "$launcher"; status=$?; kill -0 "$launcher" 2>/dev/null; do :; done
if [ -e "$stopped" ]; then
    rm -f "$stopped"
    [ "$ended" ] || scontrol requeue "$SLURM_JOB_ID" || exit 1
    exit 75  # not 0, which would release the jobs that depend on this one
fi
exit "$status"
"""
    )


def _chain(jobs: Sequence[BatchJob], folder: Path) -> str:
    lines = [_CHAIN_HEAD, _command(["cd", folder])]
    for job in jobs:
        after = "".join(f":${{number[{name}]}}" for name in job.after)
        waits = after and f"--kill-on-invalid-dep=yes --dependency=afterok{after} "
        lines += [
            f"number[{job.name}]=$(queue {waits}{job.script(Path())})",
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
            replace_file(path, text)
            path.chmod(0o755)
    return chain


def submit(chain: Path) -> dict[str, str]:
    """Run the script that submits the jobs, and return their numbers by name."""
    if shutil.which("sbatch") is None:
        raise InputError(f"there is no sbatch here: run {chain} on the cluster")
    done = subprocess.run(["bash", chain.resolve()], capture_output=True, errors="replace")
    numbers = dict(line.split() for line in done.stdout.splitlines())
    if done.returncode:
        queued = f"; jobs {', '.join(numbers.values())} are queued" if numbers else ""
        raise HyperboardError(f"sbatch refused a job: {done.stderr.strip()}{queued}")
    return numbers
