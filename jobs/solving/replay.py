"""Reading a stage's plies back from old journals, which any number of ranks may have written."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from hyperboard.game.men import ByColor, by_color
from hyperboard.game.values import loss_in, plies_of, win_in
from hyperboard.jobs.solving.journal import JournalRecord
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.errors import FaultError
from hyperboard.runtime.world import World
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.fixpoint import WonLost
from hyperboard.solver.sparse import Runs, SparseBitset


class Replay:
    """All that it does is collective."""

    def __init__(
        self,
        world: World,
        exchange: Exchange,
        layout: Layout,
        journals: list[Iterator[JournalRecord]],
    ) -> None:
        self._world, self._exchange, self._layout = world, exchange, layout
        self._journals = journals
        self._heads = world.on_all(lambda: [next(records, None) for records in journals])
        self.is_over = False  # until a ply is asked for that the journals lack

    def plies(self, head_start: int) -> Iterator[ByColor[WonLost[SparseBitset]]]:
        """Yield what each ply of a pass decided, in each side's own share."""
        for ply in itertools.count():
            if not self._world.sum([any(self._heads)])[0]:
                break
            yield self._dealt(head_start, ply)
        self.is_over = True

    def _dealt(self, head_start: int, ply: int) -> ByColor[WonLost[SparseBitset]]:
        blocks = self._world.on_all(partial(self._read, head_start, ply))

        def own(side: int, code: int) -> SparseBitset:
            runs = self._exchange.deal(blocks.pop((side, code), []), self._layout, side)
            return SparseBitset(side, side, runs)

        return by_color(lambda side: WonLost(own(side, win_in(ply)), own(side, loss_in(ply))))

    def _read(self, head_start: int, ply: int) -> dict[tuple[int, int], list[Runs]]:
        blocks = defaultdict(list)
        for number, records in enumerate(self._journals):
            if (head := self._heads[number]) and head.head_start < head_start:
                raise FaultError("a pass has ended before its part of the journal")
            while (head := self._heads[number]) and plies_of(head.code) == ply:
                if head.head_start != head_start:
                    break
                blocks[head.side, head.code].append(head.runs)
                self._heads[number] = next(records, None)
        return blocks
