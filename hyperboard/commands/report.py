"""`hyperboard report`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hyperboard.analysis.web.page import page
from hyperboard.checksums.publication import replace_file
from hyperboard.commands import selection, whole_table
from hyperboard.commands.output import emit
from hyperboard.game.python_chess import python_chess
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.paths import user_path


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_materials(parser)
    parser.add_argument("--output", metavar="FILE", help="default: such as KQvKR.dtc.html")


def _check_output(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):  # so that a slip cannot overwrite a table
        raise InputError(f"--output must end in .html, and {path} does not")
    if path.is_dir() or not os.access(path.parent / ".", os.W_OK) or not path.parent.is_dir():
        raise InputError(f"cannot write {path}")


def run(options: Namespace) -> int:
    with whole_table.opened(options) as sweep:
        name = f"{sweep.material}.{sweep.ending.name.partition('.')[2]}.html"
        path = user_path(options.output or name)
        sweep.world.on_root(lambda: _check_output(path))
        sweep.world.on_all(lambda: python_chess("report", "svg"))
        html = page(sweep)
        sweep.world.on_root(lambda: replace_file(path, html))
    emit(options, {"material": str(sweep.material), "path": path}, f"Wrote {path}")
    return 0
