"""`hyperboard uci`."""

from argparse import Namespace
from contextlib import closing

from hyperboard.analysis.probing.uci import MOST_COMMAND_CHARACTERS, Engine
from hyperboard.commands import options as shared
from hyperboard.commands import positions
from hyperboard.runtime.text import read_lines

add_arguments = shared.add_table_options


def run(options: Namespace) -> int:
    positions.require_standard_game(options, "uci")
    with closing(Engine(options.dir, options.metric)) as engine:
        for answer in engine.answers(read_lines("-", MOST_COMMAND_CHARACTERS)):
            print(" ".join(answer.splitlines()), flush=True)
    return 0
