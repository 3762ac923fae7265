"""Changing a table so that every checksum still fits, as a fault before the writing would."""

import h5py

from hyperboard.analysis.verification.differences import position_in_cell
from hyperboard.checksums.digest import Digest
from hyperboard.game.fen import read_fen
from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.runtime.world import World
from hyperboard.storage.compression import Compressor
from hyperboard.storage.format import header_checksum
from hyperboard.storage.reader import Table


def forge(path, fen, code):
    """Give a position another of its side's values. Return its FEN as the table reflects it."""
    position = read_fen(fen).position
    with Table(path) as table:
        ending, storage = table.ending, table.header.storage
        side, cell = ending.index.cell(
            position.men, position.side, position.squares, position.en_passant
        )
        values = [table.span(mover, range(ending.cells)) for mover in SIDES]
    assert values[side][cell] != code
    values[side][cell] = code
    digest = Digest(ending)
    for mover in SIDES:
        digest.add(mover, 0, values[mover])

    chunk, place = divmod(cell, storage.chunk_cells)
    start = chunk * storage.chunk_cells
    path.chmod(0o644)
    with h5py.File(path, "r+") as file:
        group = file[SIDE_NAMES[side]]
        stored = group["values"][start : start + storage.chunk_cells]
        stored[place] = storage.palettes[side].tolist().index(code)
        deflated = Compressor(ending.board, len(stored), 1).deflate(stored)
        group["values"].id.write_direct_chunk((start,), deflated)
        group["checksums"][chunk] = storage.checksum(side, chunk, stored)
        file.attrs.modify("digest", digest.finish(World()).encode())
        file.attrs.modify("checksum", header_checksum(file).encode())
    return position_in_cell(ending, side, cell).fen()
