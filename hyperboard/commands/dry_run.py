"""`hyperboard dry-run`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.output import columns, emit, note
from hyperboard.game.metrics import DEFAULT_METRIC
from hyperboard.jobs.planning.dry_run import dry_run
from hyperboard.jobs.planning.forecast import forecast, measured_sizer
from hyperboard.jobs.planning.sizing import Sizer
from hyperboard.jobs.planning.speeds import Network
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.units import counted, format_bytes, format_seconds
from hyperboard.storage.folder import Folder


def add_estimates(parser: ArgumentParser) -> None:
    shared.add_layout(parser)
    add, rate = parser.add_argument, shared.rate
    add("--plies", type=int, default=500, metavar="N", help="a guess at the depth (500)")
    add("--bandwidth", type=rate, default="1GB", metavar="SIZE", help="a rank's, a second (1GB)")
    add("--latency", type=shared.duration, default="5us", metavar="TIME", help="of a message (5us)")
    add("--disk-bandwidth", type=rate, default="100MB", metavar="SIZE", help="likewise (100MB)")


def sizer_of(options: Namespace) -> Sizer:
    network = Network(options.bandwidth, options.latency, options.disk_bandwidth)
    return measured_sizer(network, options.plies, options.layout)


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_materials(parser, "such as KRNvKNN")
    add_estimates(parser)
    add = parser.add_argument
    add("--ranks", type=shared.positive, default=1, metavar="N", help="default: 1")
    add("--memory", type=shared.size, metavar="SIZE", help="does it fit in this, for each rank?")
    add("--time", type=shared.duration, metavar="TIME", help="does it end within this?")
    add("--trace", action="store_true", help="print the instructions")


def run(options: Namespace) -> int:
    material = selection.one_material(options)
    ending = Ending(shared.game_of(options), material, options.metric or DEFAULT_METRIC)
    trace = (note if options.json else print) if options.trace else None
    plan = dry_run(ending, options.ranks, options.plies, options.layout, trace)
    report = forecast(plan, sizer_of(options), Folder(options.dir), options.memory, options.time)
    emit(options, report, _for_people(ending, report))
    return int(not report.get("fits", True))


def _for_people(ending: Ending, report: dict[str, Any]) -> str:
    sizes = {key: format_bytes(value) for key, value in report.items() if "bytes" in key}
    phases = (
        f"{k.replace('_', '-')} {format_seconds(v)}" for k, v in report["phase_seconds"].items()
    )
    rows = [
        ("Slices", f"{report['slices']:,}, led by {ending.men[: report['leading_axes']]}"),
        ("Memory", f"{sizes['peak_bytes_per_rank']} on the fullest rank"),
        ("Balance", f"the mean rank has {report['load_balance']:.0%} of the busiest one's work"),
        ("Exchanged", f"at most {sizes['bytes_exchanged']}"),
        ("Disk", f"table at most {sizes['table_bytes']}, journal at most {sizes['journal_bytes']}"),
        ("Time", f"at most {format_seconds(report['seconds'])} ({', '.join(phases)})"),
        ("Missing", " ".join(report["missing"]) or "no smaller table"),
    ]
    calls = [
        (c["name"], f"{c['words']:,}", f"{c['calls']:,}") for c in report["calls_by_primitive"]
    ]
    lines = [
        f"{ending.name} on {counted(report['ranks'], 'rank')}, "
        f"if it ends after {counted(report['plies'], 'ply', 'plies')}: all calls are sound.",
        columns(rows, left=2),
        "",
        columns([("primitive", "words on the fullest rank", "calls"), *calls]),
    ]
    if report.get("fits"):
        lines.append("\nThe job fits.")
    elif fewest := report.get("fewest_ranks"):
        lines.append(f"\nThe job does not fit. It would on {counted(fewest, 'rank')}.")
    elif "fits" in report:
        lines.append("\nThe job does not fit, and no rank count was found on which it would.")
    return "\n".join(lines)
