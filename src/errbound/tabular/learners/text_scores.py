"""What the text alone says of the target, as columns that the dense families can read.

Trees and kernels can then weigh it against the other columns. A training row's score comes from
a fit that did not see its unit, as a new row's does.
"""

import dataclasses

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Floats
from errbound.tabular.learners.encoding import Encoder
from errbound.tabular.learners.sparse_ridge import conjugate_gradients, with_intercept
from errbound.tabular.learners.training_set import TrainingSet

_PARTS, _PENALTY, _MOST_CLASSES = 4, 1.0, 10


def add_text_scores(encoder: Encoder, rows: TrainingSet) -> tuple[Encoder, TrainingSet]:
    """Add them if there is text, and another column to weigh it against."""
    parts = min(_PARTS, rows.units)
    if not encoder.texts or rows.sparse is None or not rows.varies or parts < 2:
        return encoder, rows
    from_texts = {name for text in encoder.texts for name in text.names}
    if all(part.column in from_texts for part in encoder.numbers + encoder.categories):
        return encoder, rows
    x, targets = with_intercept(rows.sparse), rows.targets(dtype=np.float32)
    if not rows.regression:  # the last class follows from the others
        commonest = np.argsort(-rows.log_prior, kind="stable")
        targets = targets[:, commonest[:-1][:_MOST_CLASSES]]
    targets = (targets - targets.mean(axis=0)) / targets.std(axis=0)

    def fit(some: Floats) -> Floats:
        start = np.zeros((x.shape[1], targets.shape[1]), np.float32)
        row_weights = rows.effective_weights(some)
        return conjugate_gradients(x[some], targets[some], _PENALTY, start, row_weights)

    scores, weights = np.zeros_like(targets), []
    for part in range(parts):
        unseen = rows.unit_of_row % parts == part
        weights.append(fit(~unseen))
        scores[unseen] = x[unseen] @ weights[-1]
    encoder = replace(encoder, text_scores=np.mean(weights, axis=0, dtype=np.float32))
    dense = encoder.with_scores(rows.x, scores)
    return encoder, dataclasses.replace(rows, x=dense, layout=encoder.layout)
