"""Show where one process spends its time, how near the memory's limit it is, and what it runs."""

import cProfile
import os
import pstats
import re
import tempfile
import time

import numpy as np

import hyperboard
from benchmarks.common import Runner, parser_for, print_table
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.tuning import keep_freed_memory

PHASES = {
    "set-up": ("fixpoint.py", "_set_up"),
    "predecessors": ("fixpoint.py", "_back_up"),
    "settling": ("fixpoint.py", "_settle"),
    "journal": ("journal.py", "append"),
    "values": ("values.py", "fill_values"),
    "deflating": ("compression.py", "deflate"),
    "joining": ("writer.py", "write_table"),
    "all": ("table.py", "_solve"),
}


def copy_nanoseconds() -> float:
    """Return the time to read and write one word of arrays that no cache can hold."""
    source, target, times = np.ones(1 << 26, np.uint64), np.ones(1 << 26, np.uint64), []
    for _ in range(5):
        started = time.perf_counter()
        np.copyto(target, source)
        times.append(time.perf_counter() - started)
    return min(times) / len(source) * 1e9


def vector_instructions() -> str:
    from hyperboard.solver.backends.tuned import kernels

    (assembly,) = kernels.predecessors.find.inspect_asm().values()
    counts = {kind: len(re.findall(rf"\tvp.*%{kind}", assembly)) for kind in ("zmm", "ymm")}
    return ", ".join(f"{count} on {kind} registers" for kind, count in counts.items())


def main() -> None:
    options = parser_for(__doc__).parse_args()
    runner, rows = Runner(options.dir, options.launcher), []
    keep_freed_memory()
    for material in options.endings:
        os.unlink(runner.solve_afresh(material, 1)["path"])
    with tempfile.TemporaryDirectory() as cache:  # numba shows only what it has just compiled
        os.environ["HYPERBOARD_CACHE"] = cache
        print(f"Integer vector instructions in the main kernel: {vector_instructions()}")
    for material in options.endings:
        profile = cProfile.Profile()
        profile.runcall(hyperboard.solve, material, options.dir)
        timed = {
            (os.path.basename(file), function): (calls, seconds)
            for (file, _, function), (calls, _, _, seconds, _) in pstats.Stats(
                profile
            ).stats.items()
        }
        (plies, _), (_, seconds) = timed[PHASES["settling"]], timed[PHASES["predecessors"]]
        ending = Ending.from_name(f"{material}.dtc")
        words = 2 * ending.cells // ending.board.squares
        times = [timed[phase][1] for phase in PHASES.values()]
        rows.append([material, *(f"{t:.2f}" for t in (*times, seconds / plies / words * 1e9))])
    print_table(["ending", *PHASES, "ns a word and ply"], rows)
    nanoseconds = copy_nanoseconds()
    print(
        f"Copying memory: {nanoseconds:.2f} ns a word, {16 / nanoseconds:.1f} GB/s read and written"
    )


if __name__ == "__main__":
    main()
