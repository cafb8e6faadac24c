"""An exported graph in the place of a fold's model, so that the same code counts its losses."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from errbound.arrays import Array, Floats
from errbound.data.sample import InputRows
from errbound.data.table import Categories, Table
from errbound.errors import InputError
from errbound.goals.rules import LikelyClasses
from errbound.tabular.fitted import FittedClassifier, FittedRegressor
from errbound.tabular.fold_model import FoldModel, codes_in

if TYPE_CHECKING:
    from errbound.tabular.export.onnx_file import Runtime


def feed_of(table: Table, inputs: Mapping[str, str]) -> dict[str, Array]:
    """Return a table's values as a user gives them. `inputs` has each column's input."""
    feed = {}
    for column, name in inputs.items():
        values = table.columns[column]
        if isinstance(values, Categories):
            feed[name] = np.array([*values.levels, ""], object)[values.codes]
        else:
            feed[name] = np.asarray(values, np.float64)
    return feed


@dataclass(frozen=True, kw_only=True)
class GraphModel(FoldModel):
    """Answers by running a graph. Its "encoded rows" are the graph's outputs, by name.

    Of its `core`, only the classes, the categories and the goal are used.
    """

    runtime: "Runtime | None"  # None serves to read data
    inputs: Mapping[str, str]  # by column
    _answered: list[Any] = field(default_factory=list)  # the last feed, and its outputs

    def encode(self, X: InputRows) -> Any:
        assert X.table is not None
        assert self.runtime is not None
        feed = feed_of(X.table, self.inputs)
        if not (self._answered and _same_feed(feed, self._answered[0])):
            outputs = self.runtime.run(feed)
            self._require_sound(outputs, len(X.table))
            self._answered[:] = feed, outputs
        return self._answered[1]

    def probabilities(self, x: Any, threads: int = 1) -> Floats:
        return np.column_stack([x[f"probability_{label}"] for label in self.core.labels])

    def predict(self, x: Any, threads: int = 1) -> Categories:
        return Categories(codes_in(self.core.labels, tuple(x["prediction"])), self.core.labels)

    def intervals(self, x: Any) -> tuple[Floats, Floats, Floats]:
        return x["prediction"], x["lower"], x["upper"]

    def _require_sound(self, outputs: dict[str, Array], rows: int) -> None:
        """Require an answer for each row. A goal counts its rule on the probabilities, so the
        graph's own decisions must be that rule's."""
        names = ["prediction", *(f"probability_{label}" for label in self.core.labels)]
        if self.core.numeric:
            names += ["lower", "upper"]
        if any(np.shape(outputs.get(name, 0)) != (rows,) for name in names):
            raise InputError("the graph does not give a model's outputs; export the model again")
        if self.core.decision is None:
            return
        rule = self.core.decision.rule
        probabilities = self.probabilities(outputs)
        follows = np.array_equal(self.predict(outputs).codes, rule.decide(probabilities))
        if isinstance(rule, LikelyClasses):
            labels = np.array(self.core.labels, object)
            sets = [labels[row].tolist() for row in rule.sets(probabilities)]
            lists = [json.dumps(members, ensure_ascii=False) for members in sets]
            follows = follows and lists == list(outputs.get("set", ()))
        if not follows:
            raise InputError(
                "the graph's decisions are not those of its goal's rule; export the model again"
            )


def _same_feed(first: dict[str, Array], second: dict[str, Array]) -> bool:
    return all(
        np.array_equal(values, second[name], equal_nan=values.dtype != object)
        for name, values in first.items()
    )


@dataclass(frozen=True, kw_only=True)
class GraphClassifier(FittedClassifier):
    graph: GraphModel

    @property
    def model(self) -> FoldModel:
        return self.graph


@dataclass(frozen=True, kw_only=True)
class GraphRegressor(FittedRegressor):
    graph: GraphModel

    @property
    def model(self) -> FoldModel:
        return self.graph
