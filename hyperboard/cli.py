"""The command line: finding the command, and turning its errors into messages and exit statuses."""

import argparse
import importlib
import io
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from hyperboard.runtime.errors import HyperboardError, InputError
from hyperboard.runtime.paths import user_path
from hyperboard.runtime.signals import catch_stop_signals
from hyperboard.version import VERSION

# Each has a module in `commands`, which is imported only when it is run.
COMMANDS = {
    "solve": "solve endings, and the smaller ones that they need",
    "probe": "look up positions",
    "line": "show best play to the end",
    "analyse": "prove one position's result, without its ending's table",
    "cook": "check studies and games in PGN, by the tables or by proofs",
    "report": "write an HTML page about an ending",
    "uci": "play from the tables in a chess GUI",
    "serve": "answer as Lichess's tablebase does, and show an explorer in the browser",
    "stats": "show a table's counts and longest wins",
    "maximals": "list an ending's deepest positions",
    "zugzwangs": "list an ending's mutual zugzwangs",
    "mine": "list the positions that pass filters, such as having one winning move",
    "sample": "draw random positions with their values, as CSV or numpy arrays",
    "pack": "make tables several times smaller",
    "unpack": "turn packed tables into plain ones, which are faster to read",
    "export": "write Syzygy's files, for engines and GUIs",
    "verify": "check tables",
    "manifest": "write the digests of a folder's tables",
    "crosscheck": "compare every position with an independent solver",
    "dry-run": "forecast what tables will cost, without solving them",
    "speeds": "measure a machine, for dry runs elsewhere",
    "submit": "write Slurm jobs, and submit them on request",
    "status": "show what is done, queued, running, failed and missing",
    "copy": "copy tables to another folder, and verify them there",
    "selftest": "check an installation against known digests",
    "layouts": "list the ways to lay a table out in memory",
}
# These need no ranks. Under a launcher, rank 0 runs them alone.
_SERIAL = (
    "probe", "line", "cook", "uci", "serve", "sample", "manifest", "dry-run", "submit", "status",
    "layouts",
)  # fmt: skip


class _Answered(Exception):
    """`--help` or `--version` was printed. Any other early exit is a failure."""


class _LastValue(argparse.Action):
    """Of an option that takes one value the last counts, and this says so."""

    given = False

    def __call__(self, _: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if flag and self.given and value != getattr(options, self.dest) and _is_first_rank():
            print(f"{flag} is given more than once: only the last is used", file=sys.stderr)
        self.given = True
        setattr(options, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _LastValue)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise _Answered


def _is_first_rank() -> bool:
    from hyperboard.runtime.world import launched_rank

    return launched_rank() == 0


def _run(words: Sequence[str]) -> int:
    if not words or words[0] not in COMMANDS:
        parser = _Parser(prog="hyperboard", description="Solve chess endgames and read the tables.")
        parser.add_argument("--version", action="version", version=f"hyperboard {VERSION}")
        commands = parser.add_subparsers(metavar="COMMAND", required=True)
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(words)
        parser.error("the command comes first")
    name, *rest = words
    if name in _SERIAL and not _is_first_rank():
        return 0
    if name in ("solve", "pack", "unpack", "analyse"):
        catch_stop_signals()  # before the slow imports: SIGUSR1 would kill
    from hyperboard.commands.options import with_message

    command = importlib.import_module(f"hyperboard.commands.{name.replace('-', '_')}")
    parser = _Parser(prog=f"hyperboard {name}", description=COMMANDS[name], allow_abbrev=False)
    parser.register("type", Path, with_message(user_path))
    command.add_arguments(parser)
    status: int = command.run(parser.parse_intermixed_args(rest))
    sys.stdout.flush()
    return status


def _fail(error: BaseException) -> int:
    from hyperboard.runtime import world

    status = getattr(error, "exit_status", 2 if isinstance(error, world.LaunchError) else 1)
    running = world.started_world()
    error = running.explained(error) if running else error
    alone = running is not None and running.size > 1 and not world.is_agreed(error)
    if isinstance(error, KeyboardInterrupt):
        status = 130
    elif not isinstance(error, HyperboardError | world.LaunchError | OSError | MemoryError):
        traceback.print_exception(error)
    elif alone or (running.rank if running else world.launched_rank()) == 0:
        cause = "out of memory" if isinstance(error, MemoryError) else str(error)
        with suppress(OSError):
            print("hyperboard:", " ".join(cause.splitlines()), file=sys.stderr, flush=True)
    elif running is None:
        world.let_rank_zero_speak()
    if running and alone:
        running.abort(status)
    return status


def _prepare_streams() -> None:
    """A closed stream becomes the null device, or else a table's file would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="replace")  # for names that the locale cannot spell


def main(words: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # ranks have a core each, and need no BLAS
    _prepare_streams()
    try:
        return _run(sys.argv[1:] if words is None else words)
    except _Answered:
        return 0
    except BrokenPipeError:
        return 141
    except BaseException as error:
        return _fail(error)
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # or Python would try again as it exits, and complain
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
