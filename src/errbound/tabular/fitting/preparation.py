"""Fitting to some training rows all that comes before a ladder: target, preprocessor, encoding."""

from typing import Any, NamedTuple

import numpy as np

from errbound.data.free_text import find_text
from errbound.data.rungs import Rung
from errbound.data.sample import Sample
from errbound.data.sparse_rows import stays_sparse, to_sparse
from errbound.data.table import Kinds, Table
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.holdout import Subset
from errbound.tabular.fitting.method import Method
from errbound.tabular.fitting.preprocessing import fit_preprocessor, tabulated
from errbound.tabular.fold_model import FoldModel, codes_in
from errbound.tabular.learners.encoding import Encoder, fit_encoder, fit_forms, without_outliers
from errbound.tabular.learners.logarithm import choose_transform
from errbound.tabular.learners.rarity import SHARED_BY, count_units
from errbound.tabular.learners.sparse_encoding import Forms, fit_sparse_encoder
from errbound.tabular.learners.text_scores import add_text_scores
from errbound.tabular.learners.training_set import TrainingSet, units_of
from errbound.tabular.observed import Observed

_STRAY_SHARE, _LEAST_OF_A_CLASS = 0.02, 3  # of the rows; units


class Choice(NamedTuple):
    """The end of a search."""

    model: FoldModel
    rungs: list[Rung]
    evidence: BestFold | AllRows
    trimmed: bool  # by the time limit
    observed: Observed = Observed()


class Prepared(NamedTuple):
    preprocessor: Any
    kinds: Kinds
    labels: tuple[str, ...]
    encoder: Encoder
    training_set: TrainingSet
    rungs: tuple[Rung, ...] = ()  # that chose a numeric target's transform


def without_rare_classes(training: Subset[Sample], method: Method) -> Subset[Sample]:
    """Leave out the classes that few units have, since a model of one would describe them.

    Where many rows are in small classes, or a goal may be about one, only the smallest go.
    """
    sample = training.rows()
    if sample.numbers is not None:
        return training
    codes = sample.labels.codes
    sharing = count_units(codes, units_of(training.starts))[codes]
    rare = sharing < SHARED_BY
    if method.goal or rare.mean() > _STRAY_SHARE:
        rare = sharing < _LEAST_OF_A_CLASS
    if rare.all() or not rare.any():
        return training
    return training.only(~rare)


def prepare(training: Subset[Sample], method: Method, seed: int, fold: int = 0) -> Prepared:
    sample, preprocessor = training.rows(), method.preprocessor
    sparse = method.criterion == "auto"  # the classical families are dense
    table, y, labels = sample.X, sample.y, tuple[str, ...]()
    if preprocessor is not None:
        preprocessor, table = fit_preprocessor(preprocessor, table, y, sparse)
    elif method.estimators and method.families and not stays_sparse(table):
        table = tabulated(table)
    if sample.numbers is None:
        codes, levels = sample.labels.codes, sample.labels.levels
        labels = tuple(sorted(levels[code] for code in np.unique(codes)))
        y = codes_in(labels, levels)[codes]
    units = units_of(training.starts)
    if not method.families:  # so the rows need be no table
        table, encoder = Table({}), Encoder((), (), sample.na, shared_by=SHARED_BY)
        x = Forms(np.zeros((len(y), 0), np.float32))
    elif isinstance(table, Table):
        text = find_text(table.with_gaps(sample.na), method.text)
        encoder, x = fit_forms(table, units, sample.na, text, sparse)
    else:
        wide = fit_sparse_encoder(table := to_sparse(table, sample.na), units)
        table, matrix = wide(table)
        table = without_outliers(table.with_gaps(sample.na), units)
        encoder = fit_encoder(table, units, sample.na, wide)
        x = Forms(encoder(table), matrix)
    training_set = TrainingSet(x.dense, y, training.starts, encoder.layout, seed, x.sparse)
    rungs = tuple[Rung, ...]()
    if sample.numbers is not None:
        training_set, rungs = choose_transform(training_set, fold)
    encoder, training_set = add_text_scores(encoder, training_set)
    return Prepared(preprocessor, table.kinds, labels, encoder, training_set, rungs)
