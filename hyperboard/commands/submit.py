"""`hyperboard submit`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.dry_run import add_estimates, sizer_of
from hyperboard.commands.output import columns, emit
from hyperboard.jobs.slurm.batch_jobs import plan_jobs, still_to_solve
from hyperboard.jobs.slurm.scripts import submit, write_scripts
from hyperboard.jobs.slurm.site import READERS, Site, module_commands, read_job_file
from hyperboard.runtime.units import format_bytes, format_seconds
from hyperboard.storage.folder import Folder

_SITE_HELP = {
    "partition": "Slurm partition",
    "account": "Slurm account",
    "qos": "Slurm quality of service",
    "launcher": f"default: {Site.launcher}",
    "memory": "the most that a rank can have (4G)",
    "time": "the longest that a job may run before it is requeued (24h)",
    "ranks": "default: the fewest that fit",
}


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_campaign(parser)
    add_estimates(parser)
    add = parser.add_argument
    add("--confirm", action="store_true", help="solve under two layouts")
    add("--scripts", type=Path, default=Path("slurm"), metavar="DIR", help="default: slurm")
    add("--submit", action="store_true", help="also hand the jobs to sbatch")
    add("--job-file", metavar="FILE", help="lines of `key = value` for the options below")
    add("--module", action="append", default=[], help="to load, or such as purge; may be repeated")
    for key, parse in READERS.items():
        add(f"--{key}", type=shared.with_message(parse), help=_SITE_HELP[key])


def _site(options: Namespace) -> Site:
    settings = read_job_file(options.job_file) if options.job_file else {}
    settings["modules"] = sum(map(module_commands, options.module), settings.get("modules", ()))
    given = {key: value for key in READERS if (value := getattr(options, key)) is not None}
    return Site(**settings | given)


def run(options: Namespace) -> int:
    site, folder = _site(options), Folder(options.dir)
    missing = still_to_solve(folder, selection.required_campaign_of(options), options.confirm)
    if not missing:
        emit(options, None, f"All tables are already in {folder.path}.")
        return 0
    jobs = plan_jobs(missing, site, sizer_of(options), options.confirm)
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
    then = f"Logs go to {options.scripts}." if options.submit else f"To submit them, run {chain}"
    emit(options, None, f"{columns(rows, left=3)}\n{then}")
    return 0
