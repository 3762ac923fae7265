"""`hyperboard dry-run`."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hyperboard.commands import budget_text, planning, selection
from hyperboard.commands import options as shared
from hyperboard.commands.output import emit, note
from hyperboard.jobs.planning.budget import Allotment, Row, scaling, table_rows, total_row
from hyperboard.jobs.planning.dry_run import check_ranks, dry_run
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.planning.pilot import pilots_for
from hyperboard.jobs.planning.plot import check_plot, plot_scaling
from hyperboard.jobs.planning.sizing import Sizer
from hyperboard.jobs.slurm.batch_jobs import NoFitError, group_tables
from hyperboard.jobs.slurm.site import Site, ranks_of
from hyperboard.jobs.solving.status import still_to_solve
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import HyperboardError, InputError
from hyperboard.runtime.units import counted
from hyperboard.storage.folder import Folder


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_campaign(parser)
    planning.add_estimates(parser)
    add, positive = parser.add_argument, shared.positive
    add("--with-smaller", action="store_true", help="also the smaller tables that --dir lacks")
    add("--ranks", type=positive, metavar="N", help="default: 1")
    add("--nodes", type=positive, metavar="N", help="instead of --ranks")
    add("--ranks-per-node", type=positive, metavar="N", help="default: as --speeds has it, or 64")
    add("--memory", type=shared.size, metavar="SIZE", help="does each table fit in this, a rank?")
    add("--time", type=shared.duration, metavar="TIME", help="does each table end within this?")
    add("--jobs", action="store_true", help="size each job as submit would; --job-file does too")
    piloting = "the most to spend on a small board first, as --pack and dtm50 do; 0: never"
    add("--pilot", type=shared.duration, metavar="TIME", help=piloting)
    add("--plot", type=Path, metavar="FILE", help="draw time and cost by nodes: .png, .svg or .pdf")
    add("--trace", action="store_true", help="print the instructions")


def _one_job(options: Namespace, endings: Sequence[Ending], sizer: Sizer) -> list[Allotment]:
    per_node = options.ranks_per_node or (None if options.ranks else sizer.speeds.ranks_per_node)
    ranks = ranks_of(options.ranks, options.nodes, per_node) or 1
    return [Allotment(endings, ranks)] * bool(endings)


def _as_submitted(site: Site, endings: Sequence[Ending], sizer: Sizer) -> list[Allotment]:
    try:
        return [Allotment(*one[:2]) for one in group_tables(endings, site, sizer, site.max_jobs)]
    except NoFitError as error:
        raise HyperboardError(str(error)) from None


def _verdict(
    options: Namespace, rows: dict[Ending, Row], needed: list[Ending], sizer: Sizer
) -> Row:
    """Say whether each table fits, with those that `solve` would make first."""
    limits, ranks = (options.memory, options.time), max(row["ranks"] for row in rows.values())
    unfit = sizer.too_large([*needed, *rows], ranks, *limits)
    for ending, row in rows.items():
        row["fits"] = ending not in unfit
    if not unfit:
        return {"fits": True}
    fewest = sizer.fewest_ranks([*needed, *rows], *limits)
    return {"fits": False, "fewest_ranks": fewest, "too_large": [str(e.material) for e in unfit]}


def run(options: Namespace) -> int:
    named, folder = (
        list(dict.fromkeys(selection.required_campaign_of(options))),
        Folder(options.dir),
    )
    is_one = len(named) == 1 and not (options.with_smaller or options.men or options.file)
    if options.trace and not is_one:
        raise InputError("--trace takes one ending")
    if options.plot:
        check_plot(options.plot)
    check_ranks(options.ranks or 1)
    site = planning.site_of(options) if options.jobs or options.job_file else None
    wanted = with_smaller(named)
    lacking = still_to_solve(folder, wanted, True) if options.confirm else folder.missing(wanted)
    endings = named if is_one else [e for e in lacking if options.with_smaller or e in named]
    needed = [one for one in with_smaller(endings) if one in lacking and one not in endings]
    speeds = planning.speeds_of(options, site.ranks_per_node if site else options.ranks_per_node)
    if options.nodes and options.ranks and not options.ranks_per_node:
        speeds = replace(speeds, ranks_per_node=math.ceil(options.ranks / options.nodes))
    sizer = planning.sizer_of(options, needed + endings, speeds, named[0] if is_one else None)
    jobs = _as_submitted(site, endings, sizer) if site else _one_job(options, endings, sizer)
    if options.trace:
        trace = note if options.json else print
        dry_run(named[0], jobs[0].ranks, sizer.plies(named[0]), options.layout, trace)

    # Only now, so that the jobs are those of submit.
    sizer.pilots = pilots_for(endings, options.pilot, options.pack, note)
    rows = table_rows(jobs, sizer)
    last: Row = {} if is_one else total_row(jobs, rows) | {"metric": named[0].metric.name}
    last |= {"missing": [str(one.material) for one in needed], "scaling": scaling(endings, sizer)}
    if site or options.memory is not None or options.time is not None:
        last |= _verdict(options, rows, needed, sizer) if rows and not site else {"fits": True}
    if is_one:
        last = rows[named[0]] | last
        emit(options, last, budget_text.one_table(named[0], last))
    else:
        for row in rows.values():
            emit(options, row, "")
        text = rows and budget_text.campaign(list(rows.values()), last)
        emit(options, last, text or f"All tables are already in {folder.path}.")
    if options.plot and rows:
        title = named[0].name if is_one else counted(len(rows), "table")
        plot_scaling(last["scaling"], title, options.plot)
    return int(not last.get("fits", True))
