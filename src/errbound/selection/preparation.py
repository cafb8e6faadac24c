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
from errbound.learners.study import Study
from errbound.selection.fold_model import FoldModel, codes_in
from errbound.selection.preprocessing import fit_preprocessor
from errbound.selection.sample import Sample
from errbound.table import Schema

Progress = Callable[[int, int], None]  # steps done, and steps in all


class Choice(NamedTuple):
    """The end of a search."""

    model: FoldModel
    rungs: list[Rung]
    issue: Callable[..., Certificate]  # given the assumptions, notices and digests


class Prepared(NamedTuple):
    preprocessor: Any
    schema: Schema
    labels: tuple[str, ...]
    encoder: Encoder
    study: Study


def prepare(sample: Sample, training: Part, preprocessor: Any, seed: int) -> Prepared:
    table, codes = frames.take_rows(sample.X, training.rows), sample.labels.codes[training.rows]
    if preprocessor is not None:
        preprocessor, table = fit_preprocessor(preprocessor, table, sample.classes[codes])
    labels = tuple(sorted(sample.labels.levels[code] for code in np.unique(codes)))
    y = codes_in(labels, sample.labels.levels)[codes]
    encoder = fit_encoder(table, sample.na)
    study = Study(encoder(table), y, training.starts, encoder.layout, seed)
    return Prepared(preprocessor, table.schema, labels, encoder, study)
