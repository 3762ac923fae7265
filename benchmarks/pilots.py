"""Compare the forecasts of single packed tables' sizes, with a pilot and without, to the truth."""

from benchmarks.common import Runner, parser_for, print_table
from hyperboard.layouts.ending import Ending
from hyperboard.storage.folder import options_of

ENDINGS = (
    *("KRPvKR.dtc", "KQPvKQ.dtc", "KBPvKB.dtc", "KNPvKN.dtc", "KNNvKP.dtc", "KBNvKP.dtc"),
    *("KRPvKN.dtm", "KRPvKB.dtz50", "KRBvKRN.7x7.dtc", "KQRvKBN.7x7.dtc", "KBBNvKR.7x7.dtc"),
)


def main() -> None:
    parser = parser_for(__doc__)
    parser.set_defaults(endings=ENDINGS)
    options = parser.parse_args()
    runner, rows = Runner(options.dir, options.launcher), []
    runner.run("speeds", "--into", speeds := options.dir / "speeds.json")
    for ending in map(Ending.from_name, options.endings):
        words = ending.material, *options_of(ending)
        runner.run("solve", *words)
        (packed,) = runner.run("pack", *words, "--into", options.dir / "packed")
        plan = "dry-run", *words, "--pack", "--speeds", speeds
        (piloted,), (guessed,) = runner.run(*plan), runner.run(*plan, "--pilot", 0)
        ratios = (one["expected_table_bytes"] / packed["bytes"] for one in (piloted, guessed))
        size = f"{packed['bytes'] / 1e6:.1f}"
        rows.append([ending.name, size, piloted["pilot_board"], *map("{:.2f}".format, ratios)])
    print_table(["table", "packed, MB", "pilot", "forecast over measured", "without a pilot"], rows)


if __name__ == "__main__":
    main()
