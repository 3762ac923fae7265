"""Operations on words that numba lacks. LLVM turns each into the host's best instructions."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hyperboard.layouts.arrays import Codes, Words
from hyperboard.runtime.kernels import helper

ZERO, ONE, SIXTY_FOUR = np.uint64(0), np.uint64(1), np.uint64(64)
_WORD = ir.IntType(64)


def _instruction(result: Any, emit: Callable[..., Any], arity: int) -> Any:
    """Make a function for kernels out of one that emits LLVM code. Arrays arrive as pointers."""

    def typed(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(kinds, values, strict=True)
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        return result(*kinds), generate

    # numba counts an intrinsic's parameters, so they must be spelled out.
    spelled = {
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a, b),
        4: lambda _, a, b, c, d: typed(a, b, c, d),
    }[arity]
    spelled.__name__ = emit.__name__
    return cast(Any, intrinsic)(spelled)


def _lanes(builder: Any, data: Any, start: Any) -> Any:
    """Return a pointer to 64 elements as one vector."""
    vector = ir.VectorType(data.type.pointee, 64)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _emit_popcount(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


def _emit_lowest_bit(builder: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(1))


def _emit_nonzero(builder: Any, data: Any, start: Any) -> Any:
    vector = builder.load(_lanes(builder, data, start), align=1)
    return builder.bitcast(builder.icmp_unsigned("!=", vector, vector.type(None)), _WORD)


def _emit_blend(builder: Any, data: Any, start: Any, word: Any, code: Any) -> None:
    pointer = _lanes(builder, data, start)
    old = builder.load(pointer, align=1)
    first = builder.insert_element(old.type(None), code, _WORD(0))
    new = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))
    chosen = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
    builder.store(builder.select(chosen, new, old), pointer, align=1)


popcount: Callable[[np.uint64], np.uint64] = _instruction(types.uint64, _emit_popcount, 1)
lowest_bit: Callable[[np.uint64], np.uint64] = _instruction(types.uint64, _emit_lowest_bit, 1)
# nonzero(words, start) has a bit for each of the next 64 words that is not zero.
nonzero: Callable[[Words, int], np.uint64] = _instruction(types.uint64, _emit_nonzero, 2)
# blend(codes, start, word, code) writes the code to those of the next 64 cells that the word names.
blend: Callable[[Codes, int, np.uint64, np.uint16], None] = _instruction(types.void, _emit_blend, 4)


@helper
def rotate(word: np.uint64, by: np.uint64) -> np.uint64:
    last = SIXTY_FOUR - ONE
    return word << (by & last) | word >> ((SIXTY_FOUR - by) & last)


@helper
def only_if(condition: Any, word: np.uint64) -> np.uint64:
    """Return the word or zero, without a branch."""
    return word & (ZERO - np.uint64(condition))
