import itertools

import numpy as np
import pytest
from scipy import stats

from errbound import InputError
from errbound.simulate import FiniteTable, GaussianMixture, PlantedLists, PolynomialBoundary

TABLE = FiniteTable([[30, 10, 0], [5, 15, 10], [2, 8, 20]], [[0.5], [-1], [7]])
SOURCES = {
    "table": TABLE,
    "gaussians": GaussianMixture(
        [[0, 0], [2, 1], [-1, 2]],
        [[[1, 0.8], [0.8, 1]], [[0.3, 0], [0, 2]], [[1, -0.5], [-0.5, 1]]],
        weights=[3, 1, 2],
        labels=[0, 1, 1],
    ),
    "boundary": PolynomialBoundary([-0.1, 0.5, 0.3], noise=0.1),
    "lists": PlantedLists([2, -1, 0], lists=50),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_samples_agree_with_the_stated_truth(source):
    X, y = source.sample(20_000, seed=1)

    def by_sign(X):
        return (X.reshape(len(X), -1)[:, 0] > 0.2).astype(int)

    assert np.mean(source.bayes_rule(X) != y) == pytest.approx(source.bayes_error.value, abs=0.012)
    assert np.mean(by_sign(X) != y) == pytest.approx(source.expected_loss(by_sign).value, abs=0.012)
    assert np.array_equal(X, source.sample(20_000, seed=1)[0])
    assert not np.array_equal(X, source.sample(20_000, seed=2)[0])


@pytest.mark.parametrize("loss", [None, lambda y, said: np.where(said < y, 5, 1) * (y != said)])
def test_no_rule_beats_the_bayes_rule(loss):
    every = [
        TABLE.expected_loss(lambda X, rule=rule: np.array(rule)[TABLE.cells(X)], loss).value
        for rule in itertools.product(range(3), repeat=3)
    ]
    assert TABLE.expected_loss(lambda X: TABLE.bayes_rule(X, loss), loss) == (min(every), 0)
    assert loss or min(every) == pytest.approx(0.35)


def test_the_stated_monte_carlo_error_is_the_real_one():
    source = GaussianMixture([[-1], [1]], covariances=4)
    exact = (stats.norm.sf(1.5 / 2) + stats.norm.cdf(-0.5 / 2)) / 2
    found = [source.expected_loss(lambda X: X[:, 0] > 0.5, draws=400, seed=s) for s in range(300)]
    scores = [(value - exact) / error for value, error in found]
    assert stats.kstest(scores, "norm").pvalue > 0.001


def test_the_truth_is_not_measured_on_the_training_rows():
    source = PolynomialBoundary([0], noise=0)
    known = {tuple(x): label for x, label in zip(*source.sample(500), strict=True)}
    memory = source.expected_loss(lambda X: [known.get(tuple(x), 0) for x in X], draws=500)
    assert memory.value > 0.4


def test_planted_lists_have_the_losses_of_their_sample():
    source = SOURCES["lists"]
    X, y = source.sample(40)
    plain, graded = source.as_lists(X, y), source.as_lists(X, y, lambda y, at: abs(y - at) / 3)
    winners = plain.first_highest(plain.features @ source.weights)
    assert (plain.binary, graded.binary) == (True, False)
    assert np.array_equal(winners, source.bayes_rule(X))
    assert np.array_equal(plain.losses_of(winners), winners != y)
    assert np.array_equal(graded.losses_of(winners), abs(winners - y) / 3)


def test_a_predictor_cannot_change_the_table():
    def spoiling(X):
        X[:] = 0
        return np.zeros(len(X))

    TABLE.expected_loss(spoiling)
    assert TABLE.inputs.tolist() == [[0.5], [-1], [7]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: FiniteTable([[1, -1]]), "at least 0"),
        (lambda: FiniteTable([[1, np.nan]]), "finite"),
        (lambda: FiniteTable([[1], [1]], [[0.0], [-0.0]]), "listed twice"),
        (lambda: FiniteTable([[1], [1]], [[0]]), "2 rows"),
        (lambda: TABLE.bayes_rule([[3]]), "not in the table"),
        (lambda: TABLE.sample(0), "rows"),
        (lambda: TABLE.expected_loss(object()), "cannot predict"),
        (lambda: TABLE.expected_loss(lambda X: [0]), "shape"),
        (lambda: TABLE.expected_loss(lambda X: ["a"] * 3), "labels from 0 to 2"),
        (lambda: TABLE.expected_loss(TABLE.bayes_rule, lambda y, said: 1), "each row"),
        (lambda: GaussianMixture([[0, 0]], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: GaussianMixture([[0], [1]], labels=[0]), "each of the 2"),
        (lambda: PolynomialBoundary([0], noise=0.7), "noise"),
        (lambda: PlantedLists([1], candidates=1), "candidates"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
