"""What the commands that list positions from a whole table share."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from hyperboard.analysis.mining.listing import Entry
from hyperboard.analysis.mining.sweep import Sweep
from hyperboard.analysis.probing.wording import depth
from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.listing import add_format, format_of, print_list
from hyperboard.commands.output import note
from hyperboard.game.material import Material
from hyperboard.game.men import SIDE_NAMES
from hyperboard.game.position import Position
from hyperboard.game.values import Value
from hyperboard.runtime.tuning import keep_freed_memory
from hyperboard.runtime.units import counted
from hyperboard.runtime.world import current_world
from hyperboard.storage.folder import Folder

T = TypeVar("T")


def add_arguments(parser: ArgumentParser, limit: str = "list no more than N positions") -> None:
    selection.add_materials(parser, "such as KQvKR, or its GBR code")
    shared.add_table_options(parser)
    add_format(parser)
    parser.add_argument("--limit", type=shared.positive, metavar="N", help=limit)


def side_named(name: str | None) -> int | None:
    return None if name is None else SIDE_NAMES.index(name)


def sweep_of(options: Namespace, folder: Folder, material: Material) -> Sweep:
    """Collective."""
    keep_freed_memory()
    world, game = current_world(), shared.game_of(options)
    ending = world.on_root(lambda: folder.choose(game, material, options.metric))
    return Sweep(world, world.on_all(lambda: folder.table(ending)), material)


@contextmanager
def opened(options: Namespace) -> Iterator[tuple[Sweep, Folder]]:
    """Open the one table that the options name. Collective."""
    world = current_world()
    material = world.on_all(lambda: selection.one_material(options))
    with world.on_all(lambda: Folder(options.dir)) as folder:
        game = world.on_root(lambda: folder.complete(shared.game_of(options), material))
        world.on_all(lambda: format_of(options, game.for_material(material)))
        yield sweep_of(options, folder, material), folder


def value_entry(position: Position, value: Value) -> Entry:
    text = "a draw"
    if value.plies is not None:
        winner = SIDE_NAMES[position.side ^ (value.result == "loss")]
        text = f"{winner.title()} wins, {value.metric} {depth(value)}"
    fields = {"metric": value.metric, "result": value.result, "plies": value.plies}
    return Entry(position, fields, text, result=value.result)


def show(
    options: Namespace, sweep: Sweep, name: str, finds: Iterable[T], entry: Callable[[T], Entry]
) -> None:
    """Print finds on rank 0, and then their number as a note. Collective."""
    if sweep.world.rank:
        deque(finds, maxlen=0)
        return
    printed = print_list(options, map(entry, finds), f"{sweep.material}: {name}s")
    if not options.json:
        note(f"{counted(printed, name)} listed")
