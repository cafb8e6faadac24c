"""The audit must be able to fail: it catches faults that are planted in the product."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.model_selection import ShuffleSplit

from errbound.audit import ROUTES, audit_route, select
from errbound.data import repeats
from errbound.goals.rounding import Rounding
from errbound.guarantee import graded, keys
from errbound.guarantee.claims import EVIDENCE, kind_of
from errbound.rerank import charges
from errbound.results import estimators, held_rows
from errbound.simulate import audit_claims
from errbound.tabular.criteria import complexity
from errbound.tabular.fitting import holdout

# These keep well within delta on every case that we know. See `test_formulas`.
LOOSE = ("worst-betting", "worst-mixture")
TIGHT = [name for name in select(["worst-*"]) if name not in LOOSE]
SLOW = ("worst-anytime", "worst-sparse", "worst-threshold", "worst-quantile", "worst-band")
SLOW += ("worst-goal-recall", "worst-goal-precision")
# These spend delta where it cannot be planted.
HANDED = ("drift-bold", "breach-bold", "compare-verdict")


@pytest.mark.parametrize("name", TIGHT)
def test_a_worst_case_nearly_spends_delta_and_twice_delta_is_caught(plant, name):
    delta, trials = (0.2, 350) if name in SLOW else (0.05, 1500)
    found = audit_route(name, delta, trials=trials)
    assert found.rate > 0.7 * delta
    assert not found.caught
    plant("twice delta")
    assert audit_route(name, delta, trials=trials).caught


@pytest.mark.parametrize("name", HANDED)
def test_a_route_that_is_handed_twice_delta_is_caught(name):
    assert audit_claims(lambda rng: ROUTES[name].trial(rng, 0.4), delta=0.2, trials=250).caught


def test_twice_delta_would_be_seen_in_every_kind_of_evidence():
    """A new kind needs a `worst-*` route or, if its bound is loose, a case in `test_formulas`."""
    formulas = runpy.run_path(str(Path(__file__).with_name("test_formulas.py")))["CASES"]
    issued, rng = [issue() for issue, _ in formulas.values()], np.random.default_rng(0)
    for name in (*TIGHT, *HANDED):
        found = ROUTES[name].trial(rng, 0.05)
        if not isinstance(found, bool):
            issued += [claim[0] for claim in (found if isinstance(found, list) else [found])]
    assert set(EVIDENCE.values()) - set(map(kind_of, issued)) == set()


@pytest.mark.parametrize("name", select(["overfit-*"]))
def test_a_bound_without_its_kl_term_is_caught(plant, name):
    plant("no KL")
    assert audit_route(name, trials=5).caught


@pytest.mark.parametrize(
    ("name", "module", "function"),
    [
        ("overfit-margin", complexity, "margin_terms"),
        ("overfit-votes", complexity, "vote_terms"),
        *((name, charges, "priced") for name in select(["overfit-lists-*"])),
    ],
)
def test_a_divergence_that_is_measured_as_zero_is_caught(monkeypatch, name, module, function):
    right = getattr(module, function)
    monkeypatch.setattr(module, function, lambda *a, **k: replace(right(*a, **k), kl=0.0))
    assert audit_route(name, trials=5).caught


def test_a_grid_that_rounds_inward_is_caught(monkeypatch):
    def inward(self, upper):
        cells, counts = self.unpack()
        return graded.EDGES[cells.astype(int) // 2], counts

    monkeypatch.setattr(graded.Histogram, "losses", inward)
    monkeypatch.setattr(graded.Histogram, "mean", lambda self: self.scaled_mean)
    assert audit_route("worst-grid", trials=50).caught


def test_a_search_that_keeps_its_own_split_is_caught(monkeypatch):
    def kept(seed, marks, units, held_units):
        split = ShuffleSplit(n_splits=1, test_size=held_units, random_state=seed)
        return next(split.split(units))

    monkeypatch.setattr(estimators, "_drawn_again", kept)
    assert audit_route("search-sorted", trials=15).caught


def test_a_key_that_ignores_distinct_texts_is_caught(monkeypatch):
    monkeypatch.setattr(holdout, "shuffle_rows", lambda *given: keys.shuffle_rows(*given, plan=1))
    assert audit_route("fit-sorted-texts", trials=90).caught


@pytest.mark.parametrize(
    ("name", "trials"),
    [("fit-copies", 3), ("search-copies", 3), ("estimator-copies", 80), ("rerank-copies", 5)],
)
def test_copies_that_go_unseen_are_caught(monkeypatch, name, trials):
    monkeypatch.setattr(repeats, "_has_copies", lambda *given, **options: False)
    assert audit_route(name, trials=trials).caught


@pytest.mark.parametrize(
    ("name", "trials"), [("search-found-group", 3), ("estimator-found-group", 60)]
)
def test_a_group_that_goes_unseen_is_caught(monkeypatch, name, trials):
    monkeypatch.setattr(held_rows, "find_group", lambda columns: None)
    assert audit_route(name, trials=trials).caught


@pytest.mark.parametrize("name", select(["threshold-rounded*", "goal-sets-rounded"]))
def test_a_threshold_that_stays_on_its_step_is_caught(monkeypatch, name):
    monkeypatch.setattr(Rounding, "edge", lambda self, threshold, sign: threshold)
    assert audit_route(name, trials=120).caught
