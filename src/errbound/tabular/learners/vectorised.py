"""Small operations that the compiler can turn into vector instructions, and a hint to the cache.

They use only IEEE additions and multiplications in a fixed order, so unlike a library's `exp`
they give the same bits on every machine. benchmarks/low_level.py times each beside a plain loop.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from errbound.compiled import inner
from errbound.data.graph import Tensor, constant

_LOG2_E, _LN_2 = np.float32(1.442695041), np.float32(0.693359375)
_LN_2_EXCESS = np.float32(2.12194440e-4)  # _LN_2 is short, so that its multiples are exact
_TERMS = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))


@inner
def decay(x: np.float32) -> np.float32:
    """Return exp(-x) for x >= 0, to 3e-7 of its size. It is level past 60."""
    x = min(x, np.float32(60))
    halvings = np.floor(x * _LOG2_E + np.float32(0.5))
    rest = (halvings * _LN_2 - x) - halvings * _LN_2_EXCESS
    a, b, c, d, e, f, g = _TERMS
    series = (((((a * rest + b) * rest + c) * rest + d) * rest + e) * rest + f) * rest + g
    power = np.int32(np.int32(np.float32(127) - halvings) << 23).view(np.float32)
    return np.float32(series * power)


def decay_to_graph(x: Tensor) -> Tensor:
    """Export `decay` to the last bit. A kernel's large coefficients would magnify any other."""
    x = x.apply("Min", 60)
    halvings = (x * _LOG2_E + 0.5).apply("Floor")
    rest = (halvings * _LN_2 - x) - halvings * _LN_2_EXCESS
    series = rest * _TERMS[0] + _TERMS[1]
    for term in _TERMS[2:]:
        series = series * rest + term
    powers = constant(0.5 ** np.arange(88), np.float32)
    return series * powers.take(halvings.astype(np.int64), axis=0)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, element: Any) -> Any:
    """Emit the address of array.flat[at], as a pointer to `element`."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), element.as_pointer())


def _add_four(_: Any, sums: Any, at: Any, values: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        four = ir.VectorType(ir.FloatType(), 4)
        target = _address(context, builder, signature.args[0], arguments[0], arguments[1], four)
        source = _address(context, builder, signature.args[2], arguments[2], arguments[3], four)
        total = builder.fadd(builder.load(target, align=4), builder.load(source, align=4))
        builder.store(total, target, align=4)
        return context.get_dummy_value()

    if all(kind.dtype == types.float32 and kind.layout == "C" for kind in (sums, values)):
        return types.void(sums, types.int64, values, types.int64), emit
    return None


# In compiled code: sums.flat[at : at + 4] += values.flat[start : start + 4], in one instruction.
add_four: Any = intrinsic(_add_four)


def _fetch(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, word = ir.IntType(8), ir.IntType(32)
        address = _address(context, builder, signature.args[0], arguments[0], arguments[1], byte)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        for_reading, in_every_cache, as_data = word(0), word(3), word(1)
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, for_reading, in_every_cache, as_data])
        return context.get_dummy_value()

    return (types.void(array, types.int64), emit) if array.layout == "C" else None


# In compiled code: start loading array.flat[at] into the cache. It changes no result.
fetch: Any = intrinsic(_fetch)
