"""Compare `solve_seconds` on one rank and two, and in dtc and dtm. Also time the smallest job."""

import os
import statistics
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from benchmarks.common import Runner, parser_for, print_table


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    runner = Runner(options.dir, options.launcher)
    pair = [runner, Runner(options.dir / "second", options.launcher)]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HYPERBOARD_CACHE"] = cache
        first, *later = (runner.solve_afresh("KQvK", 1)["seconds"] for _ in range(4))
        print(f"KQvK: {first:.1f} s with compiling, then {statistics.median(later):.2f} s\n")
        rows = []
        for ending in options.endings:
            runs = defaultdict(list)
            for _ in range(options.repeat):
                for ranks, metric in ((1, "dtc"), (2, "dtc"), (2, "dtm")):
                    runs[f"{ranks} {metric}"].append(runner.solve_afresh(ending, ranks, metric))
                # Two separate jobs show how much the cores slow each other down.
                with ThreadPoolExecutor(2) as pool:
                    runs["pair"] += pool.map(Runner.solve_afresh, pair, [ending] * 2, [1] * 2)
            one, two, mate, both = (
                statistics.median(run["solve_seconds"] for run in kind) for kind in runs.values()
            )
            figures = one, two, one / two, 2 * one / both, mate, mate / two
            rows.append([ending, *(f"{figure:.2f}" for figure in figures)])
    head = ["1 rank, s", "2 ranks, s", "speed-up", "of two separate jobs", "dtm, s", "dtm / dtc"]
    print_table(["ending", *head], rows)


if __name__ == "__main__":
    main()
