"""Following the prover's best guess of a strategy, to find the leaves that it relies on.

The *demand* is the cells that play can reach if he keeps to it, and that are not yet proved.
"""

from hyperboard.runtime.arrays import Ints
from hyperboard.runtime.kernels import helper, inline_helper, kernel
from hyperboard.runtime.lines import Line, load, splat, store
from hyperboard.solver.proofs.kernels.fixpoint import (
    Bench,
    back_up,
    close_node,
    list_slices,
    losses_at,
    open_level,
    open_node,
)
from hyperboard.solver.proofs.kernels.graph import (
    DEMAND,
    DEMANDED,
    HALT,
    JOURNAL,
    LAST,
    LEAVES,
    LEVELS,
    MEN,
    NO,
    NODE,
    PLACE,
    STALE,
    STATE,
    TOP,
    YES,
    Geometry,
    Graph,
    Rows,
    bitset,
    count_squares,
    first_square,
    include,
    release,
    signed,
)
from hyperboard.solver.proofs.kernels.guesses import guess, out_of_reach
from hyperboard.solver.proofs.kernels.kings import is_empty
from hyperboard.solver.proofs.kernels.moves import (
    AFTER_PIECES,
    QUIET,
    SORT,
    TARGET,
    after,
    attacker_of,
    before,
    legal_after,
    list_moves,
)

# A leaf's columns, after its placement. The doubt is the level at which it is good for the prover.
DOUBT, REASON = 3, 4
LEAF_COLUMNS = REASON + 1
BY_MEN, BY_CAPTURE, BY_STANDING_PIECE = range(3)  # why it is thought good


@inline_helper
def _note_leaf(graph: Graph, leaves: Rows, move: Ints, doubt: int, reason: int) -> None:
    count = graph.tallies[LEAVES]
    if count < len(leaves):
        leaf, graph.tallies[LEAVES] = leaves[count], count + 1
        leaf[0], leaf[1], leaf[2], leaf[DOUBT], leaf[REASON] = (
            move[0],
            move[1],
            move[2],
            doubt,
            reason,
        )


@inline_helper
def _demand(graph: Graph, bench: Bench, move: Ints, side: int, cells: Line) -> None:
    target = move[TARGET]
    cells = cells & ~bitset(graph, graph.slots[target, 1 - side, DEMAND])
    if not is_empty(cells):
        include(graph, target, 1 - side, DEMAND, cells)
        graph.nodes[graph.slices[target, NODE], STATE] |= DEMANDED
        if move[SORT] & QUIET:
            bench.due[1 - side, graph.slices[target, PLACE], 0] = 1


@helper
def _every_move(
    graph: Graph,
    geometry: Geometry,
    bench: Bench,
    slice_: int,
    side: int,
    cells: Line,
    leaves: Rows,
) -> None:
    for move in bench.moves[: list_moves(graph, geometry, slice_, side, bench.moves)]:
        reached = after(move, side, cells)
        if move[TARGET]:
            unproved = bitset(graph, graph.slots[move[TARGET], 1 - side, LAST])
            _demand(graph, bench, move, side, reached & unproved)
            continue
        reached &= legal_after(geometry, move, side)
        if not is_empty(reached):
            plain, level, by_king = guess(geometry, move, side)
            if level < by_king and is_empty(reached & out_of_reach(move, side)):
                level = by_king
            if level < LEVELS:
                reason = BY_CAPTURE if level > plain else BY_MEN
                _note_leaf(graph, leaves, move, LEVELS - level, reason)


@helper
def _best_move(
    graph: Graph,
    geometry: Geometry,
    bench: Bench,
    slice_: int,
    side: int,
    cells: Line,
    leaves: Rows,
    most_doubt: int,
) -> None:
    """The attacker must make progress, so in the node he has only the earlier plies' losses."""
    moves = bench.moves[: list_moves(graph, geometry, slice_, side, bench.moves)]
    is_attacker = side == attacker_of(moves[0, AFTER_PIECES])
    for move in moves[: 0 if is_attacker else len(moves)]:  # what is needed anyway costs nothing
        cells &= ~before(move, side, bitset(graph, graph.slots[move[TARGET], 1 - side, DEMAND]))
    for level in range(most_doubt + 1):
        for move in moves:
            if is_empty(cells):
                return
            target = move[TARGET]
            if not target:
                _, taken, by_king = guess(geometry, move, side)
                if level not in (taken, by_king):
                    continue
                good = legal_after(geometry, move, side)
                if level < by_king:
                    good &= out_of_reach(move, side)
            elif is_attacker and move[SORT] & QUIET:
                if level != 1:
                    continue
                good = load(graph.words, losses_at(graph, graph.slices[target, PLACE], 1 - side))
            else:
                good = bitset(graph, graph.slots[target, 1 - side, level])
            chosen = cells & before(move, side, good)
            if is_empty(chosen):
                continue
            cells &= ~chosen
            if level and target:
                _demand(graph, bench, move, side, after(move, side, chosen) & good)
            elif level:
                _note_leaf(
                    graph, leaves, move, level, BY_STANDING_PIECE if move[SORT] & QUIET else BY_MEN
                )


@inline_helper
def undo(graph: Graph, bench: Bench, attacker: int) -> tuple[int, int, Line]:
    """Take back the journal's last entry, and return its place, its side and its cells."""
    words, at = graph.words, graph.tallies[TOP]
    place, side, lanes, at = words[at], attacker ^ (words[at + 1] & 1), words[at + 2], at + 3
    store(bench.exits, 0, splat(signed(0)))
    while lanes:
        bench.exits[first_square(lanes)], lanes, at = words[at], lanes & (lanes - 1), at + 1
    graph.tallies[TOP], cells = at, load(bench.exits, 0)
    losses = load(words, losses_at(graph, place, side))
    store(
        words,
        losses_at(graph, place, side),
        losses | cells if side == attacker else losses & ~cells,
    )
    return place, side, cells


@inline_helper
def _is_met(graph: Graph, bench: Bench, place: int, attacker: int) -> bool:
    slots = graph.slots[bench.slices[place]]
    if not slots[0, DEMAND] and not slots[1, DEMAND]:
        return True
    attacking = load(graph.words, losses_at(graph, place, attacker))
    defending = load(graph.words, losses_at(graph, place, 1 - attacker))
    unwon = bitset(graph, slots[attacker, DEMAND]) & attacking
    return is_empty(unwon | bitset(graph, slots[1 - attacker, DEMAND]) & ~defending)


@helper
def replay(graph: Graph, bench: Bench, count: int, attacker: int, most_doubt: int) -> None:
    """Solve a node with a journal, until the attacker wins all that is demanded.

    What is proved is left out of the journal, unless nothing more is asked for.
    """
    ply = met = 0
    for level in range(most_doubt + 1):
        open_level(bench, count, attacker, level)
        since, journal = ply, level > 0 or most_doubt == 0
        while back_up(graph, bench, count, attacker, level, ply, journal) or ply == since:
            ply += 1
            while met < count and _is_met(graph, bench, met, attacker):
                met += 1
            if met == count:
                return
        ply += 2 - (ply & 1)


@kernel
def follow(
    graph: Graph,
    geometry: Geometry,
    bench: Bench,
    nodes: Ints,
    prover: int,
    most_doubt: int,
    leaves: Rows,
) -> None:
    """Pass the demand on from node to node, and to the leaves. Those that it meets become stale."""
    for node in nodes:
        if graph.tallies[HALT] or not graph.nodes[node, STATE] & DEMANDED:
            continue
        attacker = attacker_of(graph.nodes[node, MEN])
        if prover == attacker:
            count = open_node(graph, geometry, bench, node, NO)
            replay(graph, bench, count, attacker, most_doubt)
        else:
            count = list_slices(graph, bench, node)
            for place in range(count):
                for side in range(2):  # the room for the losses holds what has been followed
                    store(graph.words, losses_at(graph, place, side), splat(signed(0)))
                    bench.due[side, place, 0] = 1
        turn = idle = 0
        while not graph.tallies[HALT]:
            if prover == attacker:
                if graph.tallies[TOP] == graph.tallies[JOURNAL]:
                    break
                place, side, cells = undo(graph, bench, attacker)
                cells &= bitset(graph, graph.slots[bench.slices[place], side, DEMAND])
            else:
                place, side, turn, idle = (turn >> 1) % count, turn & 1, turn + 1, idle + 1
                if idle > 2 * count:
                    break
                if not bench.due[side, place, 0]:
                    continue
                bench.due[side, place, 0] = idle = 0
                demand = bitset(graph, graph.slots[bench.slices[place], side, DEMAND])
                cells = demand & ~load(graph.words, losses_at(graph, place, side))
                store(graph.words, losses_at(graph, place, side), demand)
            if is_empty(cells):
                continue
            slice_ = bench.slices[place]
            if side == prover:
                _best_move(graph, geometry, bench, slice_, side, cells, leaves, most_doubt)
            else:
                _every_move(graph, geometry, bench, slice_, side, cells, leaves)
        close_node(graph, bench, count if prover == attacker else 0)
        for slice_ in bench.slices[:count]:
            for side in range(2):
                release(graph, graph.slots[slice_, side, DEMAND])
                graph.slots[slice_, side, DEMAND] = 0
        graph.nodes[node, STATE] = STALE


@kernel
def win_afresh(graph: Graph, geometry: Geometry, bench: Bench, node: int) -> None:
    """Prove a node's demand again, and leave the journal for `find_plies`."""
    count = open_node(graph, geometry, bench, node, YES)
    replay(graph, bench, count, attacker_of(graph.nodes[node, MEN]), 0)
    top = graph.tallies[TOP]
    close_node(graph, bench, count)
    graph.tallies[TOP] = top


@kernel
def find_plies(graph: Graph, cells: Rows, parity: int, plies: Ints) -> None:
    """Fill in the plies that decided some cells, given as slice, lane and bit. Slice 0 has none."""
    words, at = graph.words, graph.tallies[TOP]
    while at < graph.tallies[JOURNAL]:
        lanes = words[at + 2]
        for index in range(len(cells) if (words[at + 1] & 1) == parity else 0):
            slice_, lane, bit = cells[index, 0], cells[index, 1], cells[index, 2]
            if slice_ and words[at] == graph.slices[slice_, PLACE] and lanes >> lane & 1:
                word = words[at + 3 + count_squares(lanes & ~(-1 << lane))]
                plies[index] = words[at + 1] if word >> bit & 1 else plies[index]
        at += 3 + count_squares(lanes)
