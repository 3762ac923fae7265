"""Checking a table's chunks against their checksums, and its values against its digest."""

from hyperboard.checksums.digest import Digest
from hyperboard.game.men import SIDES
from hyperboard.runtime.errors import DamagedTableError
from hyperboard.runtime.world import World
from hyperboard.storage.reader import Table


def own_chunks(world: World, table: Table) -> range:
    """Return this rank's share of a table's chunks."""
    return range(*(table.chunks * rank // world.size for rank in (world.rank, world.rank + 1)))


def check_bytes(world: World, table: Table) -> None:
    """Raise DamagedTableError on all ranks unless the whole file is sound. Collective."""
    digest = Digest(table.ending)

    def read_share() -> None:
        for side in SIDES:
            for chunk in own_chunks(world, table):
                digest.add(side, chunk * table.chunk_cells, table.chunk(side, chunk))

    def compare(found: str) -> None:
        if found != table.header.digest:
            raise DamagedTableError(f"{table.path} is damaged: its values do not match its digest")

    world.on_all(read_share)
    found = digest.finish(world)
    world.on_all(lambda: compare(found))
