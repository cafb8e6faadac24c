"""A light builder of ONNX graphs, through which each part of a model says how it is exported.

It only records operators, and `tabular.export.onnx_file` turns them into a file. Tensors have two
axes, with the rows first, and their arithmetic broadcasts as NumPy's does.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints

# All that an exported file may hold, and so all that `verify` will run. Each is standard, gives the
# same answer every time, and ends. One may be added, but none taken away.
ML_OPERATORS = frozenset({"LabelEncoder", "TreeEnsembleRegressor"})
OPERATORS = ML_OPERATORS | {
    *("Abs", "Add", "Div", "Exp", "Floor", "Log", "Max", "Min", "Mod", "Mul", "Pow", "Round"),
    *("Sqrt", "Sub", "Clip", "And", "Or", "Equal", "Greater", "GreaterOrEqual", "IsNaN", "Where"),
    *("ArgMax", "ArgMin", "CumSum", "MatMul", "ReduceMax", "ReduceSum", "Softmax"),
    *("Cast", "Concat", "Gather", "Identity", "Reshape", "Unsqueeze", "Scan"),
    *("Shape", "Slice", "StringConcat", "StringSplit"),
}


@dataclass(frozen=True, eq=False)
class Operation:
    """An operator on some tensors. A graph's "Input" and "Constant" are written as these too."""

    operator: str
    inputs: tuple["Tensor", ...] = ()
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1


@dataclass(frozen=True, eq=False)
class Tensor:
    """One output of an operation. Arrays and numbers that meet it become constants of its type."""

    source: Operation
    dtype: Any
    place: int = 0  # among the operation's outputs

    __array_ufunc__ = None  # so that an array on the left leaves the operator to this class

    def apply(self, operator: str, *others: Any, dtype: Any = None, **attributes: Any) -> "Tensor":
        """Return an operator's result, which has this type unless `dtype` is given."""
        inputs = (self, *map(self.like, others))
        return Tensor(Operation(operator, inputs, attributes), dtype or self.dtype)

    def like(self, value: Any) -> "Tensor":
        """Return a value as a tensor of this type."""
        if isinstance(value, Tensor):
            return value
        # Two axes also keep onnxruntime from fusing a double into a single-precision attribute.
        return constant(np.atleast_2d(np.asarray(value, self.dtype)))

    def __add__(self, other: Any) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.apply("Sub", other)

    def __rsub__(self, other: Any) -> "Tensor":
        return self.like(other) - self

    def __mul__(self, other: Any) -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        """Divide. Whole numbers give a whole number, rounded toward 0."""
        return self.apply("Div", other)

    def __mod__(self, other: Any) -> "Tensor":
        return self.apply("Mod", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.apply("MatMul", other)

    def __gt__(self, other: Any) -> "Tensor":
        return self.apply("Greater", other, dtype=bool)

    def __ge__(self, other: Any) -> "Tensor":
        return self.apply("GreaterOrEqual", other, dtype=bool)

    __radd__ = __add__
    __rmul__ = __mul__

    def equals(self, other: Any) -> "Tensor":
        return self.apply("Equal", other, dtype=bool)

    def is_nan(self) -> "Tensor":
        return self.apply("IsNaN", dtype=bool)

    def astype(self, dtype: Any) -> "Tensor":
        return self if dtype == self.dtype else self.apply("Cast", dtype=dtype, to=np.dtype(dtype))

    def clip(self, low: float, high: float) -> "Tensor":
        return self.apply("Clip", constant(low, self.dtype), constant(high, self.dtype))

    def reshape(self, *shape: int) -> "Tensor":
        return self.apply("Reshape", constant(shape, np.int64))

    def take(self, places: Any, axis: int = 1) -> "Tensor":
        """Return some columns, or rows, as `np.take` does."""
        if not isinstance(places, Tensor):
            places = constant(places, np.int64)
        return self.apply("Gather", places, axis=axis)

    def between(self, start: "Tensor | int", stop: "Tensor | int", axis: int = 0) -> "Tensor":
        """Return a slice along one axis. An end that is a tensor has shape (1,)."""
        ends = [
            e if isinstance(e, Tensor) else constant([e], np.int64) for e in (start, stop, axis)
        ]
        return self.apply("Slice", *ends)

    def sum(self, axis: int) -> "Tensor":
        return self.apply("ReduceSum", constant([axis], np.int64))

    def sum_in_order(self) -> "Tensor":
        """Add the rows one after another, so that the sum is rounded as a loop's is."""
        return self.apply("CumSum", constant(0, np.int64)).take([-1], axis=0)

    def argmax(self) -> "Tensor":
        """Return the place of each row's greatest value. A tie goes to the first."""
        return self.apply("ArgMax", dtype=np.int64, axis=1)

    def where(self, condition: "Tensor", other: Any) -> "Tensor":
        """Keep these values where the condition holds, and take the other elsewhere."""
        return condition.apply("Where", self, self.like(other), dtype=self.dtype)

    def unless(self, condition: "Tensor", other: Any) -> "Tensor":
        """Keep these values, but take the other where the condition holds."""
        return self.like(other).where(condition, self)


def constant(values: Any, dtype: Any = None) -> Tensor:
    array = np.asarray(values, dtype)
    return Tensor(Operation("Constant", attributes={"value": array}), array.dtype.type)


def graph_input(name: str, dtype: Any, shape: tuple[int | str, ...], about: str = "") -> Tensor:
    attributes = {"name": name, "shape": shape, "about": about}
    return Tensor(Operation("Input", attributes=attributes), dtype)


def concatenate(parts: Sequence[Tensor], axis: int = 1) -> Tensor:
    return parts[0].apply("Concat", *parts[1:], axis=axis) if len(parts) > 1 else parts[0]


def padded(rows: Sequence[Array], fill: float) -> Floats:
    """Return rows of unequal lengths as one array of doubles, with at least one column."""
    array = np.full((len(rows), max([1, *map(len, rows)])), fill, np.float64)
    for place, row in enumerate(rows):
        array[place, : len(row)] = row
    return array


def each_row(x: Tensor, width: int, function: Callable[[Tensor], list[Tensor]]) -> list[Tensor]:
    """Apply a function to each row alone, as a tensor of shape (1, width), and stack its results.

    A runtime picks its loops, and so its rounding, by the shapes that it meets. Here those never
    vary, so no row's answer depends on its batch, and nor does the memory that a model needs.
    """
    row = graph_input("", x.dtype, (width,))
    results = [result.reshape(-1) for result in function(row.reshape(1, width))]
    attributes = {"body": ([row], results), "num_scan_inputs": 1}
    rows = x.apply("Shape", dtype=np.int64, end=1)
    spare = x.like(np.zeros(width)).between(rows, 1)  # since a scan needs at least one row
    scan = Operation("Scan", (concatenate([x, spare], axis=0),), attributes, len(results))
    stacked = [Tensor(scan, result.dtype, place) for place, result in enumerate(results)]
    return [result.between(0, rows) for result in stacked]


class TextInput(NamedTuple):
    """A column of text in a graph, with the level that each known spelling is read as."""

    texts: Tensor
    spellings: Mapping[str, str | None]  # None is a missing value


def look_up(columns: Sequence[Tensor], tables: Sequence[Mapping[str, float]]) -> Tensor:
    """Return each text's value in its column's table, or 0. Spaces around a text are dropped."""
    texts = concatenate(columns)
    # A first word is split off, which trims the rest. An empty text then has only that one piece.
    lengthened = texts.like("- ").apply("StringConcat", texts)
    split = Operation("StringSplit", (lengthened,), {"maxsplit": 1}, outputs=2)
    rest = Tensor(split, object).between(-1, 2, axis=2).reshape(-1, len(columns))
    trimmed = rest.where(Tensor(split, np.int64, 1) > 1, "")

    prefixes = [f"{place}:" for place in range(len(tables))]
    values: dict[str, float] = {}
    for prefix, table in zip(prefixes, tables, strict=True):
        values |= {prefix + text: float(value) for text, value in table.items()}
    keys = texts.like(prefixes).apply("StringConcat", trimmed)
    return keys.apply(
        "LabelEncoder",
        dtype=np.float32,
        keys_strings=list(values),
        values_floats=list(values.values()),
        default_float=0.0,
    )


class TreeNodes(NamedTuple):
    """Trees that lie end to end, with an entry for each node in all but `roots`."""

    roots: Ints
    feature: Ints  # negative at a leaf
    threshold: Floats
    is_number: Array  # a row goes left if its number is at most the threshold, or its code equal
    left: Ints  # at a leaf, the number that stands for it
    right: Ints


def reached_leaves(x: Tensor, nodes: TreeNodes) -> Tensor:
    """Return the number of the leaf that a row of single floats reaches in each tree.

    The operator's own sum would be in single precision, and in an order that varies with threads.
    """
    places = np.arange(len(nodes.feature))
    tree = np.searchsorted(nodes.roots, places, side="right") - 1
    root = nodes.roots[tree]
    is_leaf = nodes.feature < 0
    modes = np.array(["BRANCH_EQ", "BRANCH_LEQ", "LEAF"], object)
    leaves = x.apply(
        "TreeEnsembleRegressor",
        n_targets=len(nodes.roots),
        nodes_treeids=tree.tolist(),
        nodes_nodeids=(places - root).tolist(),
        nodes_featureids=np.maximum(nodes.feature, 0).tolist(),
        nodes_modes=modes[np.where(is_leaf, 2, nodes.is_number)].tolist(),
        nodes_values=np.where(is_leaf, 0.0, nodes.threshold).tolist(),
        nodes_truenodeids=np.where(is_leaf, 0, nodes.left - root).tolist(),
        nodes_falsenodeids=np.where(is_leaf, 0, nodes.right - root).tolist(),
        target_treeids=tree[is_leaf].tolist(),
        target_nodeids=(places - root)[is_leaf].tolist(),
        target_ids=tree[is_leaf].tolist(),
        target_weights=nodes.left[is_leaf].astype(float).tolist(),
    )
    return leaves.astype(np.int64).reshape(-1)
