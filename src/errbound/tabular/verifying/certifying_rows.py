"""Finding again the rows that certified a model, to see how it did on them."""

import dataclasses
import datetime
import math
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from errbound.alignment import require_aligned
from errbound.arrays import Ints
from errbound.data import frames
from errbound.data.labels import Labels
from errbound.data.sample import Sample, read_sample
from errbound.data.sparse_rows import to_sparse
from errbound.data.table import Table
from errbound.data.target import as_classes
from errbound.errors import InputError
from errbound.guarantee.breakdown import Breakdown, certify_fold_classes, count_classes
from errbound.guarantee.evidence.best_fold import BestFold, total_loss
from errbound.guarantee.keys import shuffle_rows
from errbound.guarantee.split import Part
from errbound.report.views import Margins
from errbound.tabular.answers import Price, answers_of
from errbound.tabular.columns import read_rows
from errbound.tabular.criteria.complexity import leads
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.fitting.in_time import period_fold
from errbound.tabular.fitting.independence import without_copies
from errbound.tabular.fitting.sources import recorded_groups
from errbound.tabular.fold_model import codes_in
from errbound.tabular.learners.classical.additive import Additive
from errbound.tabular.learners.classical.hyperplanes import Hyperplanes
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.sparse_encoding import dense_part
from errbound.tabular.roles import part_of

_MOST_MARGINS = 20_000


class CertifyingRows(NamedTuple):
    """The winning fold or, with `all_rows`, all rows outside the pilot slice. In shuffled order."""

    model: FittedClassifier
    X: Any
    labels: Labels  # its `classes` are those that the model can predict
    groups: Ints | None
    price: Price | None = None  # of a goal's threshold

    def certify(self, delta: float | None = None) -> Breakdown:
        if not isinstance(self.model.evidence, BestFold):
            raise InputError(
                "bounds by class need rows that the model was not fitted to; fit without all_rows, "
                "or pass fresh rows to certify_predictions"
            )
        certificate = self.model.certificate
        delta = certificate.delta if delta is None else delta
        choices, rows = self.price or (1, slice(None))
        labels = self.labels._replace(
            truth=self.labels.truth[rows], prediction=self.labels.prediction[rows]
        )
        groups = None if self.groups is None else self.groups[rows]
        found = certify_fold_classes(certificate, labels, groups, delta, choices)
        return count_classes(self.labels, found.certificates)

    def margins(self) -> Margins:
        """Return by how much the true class leads its best rival, for the first 20,000 rows.

        The measure is that of the margin bound if it chose the model, and else probability.
        """
        rows, fold = np.arange(min(len(self.labels.truth), _MOST_MARGINS)), self.model.model
        x, rule = fold.encode(frames.take_rows(self.X, rows)), fold.core.rule
        y = codes_in(fold.core.labels, self.labels.names)[self.labels.truth[rows]]
        wrong = self.labels.truth[rows] != self.labels.prediction[rows]
        chosen = rule.predictor if isinstance(rule, Single) else None
        if self.model.state.criterion == "margin" and isinstance(chosen, Hyperplanes):
            features = chosen.basis.features(dense_part(x))
            lengths = np.linalg.norm(features, axis=1) * (np.linalg.norm(chosen.weights) or 1)
            values = leads(chosen.apply(features), lengths, y).min(axis=1)
            return Margins(np.clip(values, -1, 1), wrong, "cosine to the nearest boundary")
        if self.model.state.criterion == "margin" and isinstance(chosen, Additive):
            halves = np.array([term.weight / 2 for term in chosen.terms])
            total = abs(chosen.bias[1] + halves.sum()) + np.abs(halves).sum()
            votes = chosen.apply(chosen.basis.features(dense_part(x)))[:, 1] / (total or 1)
            return Margins(np.where(y < 0, -1, (2 * y - 1) * votes), wrong, "share of the vote")
        shares = np.pad(fold.probabilities(x), ((0, 0), (0, 1)))  # the last is for unseen labels
        own = shares[rows, y]
        if fold.core.decision:  # the margins are those of the probabilities, before any rule
            wrong = shares[:, :-1].argmax(axis=1) != y
        shares[rows, y] = 0
        return Margins(own - shares.max(axis=1), wrong, "probability")


def certified_sample(model: FittedTable, X: Any, y: Any, groups: Any) -> Sample:
    """Read the data that a model was fitted to, and refuse any other."""
    if X is None or y is None:
        raise InputError("this needs the data that the model was fitted to; pass both X and y")
    if (sample := sample_of(model, X, y, groups)).digest() != model.certificate.data_digest:
        raise InputError(
            "the data differs, in its values or their order, from what the model was fitted to; "
            "pass that data, or for other rows use certify_predictions"
        )
    return sample


def certifying_rows(model: FittedClassifier, X: Any, y: Any, groups: Any) -> CertifyingRows:
    sample, fold = certified_sample(model, X, y, groups), model.model
    part, stated = certifying_part(model, sample)
    rows, names = frames.take_rows(sample.X, part.rows), model.state.texts
    guess = fold.predict(fold.encode(rows))
    known = codes_in(names, guess.levels)
    said = np.append(known, len(names))[guess.codes]
    truth = model.state.places(sample.labels.levels)[sample.labels.codes[part.rows]]
    if not math.isclose(total_loss(truth != said, part.starts), stated, abs_tol=1e-6):
        raise InputError("the model's errors are not those in its certificate; run errbound.verify")
    if (guess.codes < 0).any():
        names = (*names, "(no answer)" + "*" * max(map(len, names)) * ("(no answer)" in names))
    labels = Labels(truth, said, names, sorted(known.tolist()), True, ())
    units = sample.unit_of_row[part.rows] if model.certificate.unit == "group" else None
    price = answers_of(fold, part_of(sample, part.rows)).price() if fold.core.decision else None
    return CertifyingRows(model, rows, labels, units, price)


def sample_of(model: FittedTable, X: Any, y: Any, groups: Any) -> Sample:
    """Read data as the model's own was read. Its digest tells whether it is that data."""
    schema, encoder = model.state.schema, model.state.core.encoder
    evidence = model.evidence
    if groups is None and evidence.group_column is not UNSET:
        groups = recorded_groups(schema, X, evidence.group_column)
    if model.certificate.unit == "group" and groups is None:
        raise InputError("the certificate counts groups; give them too (--group, or groups=)")
    require_aligned(X=X, y=y, groups=groups)
    X = read_rows(schema, X, preprocessed := model.model.takes_raw)
    if encoder.sparse and not preprocessed:
        X = to_sparse(X, width=encoder.sparse.width)
    sample = read_sample(
        X, y, groups, preprocessed, schema.na, schema.verbatim, model.state.core.numeric
    )
    if isinstance(model, FittedClassifier):
        sample = dataclasses.replace(sample, labels=as_classes(sample.labels, model.state.texts))
    if evidence.distinct is not UNSET:
        sample = without_copies(sample, evidence.distinct)
    if sample.table is None or sample.digest() == model.certificate.data_digest:
        return sample
    if preprocessed:
        return (
            dataclasses.replace(sample, table=_times_as_text(sample)) if schema.verbatim else sample
        )
    table = encoder.respelt(sample.table)  # another program may have read NA as a gap, or 007 as 7
    return dataclasses.replace(sample, X=table, table=table)


def _times_as_text(sample: Sample) -> Table:
    """A model with no stored schema took periods, and times that NumPy lacks, for categories."""
    assert sample.table is not None
    kinds = sample.table.kinds
    for name, given in zip(kinds, frames.split(sample.X), strict=True):
        first = next((v for v in frames.to_array(given) if not frames.is_missing(v)), None)
        if isinstance(first, datetime.time | datetime.timedelta) or hasattr(first, "start_time"):
            kinds[name] = "categorical"
    return frames.to_table(sample.X, kinds)


def certifying_part(model: FittedTable, sample: Sample) -> tuple[Part, float]:
    """Return the certifying rows, and the loss that the certificate states for them."""
    evidence = model.evidence
    if isinstance(evidence, BestFold) and evidence.period:
        return period_fold(sample, evidence.period, evidence.seed).certifying, evidence.losses[0]
    shuffle = shuffle_rows(sample, evidence.seed, evidence.plan)
    if isinstance(evidence, BestFold):
        return shuffle.split(evidence.sizes)[model.fold].certifying, evidence.losses[model.fold]
    return shuffle.pilot(evidence.centred).certifying, evidence.loss
