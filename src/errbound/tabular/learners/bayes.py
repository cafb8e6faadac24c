"""Naive Bayes on binned columns. Leaving a unit out is a subtraction of its counts."""

from functools import cached_property

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import in_place, plain
from errbound.data.graph import Tensor, constant
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.binning import bin_offsets, bins_to_graph, find_edges, to_bins
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.training_set import TrainingSet

_BINS = (4, 10)
_EDGE_ROWS = 10_000  # enough to place so few edges
_PSEUDO_ROWS = (10.0, 1.0)  # added to each class, spread as the column is over all classes


class Bayes(State, frozen=True, tag="Bayes", dict=True):
    edges: tuple[Floats, ...]
    offsets: Ints  # (features + 1,)
    log_likelihood: Floats  # (all bins, classes)

    def check(self, layout: Layout, classes: int) -> None:
        require(len(self.edges) == layout.numeric, "bin edges")
        for inner in self.edges:
            require_array(inner, np.float32, [None], "bin edges")
        require_array(self.offsets, np.int64, [None], "bin offsets")
        require(np.array_equal(self.offsets, bin_offsets(self.edges, layout.sizes)), "bin offsets")
        require_array(self.log_likelihood, np.float64, [self.offsets[-1], classes], "likelihoods")

    @cached_property
    def _all_edges(self) -> Floats:
        return np.concatenate([np.zeros(0, np.float32), *self.edges])

    def scores(self, x: Floats) -> Floats:
        scores = np.zeros((len(x), self.log_likelihood.shape[1]))
        tables = self._all_edges, plain(self.offsets), plain(self.log_likelihood)
        _add_likelihoods(plain(x), len(self.edges), *tables, scores)
        return scores

    def to_graph(self, x: Tensor) -> Tensor:
        bins = bins_to_graph(x, self.edges, len(self.offsets) - 1).astype(np.int64)
        places = (bins + self.offsets[:-1]).reshape(-1)
        return constant(self.log_likelihood).take(places, axis=0).sum(axis=0)


@in_place
def _add_likelihoods(
    x: Floats, numeric: int, edges: Floats, offsets: Ints, log_likelihood: Floats, scores: Floats
) -> None:
    """Add those of each row's bins. A column has one bin more than it has edges."""
    for i in range(len(x)):
        for f in range(len(offsets) - 1):
            place = offsets[f]
            if f < numeric:
                for edge in range(offsets[f] - f, offsets[f + 1] - f - 1):
                    place += x[i, f] > edges[edge]
            else:
                place += np.int64(x[i, f])
            for k in range(scores.shape[1]):
                scores[i, k] += log_likelihood[place, k]


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    y, classes, first = training_set.y, training_set.classes, training_set.first_scored
    weights = training_set.effective_weights()
    if weights is None:
        weights = np.ones(len(y))
    totals, starts = np.bincount(y, weights), training_set.starts[training_set.starts >= first]
    units, candidates = training_set.unit_of_row, []
    for most in ladder.in_time(_BINS if training_set.layout.numeric else _BINS[:1], share=0.5):
        edges = find_edges(training_set.x, training_set.layout.numeric, units, most, _EDGE_ROWS)
        bins, offsets = (
            to_bins(training_set.x, edges),
            bin_offsets(edges, training_set.layout.sizes),
        )
        counts = np.concatenate(
            [
                np.bincount(
                    column.astype(np.int64) * classes + y, weights, minlength=size * classes
                )
                for column, size in zip(bins.T, np.diff(offsets), strict=True)
            ]
        ).reshape(-1, classes)
        shares = (counts.sum(axis=1) + 0.5) / totals.sum()
        for pseudo in _PSEUDO_ROWS:
            scores = np.zeros((starts[-1] - starts[0], len(totals)))
            added = pseudo * shares
            _left_out(bins, y, weights, starts, offsets, counts, totals, added, pseudo, scores)
            binning = f"{most} bins, " if training_set.layout.numeric else ""
            trial = ladder.score(f"{binning}smoothing {pseudo:g}", scores)
            table = np.log((counts + pseudo * shares[:, None]) / (totals + pseudo))
            candidates.append(Candidate(Bayes(tuple(edges), offsets, table), trial))
    return [min(candidates, key=lambda candidate: candidate.trial.bits)]


@in_place
def _left_out(
    bins: Ints,
    y: Ints,
    weights: Floats,
    starts: Ints,
    offsets: Ints,
    counts: Floats,
    totals: Floats,
    added: Floats,
    pseudo: float,
    scores: Floats,
) -> None:
    """Score the rows of each unit by the counts without that unit, then put them back."""
    for unit in range(len(starts) - 1):
        for change in (-1, 1):
            for i in range(starts[unit], starts[unit + 1]):
                totals[y[i]] += change * weights[i]
                for f in range(bins.shape[1]):
                    counts[offsets[f] + bins[i, f], y[i]] += change * weights[i]
            if change == 1:
                break
            for i in range(starts[unit], starts[unit + 1]):
                for k in range(len(totals)):
                    product, scale = 1.0, 1 / (totals[k] + pseudo)
                    for f in range(bins.shape[1]):
                        cell = offsets[f] + bins[i, f]
                        product *= (counts[cell, k] + added[cell]) * scale
                        if product < 1e-200 or f == bins.shape[1] - 1:
                            scores[i - starts[0], k] += np.log(product)
                            product = 1.0
