import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import errbound
from errbound import InputError, bounds
from errbound.guarantee import comparison
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.report.text import as_text
from errbound.results import pairs
from errbound.results.unit_matrix import UnitMatrix

A = np.arange(1000) < 110
B = (np.arange(1000) >= 10) & (np.arange(1000) < 140)  # only A errs on 10, and only B on 30


def paired(more, fewer, n, delta):
    """The quantile of a Dirichlet average of 1, 0 and -1, by integrating out the ties."""

    def tail(limit):
        share = stats.beta.ppf((np.arange(4000) + 0.5) / 4000, more + fewer + 1, n - more - fewer)
        return stats.beta.sf((1 + limit / share) / 2, more + 1, fewer).mean()

    return optimize.brentq(lambda t: tail(t) - delta, -1, 1)


@pytest.mark.parametrize(("bound", "upper"), [("betting", bounds.paired_upper), ("gaffke", paired)])
def test_two_models(bound, upper):
    found = errbound.compare({"b": B, "a": A}, bound=bound)
    assert (found.best, found.may_be_best, found.more_items) == ("a", ["a"], None)
    assert found.p_value == pytest.approx(stats.binomtest(10, 40).pvalue)
    gap = found.standings[1].difference
    assert gap.observed == 0.02
    assert gap.upper == pytest.approx(upper(30, 10, 1000, 0.025), abs=1e-5)
    assert gap.lower == pytest.approx(-upper(10, 30, 1000, 0.025), abs=1e-5)
    assert found.certificate.upper == pytest.approx(bounds.binomial_upper(110, 1000, 0.05 / 4))
    assert errbound.compare(scores={"b": B, "a": A}).best == "b"


@pytest.mark.parametrize("values", [A, A * 0.5])
def test_a_model_against_itself(values):
    found = errbound.compare({"a": values, "b": values})
    assert str(found).startswith("Cannot tell")
    assert (found.may_be_best, found.more_items) == (["a", "b"], None)
    assert found.p_value == (1 if values.dtype == bool else None)


def test_the_forecast_of_more_items_is_near_the_exact_plan():
    rows = np.arange(200)
    found = errbound.compare({"a": rows < 8, "b": (rows >= 8) & (rows < 20)})
    assert 200 + found.more_items == pytest.approx(errbound.items_needed(0.02, 0.1), rel=0.1)


def test_the_set_is_what_all_the_sign_tests_leave():
    wrong = np.random.default_rng(0).random((300, 8)) < np.linspace(0.1, 0.3, 8)
    only = wrong.T.astype(int) @ ~wrong
    beaten = (stats.binom.cdf(only, only + only.T, 0.5) <= 0.05 / 7).any(axis=0)
    assert 0 < beaten.sum() < 7
    assert sorted(errbound.compare(wrong).may_be_best) == [str(m) for m in np.flatnonzero(~beaten)]


@pytest.mark.parametrize("models", [2, 5])
@pytest.mark.parametrize("graded", [False, True])
def test_among_equals_a_given_model_is_dropped_within_delta(models, graded):
    draws = np.random.default_rng(1).random((100, models, 60))
    terms, names, kept = BoundOptions(0.2, models), list("abcde"[:models]), []
    for draw in draws:
        units = UnitMatrix(names, draw if graded else draw < 0.4, (0, 1), False).ranked(terms)
        places = comparison.places(pairs.pairwise_tests(units, terms), models, 1, False)
        kept.append([places[units.names.index(name)].may_be_best for name in names])
    kept = np.array(kept)
    assert 0 < np.mean(~kept.all(axis=1) if models == 2 else ~kept[:, 0]) <= 0.2


def test_gaps_need_a_rule():
    table = pd.DataFrame({"a": [0.5, np.nan, 0.5], "b": [0.1, 0.2, 0.3]})
    with pytest.raises(InputError, match="'a', position 1"):
        errbound.compare(table)
    assert errbound.compare(table, missing="common").certificate.n == 2
    assert errbound.compare(table, missing="worst").standings[1].certificate.observed == 2 / 3
    assert errbound.compare(scores=table, missing="worst").certificate.observed == 1 / 3


def test_copies_in_a_group_decide_nothing():
    losses = {"a": [False] * 60, "b": [True] * 60}
    assert errbound.compare(losses).best == "a"
    assert errbound.compare(losses, groups=np.arange(60) // 20).best is None


@pytest.mark.parametrize(
    "given",
    [
        {"a": [0, 1]},
        {"a": [0, 1], "b": [0]},
        [[0, 1], [1, 0]],
        {"a": pd.Series([0, 1]), "b": pd.Series([0, 1], index=[1, 0])},
    ],
)
def test_results_that_do_not_match_are_refused(given):
    with pytest.raises(InputError):
        errbound.compare(given)


def test_the_three_claims_are_not_said_to_hold_jointly():
    report = errbound.compare({"a": A, "b": B}).describe()
    text = " ".join(as_text(report).split())
    assert "three separate claims, each with 95% confidence on its own" in text
    assert "a given best model is marked" in as_text(report, full=True)


def board(kind, rows=240, seed=0):
    draws, means = np.random.default_rng(seed).random((rows, 5)), np.linspace(0.15, 0.6, 5)
    graded = draws ** (1 / means - 1)
    return {"outcomes": draws < means, "tenths": graded.round(1), "graded": graded}[kind]


@pytest.mark.parametrize("bound", ["gaffke", "betting", "mixture", "bentkus"])
@pytest.mark.parametrize("kind", ["outcomes", "tenths", "graded"])
def test_ranks_are_what_the_differences_of_all_pairs_give(kind, bound):
    losses, ahead = board(kind), np.zeros((5, 5), bool)
    for a, b in zip(*np.triu_indices(5, 1), strict=True):
        two = errbound.compare({a: losses[:, a], b: losses[:, b]}, 0.05 / 10, bound=bound)
        first, second = two.standings
        ahead[int(first.name), int(second.name)] = second.difference.lower > 0
    found = errbound.compare(losses, bound=bound)
    assert 0 < ahead.sum() < 10
    assert {int(s.name): s.ranks for s in found.standings} == {
        m: (1 + ahead[:, m].sum(), 5 - ahead[m].sum()) for m in range(5)
    }
    assert errbound.verify(found)
    mirror = errbound.compare(scores=~losses if kind == "outcomes" else 1 - losses)
    assert [s.ranks for s in mirror.standings] == [
        s.ranks for s in errbound.compare(losses).standings
    ]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("kind", ["outcomes", "tenths", "graded"])
def test_every_order_and_seed_gives_the_same_record(kind, grouped):
    losses, groups, by = board(kind), np.arange(240) // 5, np.arange(240) % 2

    def record(rows, seed):
        more = {"by": by[rows], "seed": seed, "baseline": 1}
        return errbound.compare(losses[rows], 0.05, groups[rows] if grouped else None, **more)

    shuffled = np.random.default_rng(1).permutation(240)
    assert record(shuffled, 7).to_dict() == record(np.arange(240), 0).to_dict()


def test_declaring_outcomes_binary_is_suggested_only_where_it_matters():
    plain, declared = (errbound.compare({"a": A * 1.0, "b": B * 1.0}, binary=b) for b in (0, 1))
    assert (plain.notices, plain.p_value) == ((), declared.p_value)
    assert [c.upper for c in plain.certificates] == pytest.approx(
        [c.upper for c in declared.certificates], abs=1e-12
    )
    assert "--binary" in errbound.compare({"a": A * 1.0, "b": B * 1.0}, bound="betting").notices[0]


def test_a_model_ruled_out_with_zero_in_its_difference_is_explained():
    rows = np.arange(300)
    losses = {"a": rows < 0, "b": rows < 8, "c": rows < 200, "d": rows < 210}
    found = errbound.compare(losses)
    assert (found.best, found.standings[1].ranks) == ("a", (2, 2))
    assert "ruled out although" not in as_text(found.describe())
    found = errbound.compare(losses | {"b": rows < 6})
    assert (found.best, found.standings[1].ranks) == ("a", (1, 2))
    assert "'b' is ruled out although its difference" in as_text(found.describe())


def test_slices_share_each_delta_and_the_whole_says_its_weights():
    found = errbound.compare({"a": A, "b": B}, by=np.arange(1000) % 4)
    alone = errbound.compare({"a": A[::4], "b": B[::4]}, 0.05 / 4)
    assert [(c.lower, c.upper) for c in found.slices["0"].certificates] == [
        pytest.approx((c.lower, c.upper)) for c in alone.certificates
    ]
    assert "better than 'b' over 4 slices with items weighted equally" in str(found)
    assert "is better in slice '0'" in str(found.slices["0"])
