"""What the commands that go through one whole table share."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from hyperboard.analysis.mining.listing import Entry
from hyperboard.analysis.mining.sweep import Sweep
from hyperboard.commands import listing, selection
from hyperboard.commands import options as shared
from hyperboard.commands.output import note
from hyperboard.game.men import SIDE_NAMES
from hyperboard.runtime.units import counted
from hyperboard.runtime.world import current_world
from hyperboard.storage.folder import Folder

T = TypeVar("T")


def add_list(parser: ArgumentParser, limit: str = "list no more than N positions") -> None:
    selection.add_materials(parser)
    listing.add_format(parser)
    parser.add_argument("--limit", type=shared.positive, metavar="N", help=limit)


def side_named(name: str | None) -> int | None:
    return None if name is None else SIDE_NAMES.index(name)


@contextmanager
def opened(options: Namespace) -> Iterator[Sweep]:
    """Open the one table that the options name. Collective."""
    world = current_world()
    material = world.on_all(lambda: selection.one_material(options))
    with world.on_all(lambda: Folder(options.dir)) as folder:
        game = world.on_root(lambda: folder.complete(shared.game_of(options), material))
        if "format" in options:
            world.on_all(lambda: listing.format_of(options))
        yield Sweep(world, folder, game, material, options.metric)


def show(
    options: Namespace, sweep: Sweep, name: str, finds: Iterable[T], entry: Callable[[T], Entry]
) -> None:
    """Print finds on rank 0, and then their number as a note. Collective."""
    if sweep.world.rank:
        deque(finds, maxlen=0)
        return
    printed = listing.print_list(options, map(entry, finds), f"{sweep.material}: {name}s")
    if not options.json:
        note(f"{counted(printed, name)} listed")
