"""A dry run's rows, put for people."""

from collections.abc import Sequence

from hyperboard.commands.output import columns
from hyperboard.jobs.planning.budget import Row
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.units import counted, format_bytes, format_seconds

MOST_NAMES = 12


def _hours(core_hours: float) -> str:
    return f"{core_hours:,.0f}" if core_hours >= 100 else f"{core_hours:.2g}"


def _names(materials: Sequence[str]) -> str:
    more = len(materials) - MOST_NAMES
    return " ".join(materials[-MOST_NAMES:]) + f" and {more:,} smaller ones" * (more > 0)


def _costs(row: Row) -> list[tuple[str, str]]:
    size = {key: format_bytes(value) for key, value in row.items() if "bytes" in key}
    ranks = f"{counted(row['ranks'], 'rank')}, {counted(row['nodes'], 'node')}"
    time = f"{format_seconds(row['expected_seconds'])} (at most {format_seconds(row['seconds'])})"
    source = f"by a pilot on {row['pilot_board']}" if row["pilot_board"] else "without a pilot"
    return [
        ("Size", f"{'up to ' * (row.get('jobs', 1) > 1)}{ranks}"),
        ("Memory", f"{size['peak_bytes_per_rank']} on the fullest rank"),
        ("Time", f"{time}, {_hours(row['core_hours'])} core-hours"),
        (
            "Disk",
            f"{size['expected_plain_bytes']} (at most {size['table_bytes']}) in "
            f"{counted(row['files'], 'file')}, {size['expected_peak_disk_bytes']} at the peak",
        ),
        (
            "Packed",
            f"{size['expected_packed_bytes']} ({source}), "
            f"{size['expected_packed_peak_disk_bytes']} at the peak",
        ),
        ("Journal", f"{size['expected_journal_bytes']} (at most {size['journal_bytes']})"),
        ("Exchanged", f"at most {size['bytes_exchanged']}"),
    ]


def _missing(row: Row) -> tuple[str, str]:
    hint = ", which --with-smaller would add"
    return "Missing", _names(row["missing"]) + hint if row["missing"] else "no smaller table"


def _ending(row: Row) -> list[str]:
    """The table of node counts, and whether the job fits."""
    lines = []
    if row["scaling"]:
        head = "nodes", "ranks", "time", "core-hours", "memory a rank, at least", "more pay"
        counts = [
            (
                *(
                    f"{one['nodes']:,}",
                    f"{one['ranks']:,}",
                    format_seconds(one["expected_seconds"]),
                ),
                *(_hours(one["core_hours"]), format_bytes(one["least_bytes_per_rank"])),
                "-" if one["nodes"] == 1 else "yes" if one["pays"] else "no",
            )
            for one in row["scaling"]
        ]
        lines += ["", "As one job:", columns([head, *counts], left=0)]
    if row.get("fits"):
        lines.append("\nThe job fits.")
    elif "fits" in row:
        unfit = f"\nThe job does not fit, because of {_names(row['too_large'][::-1])}."
        fewest = row["fewest_ranks"]
        then = f"It would on {counted(fewest, 'rank')}." if fewest else "No rank count was found."
        lines.append(f"{unfit} {then}")
    return lines


def one_table(ending: Ending, row: Row) -> str:
    facts = [
        *_costs(row),
        ("Depth", f"about {counted(row['expected_plies'], 'ply', 'plies')}"),
        ("Slices", f"{row['slices']:,}, led by {ending.men[: row['leading_axes']]}"),
        ("Balance", f"the mean rank has {row['load_balance']:.0%} of the busiest one's work"),
        _missing(row),
    ]
    calls = [(c["name"], f"{c['words']:,}", f"{c['calls']:,}") for c in row["calls_by_primitive"]]
    lines = [
        f"{ending.name} on {counted(row['ranks'], 'rank')}, "
        f"if it ends within {counted(row['plies'], 'ply', 'plies')}: all calls are sound.",
        columns(facts, left=2),
        "",
        columns([("primitive", "words on the fullest rank", "calls"), *calls]),
    ]
    return "\n".join(lines + _ending(row))


def campaign(rows: Sequence[Row], total: Row) -> str:
    head = "table", "ranks", "nodes", "memory a rank", "time", "at most", "core-hours"
    tables = [
        (
            *(row["name"], f"{row['ranks']:,}", f"{row['nodes']:,}"),
            format_bytes(row["peak_bytes_per_rank"]),
            *(format_seconds(row["expected_seconds"]), format_seconds(row["seconds"])),
            _hours(row["core_hours"]),
            *(format_bytes(row[f"expected_{kind}_bytes"]) for kind in ("plain", "packed")),
            *(format_bytes(row["expected_peak_disk_bytes"]), f"{row['files']:,}"),
        )
        for row in rows
    ]
    chain = f"{format_seconds(total['chain_seconds'])}: {' > '.join(total['chain'])}"
    lines = [
        columns([(*head, "disk", "packed", "at the peak", "files"), *tables]),
        f"\n{counted(total['tables'], 'table')} in {counted(total['jobs'], 'job')}"
        + ", one after another" * (total["jobs"] > 1),
        columns([*_costs(total), ("Longest chain", chain), _missing(total)], left=2),
    ]
    return "\n".join(lines + _ending(total))
