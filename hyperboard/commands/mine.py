"""`hyperboard mine`."""

from argparse import ArgumentParser, Namespace
from itertools import islice

from hyperboard.analysis.mining.patterns import parse_move, parse_place, parse_plies
from hyperboard.analysis.mining.search import MOST_SEQUENCE, Filters, Mine
from hyperboard.commands import options as shared
from hyperboard.commands import whole_table
from hyperboard.commands.listing import add_discount
from hyperboard.commands.output import emit
from hyperboard.game.board import Board
from hyperboard.game.men import SIDE_NAMES
from hyperboard.game.values import RESULTS
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.units import counted


def add_arguments(parser: ArgumentParser) -> None:
    whole_table.add_list(parser)
    parser.add_argument("--total", action="store_true", help="count the positions, and list none")
    add = parser.add_argument_group("filters, which must all hold").add_argument
    add("--side", choices=SIDE_NAMES, help="the side to move")
    add("--result", choices=RESULTS, help="for the side to move")
    add("--plies", metavar="RANGE", help="the depth of a win or a loss: 20, 20-30 or 20-")
    add(
        "--on",
        action="append",
        default=[],
        metavar="MAN=SQUARES",
        help="repeatable: K=a1, R=a1-d4, P=7, or k=corner,edge,light,dark; small letters are Black",
    )
    add("--only-move", action="store_true", help="exactly one move keeps the win or the draw")
    add("--move", help="and it is this one: Ra1-a8, Ra8 or c8=R")
    add("--underpromotion", action="store_true", help="one keeps the result, and queening does not")
    add("--sequence", type=shared.positive, metavar="N", help="N unique winning moves in a row")
    add_discount(parser)


def _filters(options: Namespace, board: Board) -> Filters:
    filters = Filters(
        side=whole_table.side_named(options.side),
        result=options.result,
        plies=None if options.plies is None else parse_plies(options.plies),
        places=tuple(parse_place(board, text) for text in options.on),
        only_move=options.only_move,
        move=None if options.move is None else parse_move(board, options.move),
        underpromotion=options.underpromotion,
        sequence=options.sequence or 0,
        discount=options.ignore_time_losers,
    )
    if filters.discount and not filters.unique:
        raise InputError("--ignore-time-losers needs --only-move, --move or --sequence")
    if filters.sequence > MOST_SEQUENCE:
        raise InputError(f"--sequence goes up to {MOST_SEQUENCE} moves")
    if options.total and (options.limit or options.format):
        raise InputError("--total lists no positions, so it takes no --limit or --format")
    return filters


def run(options: Namespace) -> int:
    with whole_table.opened(options) as sweep:
        filters = sweep.world.on_all(lambda: _filters(options, sweep.ending.board))
        mine = Mine(sweep, filters)
        if options.total:
            total = mine.total()
            fields = {"material": str(sweep.material), "total": total}
            emit(options, fields, counted(total, "position"))
        else:
            finds = islice(mine.finds(), options.limit)
            whole_table.show(options, sweep, "position", finds, mine.entry)
    return 0
