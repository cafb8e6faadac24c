"""One fold's model: everything that stands between a raw row and its label."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.data.sample import InputRows
from errbound.data.schema import ColumnSchema, Kind
from errbound.data.sparse_rows import Sparse, to_sparse
from errbound.data.state import State, require
from errbound.data.table import Categories, Kinds, Table
from errbound.goals.decision import Decision
from errbound.tabular.learners.classical.feature_maps import Landmarks
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.encoding import Encoder
from errbound.tabular.learners.kernel_machine import Kernel
from errbound.tabular.learners.mixture import Mixture
from errbound.tabular.learners.monotone import MonotoneColumns
from errbound.tabular.learners.regression import Regression
from errbound.tabular.learners.scale import Estimates
from errbound.tabular.learners.sparse_encoding import Encoded, Forms
from errbound.tabular.learners.supplied import Supplied
from errbound.tabular.user_steps import Visible, supplied_scores, tabulated, transform

_BLOCK = 20_000  # rows predicted at once


class Core(State, frozen=True, dict=True):
    """The part of a fold's model that errbound fitted, and that the model digest covers."""

    columns: tuple[tuple[str, Kind], ...]  # of the table it reads, after any preprocessor
    labels: tuple[str, ...]  # the classes in its training rows, sorted as text; none for numbers
    encoder: Encoder
    rule: Mixture | Regression | Single
    decision: Decision | None = None  # which takes the place of the likeliest label
    monotone: MonotoneColumns | None = None
    visible: Visible | None = None  # if some of the raw columns were ignored
    from_strings: tuple[ColumnSchema, ...] = ()  # those of `columns` that may come as strings

    def __post_init__(self) -> None:
        require(bool(self.labels) != self.numeric, "list of classes")
        require(len(set(self.labels)) == len(self.labels), "list of classes")
        require(self.encoder.reads(dict(self.columns)), "list of columns")
        require(
            not (self.encoder.sparse and isinstance(self.rule, Single)), "rule for sparse input"
        )
        numeric = {name for name, kind in self.columns if kind == "numeric"}
        require(all(known.name in numeric for known in self.from_strings), "list of columns")
        self.rule.check(self.encoder.layout, len(self.labels) or 1)
        if self.decision:
            self.decision.rule.check(len(self.labels))
        if self.monotone:
            self.monotone.check(dict(self.columns), self.numeric)

    @property
    def numeric(self) -> bool:
        """Whether the target is."""
        return isinstance(self.rule, Regression)

    @cached_property
    def kinds(self) -> Kinds:
        return dict(self.columns)

    @cached_property
    def supplied(self) -> set[int]:
        """The places of the user's estimators that are among its members."""
        members = () if isinstance(self.rule, Single) else self.rule.members
        return {m.predictor.place for m in members if isinstance(m.predictor, Supplied)}

    @property
    def rows_held(self) -> int:
        """How many rows of the data can be read back from it, at least."""
        if self.encoder.shared_by:
            return 0
        if isinstance(self.rule, Single):
            basis = self.rule.predictor.basis
            return len(basis.rows) if isinstance(basis, Landmarks) else 0
        members = [member.predictor for member in self.rule.members]
        return max((len(m.centres) for m in members if isinstance(m, Kernel)), default=0)


@dataclass(frozen=True)
class FoldModel:
    """The core, with the user's own steps as they were fitted in the same fold."""

    preprocessor: Any  # fitted, or None
    core: Core
    estimators: tuple[Any, ...] = ()  # the user's: fitted, or None where it is no member

    @property
    def takes_raw(self) -> bool:
        """Whether it takes rows as the user gives them, and not as the schema reads them."""
        return self.preprocessor is not None or bool(self.estimators)

    def seen(self, raw: Any) -> Any:
        """Return raw rows without the columns that the user's steps are not given."""
        return raw if self.core.visible is None else self.core.visible.select(raw)

    def encode(self, X: InputRows) -> Encoded:
        """Return the rows in the forms that its members read."""
        if self.core.visible is not None:
            X = InputRows(raw=self.seen(X.raw))
        x = self._for_families(X)
        rule = self.core.rule
        if self.core.supplied:
            target = rule.transform if isinstance(rule, Regression) else self.core.labels
            return replace(x, supplied=supplied_scores(self.estimators, X.raw, target))
        return x.dense if x.sparse is None or isinstance(rule, Single) else x

    def _for_families(self, X: InputRows) -> Forms:
        encoder = self.core.encoder
        if not self.core.columns:
            return Forms(np.zeros((len(X), 0), np.float32))
        features = features_of(
            X, self.preprocessor, self.core.kinds, encoder, self.core.from_strings
        )
        if encoder.sparse is None:
            return encoder.forms(features)
        table, matrix = encoder.sparse(features)
        return Forms(encoder(table), matrix)

    def probabilities(self, x: Encoded, threads: int = 1) -> Floats:
        """Return an array of shape (rows, len(core.labels)), for encoded rows."""
        assert not isinstance(self.core.rule, Regression)
        return _in_blocks(self.core.rule.probabilities, x, threads)

    def predict(self, x: Encoded, threads: int = 1) -> Categories:
        """Return the labels of encoded rows: the goal's, or else the likeliest.

        A tie goes to the first as text, and an abstention is a missing value.
        """
        return Categories(_in_blocks(self._decide, x, threads), self.core.labels)

    def _decide(self, x: Any) -> Ints:
        rule = self.core.rule
        decision = self.core.decision
        assert not isinstance(rule, Regression)
        return decision.rule.decide(rule.probabilities(x)) if decision else rule.decide(x)

    def numbers(self, x: Encoded) -> Floats:
        """Return a numeric target's predictions, for encoded rows."""
        assert isinstance(self.core.rule, Regression)
        return _in_blocks(self.core.rule.predictions, x, 1)

    def estimates(self, x: Encoded, threads: int = 1) -> Estimates:
        """Return a numeric target's predictions and scales, for encoded rows."""
        rule = self.core.rule
        assert isinstance(rule, Regression)
        return rule.estimates(_in_blocks(rule.predict, x, threads))

    def intervals(self, x: Encoded) -> tuple[Floats, Floats, Floats]:
        """Return the predictions, and their intervals' lower and upper ends."""
        assert isinstance(self.core.rule, Regression)
        estimates = self.estimates(x)
        return estimates.prediction.copy(), *estimates.interval(self.core.rule.radius)


def _in_blocks(function: Callable[[Any], Array], x: Encoded, threads: int) -> Array:
    size = min(len(x) // threads + 1, _BLOCK)
    if len(x) <= size:
        return function(x)
    blocks = [x[start : start + size] for start in range(0, len(x) or 1, size)]
    if threads == 1:
        return np.concatenate([function(block) for block in blocks])
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(function, blocks)))


def features_of(
    X: InputRows,
    preprocessor: Any,
    kinds: Kinds,
    encoder: Encoder,
    from_strings: tuple[ColumnSchema, ...],
) -> Table | Sparse:
    """Return what an encoder reads. Only raw rows, or a preprocessor's output, need converting."""
    if X.raw is None:
        return X.for_model
    rows = X.raw if preprocessor is None else transform(preprocessor, X.raw)
    if encoder.sparse is not None:
        return to_sparse(rows, encoder.na, encoder.sparse.width)
    return tabulated(rows, kinds, from_strings, encoder.na, preprocessed=preprocessor is not None)


def codes_in(levels: tuple[str, ...], texts: tuple[str, ...]) -> Ints:
    """Return the place of each text among `levels`, or -1."""
    place = {level: code for code, level in enumerate(levels)}
    return np.array([place.get(text, -1) for text in texts])
