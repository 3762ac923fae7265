"""Handing jobs to sbatch."""

import shutil
import subprocess
from pathlib import Path

from hyperboard.runtime.errors import HyperboardError, InputError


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
