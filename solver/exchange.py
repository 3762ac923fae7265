"""The part of Y that keeps ghost slices up to date. Both functions are collective."""

import numpy as np

from hyperboard.layouts.arrays import Ints, Words, starts_of
from hyperboard.layouts.partition import Halo
from hyperboard.runtime.world import Message, World
from hyperboard.solver.primitives import Runs


def exchange_plane(world: World, halo: Halo, plane: Words) -> None:
    """Copy the owners' slices over the ghosts of a plane, given as [slot, word]."""
    sends: list[Message] = []
    for peer, slots in halo.sends.items():
        sends += [(peer, plane[slot]) for slot in slots]
    world.exchange(
        sends, [(peer, plane[slot]) for peer, slots in halo.receives.items() for slot in slots]
    )


def _entries(runs: Runs, chosen: Ints) -> list[slice]:
    """Return where the chosen runs lie among the entries, with neighbours merged."""
    if not len(chosen):
        return []
    starts = starts_of(runs.counts)
    breaks = np.flatnonzero(np.diff(chosen) > 1)
    firsts, lasts = chosen[np.r_[0, breaks + 1]], chosen[np.r_[breaks, -1]]
    return list(map(slice, starts[firsts].tolist(), starts[lasts + 1].tolist()))


def exchange_runs(world: World, halo: Halo, own: Runs) -> Runs:
    """Send the neighbours their part of a sparse set, and return the part in our ghosts."""
    tables: dict[int, Ints] = {}
    entries: list[Message] = []
    for peer, slots in halo.sends.items():
        place = np.minimum(np.searchsorted(slots, own.slots), len(slots) - 1)
        chosen = np.flatnonzero(slots[place] == own.slots)
        tables[peer] = np.array([place[chosen], own.counts[chosen]])
        spans = _entries(own, chosen)
        for column in (own.words, own.bits) if spans else ():
            parts = [column[span] for span in spans]
            entries.append((peer, parts[0] if len(parts) == 1 else np.concatenate(parts)))

    sizes = np.zeros((len(halo.receives), 2), np.int64)  # [peer] -> runs, entries
    world.exchange(
        [(peer, np.array([table.shape[1], table[1].sum()])) for peer, table in tables.items()],
        list(zip(halo.receives, sizes, strict=True)),
    )
    run_starts, entry_starts = starts_of(sizes[:, 0]), starts_of(sizes[:, 1])
    table = np.empty((2, run_starts[-1]), np.int64)
    words, bits = np.empty(entry_starts[-1], np.uint32), np.empty(entry_starts[-1], np.uint64)
    receives: list[Message] = []
    for index, peer in enumerate(halo.receives):
        runs, span = slice(*run_starts[index : index + 2]), slice(*entry_starts[index : index + 2])
        receives += [(peer, part) for part in (*table[:, runs], words[span], bits[span])]
    world.exchange([(peer, row) for peer in tables for row in tables[peer]] + entries, receives)
    first_ghosts = np.array([slots.start for slots in halo.receives.values()], np.int64)
    return Runs(table[0] + np.repeat(first_ghosts, sizes[:, 0]), table[1], words, bits)
