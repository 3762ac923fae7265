"""A *line* of 64 words as one value, which stays in vector registers. It takes `&`, `|` and `~`.

Where the board is 8x8, its lanes are one man's squares and their bits the packed man's.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from hyperboard.runtime.vectors import WORD, Code, instruction

_VECTOR = ir.VectorType(WORD, 64)
_SQUARES = np.arange(64).reshape(8, 8)
Line = Any


class LineType(types.Type):  # type: ignore[misc]
    pass


@register_model(LineType)
class _LineModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _makes_line(emit: Callable[..., Any]) -> Callable[..., Line]:
    return instruction(emit, LineType("line"))


@_makes_line
def load(code: Code, words: Any, start: Any) -> Any:
    return code.lanes(words, start)


@instruction
def store(code: Code, words: Any, start: Any, line: Any) -> None:
    code.put(words, start, line)


@_makes_line
def splat(code: Code, word: Any) -> Any:
    return code.splat(word)


@instruction
def filled_lanes(code: Code, line: Any) -> Any:
    return code.nonzero(line)


@_makes_line
def only_lanes(code: Code, line: Any, lanes: Any) -> Any:
    return code.select(code.flags(lanes), line, _VECTOR(None))


@_makes_line
def rotated(code: Code, line: Any, by: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    rotate = code.module.declare_intrinsic("llvm.fshl.v64i64", fnty=kind)
    return code.call(rotate, [line, line, code.splat(by)])


def _shuffled(code: Code, vector: Any, order: Any, other: Any = None) -> Any:
    places = ir.Constant(ir.VectorType(ir.IntType(32), np.size(order)), np.ravel(order).tolist())
    return code.shuffle_vector(vector, other or vector, places)


def _exchanged(code: Code, rows: list[Any]) -> list[Any]:
    """Transpose eight vectors of eight words."""
    lanes = np.arange(8)
    for step in (1, 2, 4):
        low = np.where(lanes & step, 8 + lanes - step, lanes)
        pairs = [(rows[n & ~step], low + (n & step), rows[n | step]) for n in range(8)]
        rows = [_shuffled(code, *pair) for pair in pairs]
    return rows


def _swapped(code: Code, line: Any, mask: int, by: int) -> Any:
    """Exchange the bits of a mask with those that are so much higher."""
    shift = code.splat(WORD(by))
    differ = code.and_(code.xor(line, code.lshr(line, shift)), code.splat(WORD(mask)))
    return code.xor(line, code.xor(differ, code.shl(differ, shift)))


def _each(code: Code, name: str, line: Any, bits: int) -> Any:
    vector = ir.VectorType(ir.IntType(bits), 64 * 64 // bits)
    kind, name = ir.FunctionType(vector, [vector]), f"llvm.{name}.v{vector.count}i{bits}"
    done = code.call(code.module.declare_intrinsic(name, fnty=kind), [code.bitcast(line, vector)])
    return code.bitcast(done, _VECTOR)


@_makes_line
def files_mirrored(code: Code, line: Any) -> Any:
    return _each(code, "bitreverse", _shuffled(code, line, _SQUARES[:, ::-1]), 8)


@_makes_line
def ranks_mirrored(code: Code, line: Any) -> Any:
    return _each(code, "bswap", _shuffled(code, line, _SQUARES[::-1]), 64)


@_makes_line
def transposed(code: Code, line: Any) -> Any:
    """Mirror in the long diagonal."""
    rows = _exchanged(code, [_shuffled(code, line, rank) for rank in _SQUARES])
    while len(rows) > 1:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [_shuffled(code, one, np.arange(2 * one.type.count), other) for one, other in pairs]
    (line,) = rows
    for mask, by in ((0x00AA00AA00AA00AA, 7), (0x0000CCCC0000CCCC, 14), (0xF0F0F0F0, 28)):
        line = _swapped(code, line, mask, by)
    return line


@instruction
def transpose_block(code: Code, source: Any, start: Any, target: Any, at: Any) -> None:
    """Copy eight words from each of eight lines, with rows and columns exchanged."""

    def row(words: Any, first: Any, number: int) -> Any:
        place = code.gep(words, [code.add(first, WORD(64 * number))])
        return code.bitcast(place, ir.VectorType(WORD, 8).as_pointer())

    rows = _exchanged(code, [code.load(row(source, start, n), align=8) for n in range(8)])
    for n in range(8):
        code.store(rows[n], row(target, at, n), align=8)


def _define(symbol: Any, operands: int, emit: Callable[..., Any]) -> None:
    @type_callable(symbol)  # type: ignore[untyped-decorator]
    def _typed(_context: Any) -> Any:
        return lambda one, other=None: one if isinstance(one, LineType) else None

    @lower_builtin(symbol, *[LineType] * operands)  # type: ignore[untyped-decorator]
    def _lowered(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit(builder, *values)


for _symbol in (operator.and_, operator.iand):
    _define(_symbol, 2, ir.IRBuilder.and_)
for _symbol in (operator.or_, operator.ior):
    _define(_symbol, 2, ir.IRBuilder.or_)
_define(operator.invert, 1, lambda builder, line: builder.xor(line, _VECTOR([-1] * 64)))
