"""Gradient-boosted trees, on a ladder of rounds, columns and depths.

The code length is that of labels which a machine has not seen. A small table needs every row
scored, so several machines advance in step, each blind to one part of the units, and the
member is their mean.

On a long table the last rows are coded from the earlier ones. Pilots with long steps find out
whether derived columns and deeper trees shorten that code, and how far to go. The member then
covers the same distance in short steps, on all the rows.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.compiled import stream
from errbound.data.graph import Tensor, concatenate
from errbound.data.state import State
from errbound.tabular.learners import gradients
from errbound.tabular.learners.binning import bin_offsets, find_edges, to_bins
from errbound.tabular.learners.boosted_tree import COARSE_BINS, Grower, Growth
from errbound.tabular.learners.derived import PairTable, Ratios, find_ratios, find_tables
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate, Ladder, ScoredRung
from errbound.tabular.learners.training_set import ALL_SCORED, TrainingSet
from errbound.tabular.learners.trees import LEAF, TreeArrays, Trees, join

_ROUNDS = (5, 10, 20, 35, 55, 80, 120, 170, 240, 330, 450, 600)
_PILOT_ROUNDS = (10, 20, 35, 55, 80, 120)
_FINE_BINS = 255  # of a number in a long table
_DEEPER = 4  # levels, for a table on which the first pilots were still gaining at their end
# The member of a long table. Its steps add up to more than the best pilot's, since short ones
# overfit later, and to more still if that pilot was cut off.
_RATE, _GREATEST_RATE = 0.06, 0.12
_NODES_PER_LABEL = 6  # for each row and class, so that deep trees stay quick to fit and to read
_FURTHER, _FURTHER_IF_CUT_OFF = 1.2, 2.0


class _Style(NamedTuple):
    """How a machine grows its trees, and when its ladder ends."""

    growth: Growth
    least_rounds: int
    least_gain: float  # that a rung must make, as in `TrainingSet.bits_behind`
    parts: int = 4  # of the units, each with a machine that is blind to it


_SMALL = _Style(Growth(rate=0.2, depth=3, ridge=0.3, least_rows=3), 35, 0.015)
_LONG_GROWTH = Growth(
    rate=0.2, depth=4, ridge=3.0, least_rows=4, row_share=0.65, column_share=0.8, focus=0.7
)
_LONG = _Style(_LONG_GROWTH, 20, 0.0025)
# To rank, shorter steps and smoother leaves; and so more rounds.
_RANKING = _Style(Growth(rate=0.1, depth=3, ridge=3.0, least_rows=5), 80, 0.0005)
_LONG_RANKING = _Style(_LONG_GROWTH._replace(rate=0.1, ridge=5.0, least_rows=10), 55, 0.0005)


class Boosting(State, frozen=True, tag="Boosting"):
    """Trees whose leaves add to the classes' log odds, or to a number.

    They read the ratios, then the tables, and then the encoded columns.
    """

    trees: Trees
    ratios: Ratios | None = None
    tables: tuple[PairTable, ...] = ()

    @property
    def _derived(self) -> list[Ratios | PairTable]:
        return [self.ratios, *self.tables] if self.ratios else [*self.tables]

    def check(self, layout: Layout, outputs: int) -> None:
        for part in self._derived:
            part.check(layout)
        added = sum(part.width for part in self._derived)
        self.trees.check(layout._replace(numeric=layout.numeric + added), outputs)

    def scores(self, x: Floats) -> Floats:
        if self._derived:
            x = np.ascontiguousarray(np.hstack([*(part(x) for part in self._derived), x]))
        return self.trees.total(x)

    def to_graph(self, x: Tensor) -> Tensor:
        return self.trees.to_graph(concatenate([*(part.to_graph(x) for part in self._derived), x]))


class Loss(NamedTuple):
    """What boosting minimises for a numeric target."""

    set_gradients: Callable[[Floats, Floats, Floats, Floats], None]  # as in `gradients`
    to_scores: Callable[[Floats], Floats] = np.asarray  # from margins to standard scores


_HUBER = Loss(gradients.of_numbers)


class _Binned(NamedTuple):
    """The columns that the trees read."""

    bins: Ints  # (columns, rows)
    edges: list[Floats]  # of the numbers, which come first
    offsets: Ints  # as from `bin_offsets`
    directions: Ints
    ratios: Ratios | None = None
    tables: tuple[PairTable, ...] = ()

    @property
    def words(self) -> str:
        """The end of a rung's name."""
        return ", with derived columns" if self.ratios or self.tables else ""


def _binned(training_set: TrainingSet) -> _Binned:
    numeric, sizes, _ = training_set.layout
    most = _FINE_BINS if training_set.is_long else COARSE_BINS
    edges = find_edges(training_set.x, numeric, training_set.unit_of_row, most)
    bins = np.ascontiguousarray(to_bins(training_set.x, edges).T)
    directions = training_set.directions
    if directions is None:
        directions = np.zeros(len(bins), int)
    return _Binned(bins, edges, bin_offsets(edges, sizes), directions)


def _with_derived(plain: _Binned, training_set: TrainingSet, pilot: "_Machine") -> _Binned | None:
    """Add the ratios, and tables for what a pilot on the plain columns has missed."""
    ratios = find_ratios(training_set)
    slopes = pilot.slopes()
    output = int(np.argmax(slopes.var(axis=1)))
    if training_set.regression:
        target = training_set.y
    else:
        target = training_set.y == output + (len(slopes) == 1)
    split_on = np.concatenate([tree.feature for tree in pilot.trees])
    used = np.bincount(split_on[split_on != LEAF], minlength=len(plain.bins))
    found = find_tables(training_set, target, slopes[output], used)
    columns = [column for _, column in found]
    if ratios:
        columns.insert(0, ratios(training_set.x))
    if not columns:
        return None
    added = np.hstack(columns)
    edges = find_edges(added, added.shape[1], training_set.unit_of_row, _FINE_BINS)
    return _Binned(
        np.ascontiguousarray(np.vstack([to_bins(added, edges).T, plain.bins])),
        edges + plain.edges,
        bin_offsets(edges + plain.edges, training_set.layout.sizes),
        np.pad(plain.directions, (len(edges), 0)),
        ratios,
        tuple(table for table, _ in found),
    )


class _Machine:
    """Boosts on some rows, and keeps the margins of the `held` ones up to date."""

    def __init__(
        self,
        training_set: TrainingSet,
        columns: _Binned,
        held: Bools,
        growth: Growth,
        seed: int,
        loss: Loss,
    ) -> None:
        trained, self.held = np.flatnonzero(~held), np.flatnonzero(held)
        self.trees = list[TreeArrays]()
        self._y, self._outputs = training_set.y[trained], training_set.outputs
        self._state, self._weights = stream(seed), training_set.effective_weights(trained)
        if training_set.regression:  # whose mean is 0
            start, self._set_gradients = np.zeros(1), loss.set_gradients
        else:
            prior = np.log(np.bincount(self._y, self._weights, minlength=self._outputs) + 0.5)
            start, self._set_gradients = prior, gradients.of_classes
            if self._outputs == 2:
                start, self._set_gradients = prior[1:] - prior[0], gradients.of_two_classes
        bins = columns.bins
        if held[: len(trained)].any():
            bins = bins.take(np.concatenate([trained, self.held]), axis=1)
        sizes, numeric = np.diff(columns.offsets), len(columns.edges)
        self._grower = Grower(
            bins, sizes, numeric, len(trained), len(start), growth, columns.directions
        )
        self._start = start.astype(np.float32)[:, None]
        self._margins = np.tile(self._start, len(held))
        self._slopes, self._curves = np.empty((2, len(start), len(trained)), np.float32)

    def advance(self, rounds: int) -> None:
        while len(self.trees) < rounds:
            tree = self._grower.add_tree(self.slopes(), self._curves, self._margins, self._state)
            self.trees.append(tree)

    def slopes(self) -> Floats:
        """Return the trained rows' slopes, and set their curves."""
        self._set_gradients(self._margins, self._y, self._slopes, self._curves)
        if self._weights is not None:
            self._slopes *= self._weights
            self._curves *= self._weights
        return self._slopes

    def held_scores(self) -> Floats:
        """The margins without the starting prior, which calibration puts back."""
        return _per_output((self._margins[:, len(self._y) :] - self._start).T, self._outputs)


def _per_output(margins: Floats, outputs: int) -> Floats:
    """Two classes share one margin."""
    return np.hstack([-margins / 2, margins / 2]) if outputs == 2 else margins


class _Reached(NamedTuple):
    """Machines that have advanced for as long as it paid, and their best rung."""

    columns: _Binned
    growth: Growth
    machines: list[_Machine]
    rounds: int
    trial: ScoredRung
    margins: Floats
    cut_off: bool = False  # whether the last rung still gained


def fit_path(training_set: TrainingSet, ladder: Ladder, loss: Loss = _HUBER) -> list[Candidate]:
    plain, style = _binned(training_set), _style(training_set)
    if training_set.first_scored:
        best, trial = _fly_pilots(training_set, plain, style, loss, ladder)
        return [Candidate(_refit(training_set, best, loss, ladder), trial)]
    run = _run(training_set, plain, style, loss, ladder)
    trees = [tree for machine in run.machines for tree in machine.trees[: run.rounds]]
    return [Candidate(_mean(trees, len(run.machines), plain, training_set.outputs), run.trial)]


def _style(training_set: TrainingSet) -> _Style:
    if not training_set.is_long:
        if training_set.regression:
            return _SMALL
        return _RANKING if training_set.ranking else _SMALL._replace(parts=3)
    style = _LONG_RANKING if training_set.ranking else _LONG
    # A tree's sample grows as the square root of the rows.
    share = style.growth.row_share * (ALL_SCORED / len(training_set.y)) ** 0.5
    return style._replace(growth=style.growth._replace(row_share=share))


def _fly_pilots(
    training_set: TrainingSet, plain: _Binned, style: _Style, loss: Loss, ladder: Ladder
) -> tuple[_Reached, ScoredRung]:
    """Return the best pilot, and the trial that stands for the member."""
    runs = [_run(training_set, plain, style, loss, ladder)]
    if not ladder.is_spent(0.15):
        wider = _with_derived(plain, training_set, runs[0].machines[0])
        if wider:
            runs.append(_run(training_set, wider, style, loss, ladder))
    best = min(runs, key=lambda run: run.trial.bits)
    if best.rounds < _PILOT_ROUNDS[-1] or ladder.is_spent(0.25):
        return best, best.trial

    deep = style._replace(growth=style.growth._replace(depth=style.growth.depth + _DEEPER))
    pair = [best, _run(training_set, best.columns, deep, loss, ladder)]
    best = min(pair, key=lambda run: run.trial.bits)
    # The member is smoother than either pilot, and so is their mean.
    margins = (pair[0].margins + pair[1].margins) / 2
    both = ladder.score(f"mean of two pilots{best.columns.words}", loss.to_scores(margins))
    return best, min(best.trial, both, key=lambda trial: trial.bits)


def _run(
    training_set: TrainingSet, columns: _Binned, style: _Style, loss: Loss, ladder: Ladder
) -> _Reached:
    first, seed = training_set.first_scored, training_set.seed + len(ladder.rungs)
    machines = [
        _Machine(training_set, columns, held, style.growth, seed + number, loss)
        for number, held in enumerate(training_set.held_out(style.parts))
    ]
    if first:
        steps = ladder.in_time(_PILOT_ROUNDS, share=0.35)
        name = f"pilot of {{}} rounds at depth {style.growth.depth}{columns.words}"
    else:
        steps = ladder.in_time(_ROUNDS, share=0.8)
        name = "{} rounds"
    rungs: list[_Reached] = []
    shortest = np.inf
    for rounds in steps:
        margins = np.empty((len(training_set.y) - first, training_set.outputs))
        for machine in machines:
            machine.advance(rounds)
            margins[machine.held - first] = machine.held_scores()
        trial = ladder.score(name.format(rounds), loss.to_scores(margins))
        rungs.append(_Reached(columns, style.growth, machines, rounds, trial, margins))
        enough = training_set.bits_behind(shortest, -style.least_gain)
        if rounds >= style.least_rounds and trial.bits > enough - 1e-4:
            return min(rungs, key=lambda rung: rung.trial.bits)
        shortest = min(shortest, trial.bits)
    return min(rungs, key=lambda rung: rung.trial.bits)._replace(cut_off=True)


def _refit(training_set: TrainingSet, pilot: _Reached, loss: Loss, ladder: Ladder) -> Boosting:
    """Follow the pilot on all the rows. If time is short, keep to its own steps."""
    rounds, rate = pilot.rounds, pilot.growth.rate
    if not ladder.is_spent(0.25):
        distance = rounds * rate * (_FURTHER_IF_CUT_OFF if pilot.cut_off else _FURTHER)
        labels = len(training_set.y) * training_set.outputs
        nodes = float(np.mean([len(tree.feature) for tree in pilot.machines[0].trees]))
        affordable = max(rounds, _NODES_PER_LABEL * labels / nodes)
        rounds = round(min(distance / _RATE, affordable, _ROUNDS[-1]))
        rate = min(distance / rounds, _GREATEST_RATE)
    nothing, seed = np.zeros(len(training_set.y), bool), training_set.seed + len(ladder.rungs)
    growth = pilot.growth._replace(rate=rate)
    machine = _Machine(training_set, pilot.columns, nothing, growth, seed, loss)
    machine.advance(rounds)
    return _mean(machine.trees, 1, pilot.columns, training_set.outputs)


def _mean(trees: Sequence[TreeArrays], machines: int, columns: _Binned, outputs: int) -> Boosting:
    """Join the machines' trees, with thresholds in place of bin numbers."""
    numeric = len(columns.edges)
    binned = join(trees, numeric)
    feature, threshold = binned.feature, binned.threshold.astype(np.float32)
    if numeric:
        numbers = (feature != LEAF) & (feature < numeric)
        uppers = np.concatenate([np.append(inner, 0) for inner in columns.edges])
        threshold[numbers] = uppers[columns.offsets[feature[numbers]] + binned.threshold[numbers]]
    values = _per_output(binned.values, outputs) / machines
    joined = Trees(numeric, binned.roots, feature, threshold, binned.link, values)
    return Boosting(joined, columns.ratios, columns.tables)
