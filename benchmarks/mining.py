"""Time the commands that read a whole table, and measure their memory."""

import os
import shlex
import subprocess
import sys
import time

from benchmarks.common import Runner, parser_for, print_table

QUERIES = (
    "zugzwangs",
    "maximals",
    "stats --row",
    "mine --only-move --total",
    "mine --only-move --result win --plies 60-",
    "mine --sequence 3 --plies 60- --total",
    "verify --deep",
)


def measure(command: list[str]) -> list[str]:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        lines = sum(1 for _ in process.stdout or ())
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{shlex.join(command)} failed")
    seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return [f"{lines:,}", *(f"{s:.1f}" for s in seconds), f"{usage.ru_maxrss * 1024 / 1e6:.0f}"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.set_defaults(endings=["KRBvKR"])
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--query", action="append", help="repeatable; default: one of each kind")
    options = parser.parse_args()
    runner, rows = Runner(options.dir, options.launcher), []
    runner.run("solve", *options.endings, ranks=options.ranks)
    runner.run("verify", "KvK", "--metric", "dtc", "--deep")  # compiles the kernels
    launcher = [*shlex.split(options.launcher), str(options.ranks)] if options.ranks > 1 else []
    for ending in options.endings:
        for query in options.query or QUERIES:
            words = [*shlex.split(query), ending, "--metric", "dtc", "--dir", str(options.dir)]
            command = [*launcher, sys.executable, "-m", "hyperboard", *words]
            rows.append([ending, f"`{query}`", *measure(command)])
    print_table(["ending", "command", "lines", "seconds", "core-seconds", "MB a rank"], rows)


if __name__ == "__main__":
    main()
