"""`hyperboard submit`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.output import columns, emit
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.planning.sizing import Sizer
from hyperboard.jobs.planning.speeds import measure
from hyperboard.jobs.slurm import scripts as slurm
from hyperboard.jobs.solving.settings import Settings
from hyperboard.runtime.errors import InputError, quoted
from hyperboard.runtime.text import lines_of, plain
from hyperboard.runtime.units import format_bytes, format_seconds
from hyperboard.storage.folder import Folder

# The settings that an option or a job file can give: how each is read, and its help.
_SITE: dict[str, tuple[Callable[[str], Any], str]] = {
    "partition": (str, "Slurm partition"),
    "account": (str, "Slurm account"),
    "qos": (str, "Slurm quality of service"),
    "launcher": (str, f"default: {slurm.Site.launcher}"),
    "memory": (shared.size, "the most that a rank can have (4G)"),
    "time": (shared.duration, "the longest that a job may run before it is requeued (24h)"),
    "ranks": (shared.positive, "default: the fewest that fit"),
}
_SHORT = {"p": "partition", "A": "account", "q": "qos", "t": "time"}  # as sbatch has them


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
    add("--module", action="append", default=[], help="to load; may be repeated")
    for key, (parse, description) in _SITE.items():
        add(f"--{key}", type=parse, help=description)


def _read_job_file(path: str) -> dict[str, Any]:
    settings: dict[str, Any] = {"modules": ()}
    for number, line in lines_of(path, comments=("//", ";")):
        # The head of a batch script will do as well, so #SBATCH does not start a comment.
        line = re.sub(r'(^"?|\s)#.*', "", plain(line).removeprefix("#SBATCH")).strip()
        if re.fullmatch(r"\[.*\]|---|", line):
            continue
        match = re.fullmatch(r"-{0,2}([A-Za-z]+)(?:\s*[=:]\s*|\s+)([^=:\s].*)", line)
        key, text = (_SHORT.get(match[1], match[1].lower()), match[2]) if match else ("", "")
        text = re.sub(r"^([\"'])([^\"']*)\1$", r"\2", text)
        try:
            if key in ("module", "modules"):
                settings["modules"] += tuple(
                    re.findall(r"[^\s,\"'\[\]]+", text.removeprefix("load "))
                )
            elif key not in _SITE:
                raise InputError(f"{quoted(line)} does not set any of module, {', '.join(_SITE)}")
            elif settings.setdefault(key, _SITE[key][0](text)) != _SITE[key][0](text):
                raise InputError(f"{key} is set twice")
        except (InputError, ArgumentTypeError) as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if settings == {"modules": ()}:
        raise InputError(f"{path} sets nothing")
    return settings


def _site(options: Namespace) -> slurm.Site:
    settings = _read_job_file(options.job_file) if options.job_file else {"modules": ()}
    settings["modules"] += tuple(options.module)
    given = {key: value for key in _SITE if (value := getattr(options, key)) is not None}
    return slurm.Site(**settings | given)


def run(options: Namespace) -> int:
    site, folder = _site(options), Folder(options.dir)
    missing = folder.missing(with_smaller(selection.required_campaign_of(options)))
    if not missing:
        if not options.json:
            print(f"All tables are already in {folder.path}.")
        return 0
    sizer = Sizer(measure(Settings()), shared.network_of(options), options.plies, options.layout)
    jobs = slurm.plan_jobs(missing, site, sizer, options.confirm)
    chain = slurm.write_scripts(jobs, site, options.scripts, folder.path)
    numbers = slurm.submit(chain) if options.submit else {}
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
