"""The parser's inner step, four numbers at a time.

The compiler vectorises only loops much longer than a sentence, so this one is written out.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 4


def _raise_to(_: Any, values: Any, target: Any, source: Any, gain: Any) -> Any:
    """For i below LANES: values[target + i] = max(itself, values[source + i] + gain).

    Nothing checks the indices. It can be called only from compiled code.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        vector = ir.VectorType(ir.DoubleType(), LANES)
        target, source = (
            builder.bitcast(builder.gep(data, [index]), vector.as_pointer())
            for index in arguments[1:3]
        )
        gains = ir.Constant(vector, ir.Undefined)
        for lane in range(LANES):
            gains = builder.insert_element(gains, arguments[3], ir.IntType(32)(lane))
        old, new = builder.load(target, align=8), builder.fadd(builder.load(source, align=8), gains)
        higher = builder.select(builder.fcmp_ordered(">", new, old), new, old)
        builder.store(higher, target, align=8)
        return context.get_dummy_value()

    return types.void(types.float64[::1], types.int64, types.int64, types.float64), generate


raise_to: Any = intrinsic(_raise_to)
