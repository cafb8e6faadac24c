"""Taking training rows from a sample, and fitting to them all that comes before a ladder.

Every learner is handed a `Study` made here, and no other rows. That is what keeps the
certifying rows from the classes, the preprocessor and the encoding.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from errbound import frames
from errbound.certificate import Certificate
from errbound.certify.folds import Part
from errbound.learners.encoding import Encoder, fit_encoder
from errbound.learners.ladder import Rung
from errbound.learners.sparse_encoding import fit_sparse_encoder
from errbound.learners.study import Study
from errbound.selection.fold_model import FoldModel, codes_in
from errbound.selection.preprocessing import fit_preprocessor
from errbound.selection.sample import Sample
from errbound.sparse_rows import to_sparse
from errbound.table import Schema, Table

Progress = Callable[[int, int], None]  # steps done, and steps in all


class Choice(NamedTuple):
    """The end of a search."""

    model: FoldModel
    rungs: list[Rung]
    issue: Callable[..., Certificate]  # given the assumptions, notices and digests
    trimmed: bool  # by the time limit


class Prepared(NamedTuple):
    preprocessor: Any
    schema: Schema
    labels: tuple[str, ...]
    encoder: Encoder
    study: Study


def prepare(sample: Sample, training: Part, preprocessor: Any, seed: int, sparse: bool) -> Prepared:
    """`sparse` says that the learner can take wide sparse input as it is."""
    table, codes = frames.take_rows(sample.X, training.rows), sample.labels.codes[training.rows]
    if preprocessor is not None:
        preprocessor, table = fit_preprocessor(preprocessor, table, sample.classes[codes], sparse)
    labels = tuple(sorted(sample.labels.levels[code] for code in np.unique(codes)))
    y = codes_in(labels, sample.labels.levels)[codes]
    wide = matrix = None
    if not isinstance(table, Table):
        table = to_sparse(table, sample.na)
        wide = fit_sparse_encoder(table)
        table, matrix = wide(table)
    encoder = fit_encoder(table, sample.na, wide)
    study = Study(encoder(table), y, training.starts, encoder.layout, seed, matrix)
    return Prepared(preprocessor, table.schema, labels, encoder, study)
