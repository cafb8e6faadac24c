"""The codes by enumeration, and the ladders' promises."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from errbound.tabular.families import CLASSICAL
from errbound.tabular.learners.classical.additive import Additive, Term, outputs
from errbound.tabular.learners.classical.additive_ladder import AdditivePlan
from errbound.tabular.learners.classical.feature_maps import Inputs, Monomials, make_landmarks
from errbound.tabular.learners.classical.grid import Grid
from errbound.tabular.learners.classical.kernel_ladder import KernelPlan
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.classical.tree import Branch, DecisionTree, Leaf
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.metric import standard_knots

GRID = Grid((np.array([0, 1], "f4"),), np.zeros(1), np.ones(1), (3,))


def draw(rows, seed=0, classes=3):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(4, size=rows)]).astype("f4")
    y = np.where(x[:, 2] % 2 == 1, classes - 1, x[:, 0] > 0)
    return EncodedRows(x, y, np.arange(rows + 1), Layout(2, (4,)), classes)


def trees(depth):
    yield from ((Leaf(counts),) for counts in ((1, 0), (0, 1)))
    if depth:
        subsets = [s for size in (1, 2, 3) for s in itertools.combinations(range(3), size)]
        splits = [Branch(0, (0,)), Branch(0, (1,)), *(Branch(1, subset) for subset in subsets)]
        below = list(trees(depth - 1))
        yield from ((s, *yes, *no) for s, yes, no in itertools.product(splits, below, below))


def test_the_tree_code_sums_to_what_its_grammar_says():
    questions, mass = (1 + 3 / 4) / 2, 1 / 2  # three of the counts 1, 2, ... of codes are possible
    for depth in range(3):
        total = math.fsum(2 ** -DecisionTree(GRID, nodes).bits() for nodes in trees(depth))
        assert total == pytest.approx(mass)
        assert total < 1
        mass = 1 / 2 + questions * mass**2 / 2


@pytest.mark.parametrize(("stumps", "classes"), [(True, 2), (False, 2), (True, 3)])
def test_each_size_of_support_has_at_most_its_share(stumps, classes):
    places = [(0, 0), (1, 0), (1, 1), (1, 2)] + [(0, 1)] * stumps
    terms = [Term(f, place, output, 1) for f, place in places for output in outputs(classes)]
    for k in range(5):
        models = [
            Additive(GRID, stumps, 1, s, (0,) * classes) for s in itertools.combinations(terms, k)
        ]
        share = math.fsum(2 ** -model.support_bits() for model in models) * (k + 1) * (k + 2)
        assert share == pytest.approx(1) if k < 2 else share < 1


def test_weights_and_biases_of_one_support_sum_to_one():
    total = 0.0
    for precision, bias in itertools.product(range(1, 9), range(-99, 100)):
        model = Additive(GRID, True, precision, (Term(0, 0, 1, 1),), (0, bias))
        total += 2**precision * 2 ** (model.support_bits() - model.bits())
    assert total == pytest.approx(1 - 1 / 101)


@pytest.mark.parametrize("family", CLASSICAL)
@pytest.mark.parametrize("classes", [2, 3])
def test_each_ladder_has_a_rung_that_learns_and_rows_do_not_interact(family, classes):
    rows, fresh = draw(300, 0, classes), draw(500, 1, classes)
    plan = CLASSICAL[family].plan(rows, 300)
    steps = list(plan.fit(rows))
    assert len(steps) == len(list(plan.fit(rows.between(0, 20)))) == plan.size
    for step in steps:
        step.predictor.check(rows.layout, classes)
    best = min(
        steps, key=lambda step: np.mean(fresh.scores(step.predictor).argmax(axis=1) != fresh.y)
    )
    scores = fresh.scores(best.predictor)
    assert np.mean(scores.argmax(axis=1) != fresh.y) < 0.04
    assert np.array_equal(
        scores[:9], np.vstack([fresh.between(i, i + 1).scores(best.predictor) for i in range(9)])
    )


def test_a_tree_finds_a_subset_of_categories():
    rows = draw(300)
    small = [s for s in CLASSICAL["tree"].plan(rows, 300).fit(rows) if s.name == "3 leaves"]
    assert small[0].predictor.nodes[0] in (Branch(2, (1, 3)), Branch(2, (0, 2)))


def test_fine_weights_match_logistic_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 3)).astype("f4")
    y = (x @ [2, -1, 0.5] + rng.logistic(size=2000) > 0.5).astype(int)
    rows = EncodedRows(x, y, np.arange(2001), Layout(3, ()), 2)
    *_, last = AdditivePlan(rows, 2000, stumps=False).fit(rows)
    theirs = LogisticRegression(C=2).fit(x, y).predict(x)
    assert np.mean(rows.scores(last.predictor).argmax(axis=1) == theirs) > 0.99


def test_feature_maps_reproduce_their_kernels():
    x = draw(40).x
    inputs = Inputs(standard_knots(x, 2), (4,))
    points, directions = inputs.embed(x), inputs.directions(x)
    cubic = (directions @ directions.T) ** 3
    rbf = 1 + np.exp(-2 * ((points[:, None] - points) ** 2).sum(axis=2))
    for basis, kernel in (
        (Monomials(inputs, 3), cubic),
        (make_landmarks(inputs, x, degree=3), cubic),
        (make_landmarks(inputs, x, gamma=2.0), rbf),
    ):
        assert np.allclose(basis.features(x) @ basis.features(x).T, kernel, atol=1e-3)


def test_evidence_is_the_marginal_likelihood():
    rows = draw(40, classes=2)
    basis = Monomials(Inputs(standard_knots(rows.x, 2), (4,)), 2)
    (step,) = KernelPlan({"": basis}, [0.3]).fit(rows)
    features, targets = basis.features(rows.x), (2 * rows.y - 1) / math.sqrt(2)
    shape = np.eye(40) + features @ features.T / 0.3
    noise = targets @ np.linalg.solve(shape, targets) / 40
    expected = -multivariate_normal(cov=noise * shape).logpdf(targets) / math.log(2)
    assert sum(step.evidence) == pytest.approx(expected)
