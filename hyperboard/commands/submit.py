"""`hyperboard submit`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.output import columns, emit
from hyperboard.jobs.planning.forecast import measured_sizer
from hyperboard.jobs.slurm.batch_jobs import plan_jobs, still_to_solve
from hyperboard.jobs.slurm.scripts import write_scripts
from hyperboard.jobs.slurm.site import Site, module_commands, read_job_file
from hyperboard.jobs.slurm.submission import submit
from hyperboard.runtime.units import format_bytes, format_seconds
from hyperboard.storage.folder import Folder

# The settings that an option or a job file can give: how each is read, and its help.
_SITE: dict[str, tuple[Callable[[str], Any], str]] = {
    "partition": (str, "Slurm partition"),
    "account": (str, "Slurm account"),
    "qos": (str, "Slurm quality of service"),
    "launcher": (str, f"default: {Site.launcher}"),
    "memory": (shared.size, "the most that a rank can have (4G)"),
    "time": (shared.duration, "the longest that a job may run before it is requeued (24h)"),
    "ranks": (shared.positive, "default: the fewest that fit"),
}


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_campaign(parser)
    shared.add_table_options(parser)
    shared.add_layout(parser)
    shared.add_estimates(parser)
    add = parser.add_argument
    add("--confirm", action="store_true", help="solve under two layouts")
    add("--scripts", type=Path, default=Path("slurm"), metavar="DIR", help="default: slurm")
    add("--submit", action="store_true", help="also hand the jobs to sbatch")
    add("--job-file", metavar="FILE", help="lines of `key = value` for the options below")
    add("--module", action="append", default=[], help="to load, or such as purge; may be repeated")
    for key, (parse, description) in _SITE.items():
        add(f"--{key}", type=parse, help=description)


def _site(options: Namespace) -> Site:
    settings: dict[str, Any] = (
        read_job_file(options.job_file) if options.job_file else {"modules": ()}
    )
    settings["modules"] += sum(map(module_commands, options.module), ())
    given = {key: value for key in _SITE if (value := getattr(options, key)) is not None}
    return Site(**settings | given)


def run(options: Namespace) -> int:
    site, folder = _site(options), Folder(options.dir)
    missing = still_to_solve(folder, selection.required_campaign_of(options), options.confirm)
    if not missing:
        if not options.json:
            print(f"All tables are already in {folder.path}.")
        return 0
    sizer = measured_sizer(shared.network_of(options), options.plies, options.layout)
    jobs = plan_jobs(missing, site, sizer, options.confirm)
    chain = write_scripts(jobs, site, options.scripts, folder.path)
    numbers = submit(chain) if options.submit else {}
    rows = [("job", "number", "after", "ranks", "memory a rank", "time")]
    for job in jobs:
        fields = {
            "name": job.name,
            "script": job.script(options.scripts),
            "after": job.after,
            "ranks": job.ranks,
            "bytes_per_rank": job.bytes_per_rank,
            "seconds": job.seconds,
            "job_id": numbers.get(job.name),
        }
        emit(options, fields, "")
        sizes = str(job.ranks), format_bytes(job.bytes_per_rank), format_seconds(job.seconds)
        rows.append((job.name, numbers.get(job.name, "-"), " ".join(job.after) or "-", *sizes))
    if not options.json:
        print(columns(rows, left=3))
        print(
            f"Logs go to {options.scripts}." if options.submit else f"To submit them, run {chain}"
        )
    return 0
