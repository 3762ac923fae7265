"""Compare the dry run's memory and time with real runs, and show their traffic and journals."""

from benchmarks.common import Runner, parser_for, print_table
from hyperboard.layouts.ending import Ending
from hyperboard.storage.folder import options_of


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 8, 32])
    parser.add_argument("--metric", default="dtc")
    options = parser.parse_args()
    runner, metric = Runner(options.dir, options.launcher), options.metric
    runner.solve_afresh("KvK", 1)  # compiling takes memory that later runs do not
    # The interpreter's own memory is that of solving the smallest ending.
    own = {n: runner.solve_afresh("KvK", n)["peak_bytes_per_rank"] for n in options.ranks}
    rows = []
    for ending in options.endings:
        for ranks in options.ranks:
            real = runner.solve_afresh(ending, ranks, metric)
            table = Ending.from_name(f"{ending}.{metric}")
            words = table.material, *options_of(table), "--metric", metric
            (stats,) = runner.run("stats", *words)
            depths = (stats[s][k] for s in ("white", "black") for k in ("win_plies", "loss_plies"))
            plies = max(int(depth) for counts in depths for depth in counts)
            decided = sum(stats[s][k] for s in ("white", "black") for k in ("win", "loss"))
            (plan,) = runner.run("dry-run", *words, "--ranks", ranks, "--plies", plies)
            measured, predicted = real["peak_bytes_per_rank"], plan["peak_bytes_per_rank"]
            rows.append(
                [
                    ending,
                    ranks,
                    f"{measured / 1e6:.0f}",
                    f"{(measured - own[ranks]) / 1e6:.0f}",
                    f"{predicted / 1e6:.0f}",
                    f"{predicted / measured - 1:+.0%}",
                    f"{real['bytes_exchanged'] / max(1, decided):.2f}",
                    f"{real['journal_bytes'] / real['file_bytes']:.2f}",
                    f"{real['seconds']:.1f}",
                    f"{plan['seconds']:.0f}",
                ]
            )
    memory = ["peak MB", "above the interpreter", "predicted MB", "error"]
    print_table(
        ["ending", "ranks", *memory, "bytes a position", "journal / table", "seconds", "estimated"],
        rows,
    )


if __name__ == "__main__":
    main()
