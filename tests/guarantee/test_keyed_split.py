import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit

import errbound
from errbound import bounds
from errbound.data.sample import read_sample
from errbound.guarantee.keys import shuffle_rows, shuffle_seed
from errbound.guarantee.split import Shuffle


def places(X, y, groups=None, preprocessed=False):
    """Return where each row's unit stands after the shuffle."""
    rows, starts = shuffle_rows(read_sample(X, y, groups, preprocessed), 0).whole()
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))[np.argsort(rows)]


@pytest.mark.parametrize("size", [1, 3])
def test_the_permutation_does_not_depend_on_the_order_of_the_units(patients, size):
    """That is all the proof needs: then every order stays equally likely."""
    (X, y), groups = patients(90), np.arange(90) // size
    units = np.random.default_rng(0).permutation(90 // size)
    rows = (units[:, None] * size + np.arange(size)).ravel()
    assert np.array_equal(places(X.iloc[rows], y.iloc[rows], groups[rows]), places(X, y, groups))
    texts = X["age"].astype(str).to_numpy()
    moved = places(texts[rows], y.iloc[rows], groups[rows], preprocessed=True)
    assert np.array_equal(moved, places(texts, y, groups, preprocessed=True))


def test_names_units_of_measure_and_idle_columns_do_not_matter(patients):
    X, y = patients(90)
    other = X.assign(age=X["age"] * 12, ward=X["ward"].str.upper(), idle=1.0, empty=np.nan)
    assert np.array_equal(places(other.iloc[:, ::-1], y == "well"), places(X, y))
    assert not np.array_equal(places(*patients(90, seed=1)), places(X, y))


def failure_rates(draw, truth, trials=300):
    """How often the best fold's bound on a fixed model is false, with the key and without."""
    rng, failed = np.random.default_rng(0), np.zeros(2)
    for _ in range(trials):
        wrong, groups = draw(rng)
        first = np.unique(groups, return_index=True)[1]
        plain = np.argsort(np.argsort(first))[groups]
        sample = read_sample(rng.normal(size=(len(wrong), 1)), wrong, groups, False)
        for which, shuffle in enumerate((shuffle_rows(sample, 0), Shuffle(plain, [0]))):
            losses = [wrong[f.certifying.rows[f.certifying.starts[:-1]]] for f in shuffle.folds()]
            failed[which] += (
                min(bounds.binomial_upper(x.sum(), len(x), 0.05 / 3) for x in losses) < truth
            )
    return failed / trials


def hard_groups_are_small(rng):
    hard = rng.random(630) < 0.2
    groups = rng.permutation(np.repeat(np.arange(630), np.where(hard, 1, 20)))
    return hard[groups], groups


def sorted_by_label(rng):
    return np.sort(rng.random(630) < 0.2), np.arange(630)


@pytest.mark.parametrize("draw", [sorted_by_label, hard_groups_are_small])
def test_a_fixed_seed_is_not_unlucky_for_all_files_that_are_ordered_alike(draw):
    keyed, plain = failure_rates(draw, 0.2, trials=200)
    assert stats.binom.sf(keyed * 200 - 1, 200, 0.05) > 0.01
    assert plain > 0.15


@pytest.mark.parametrize("change", ["text", "number", "label", "swap"])
def test_anything_that_tells_rows_apart_changes_the_shuffle(change):
    X = pd.DataFrame({"text": [f"note {k}" for k in range(60)], "a": np.arange(60.0)})
    X["b"], y = X["a"][::-1].to_numpy() ** 2, np.arange(60) < 30
    other, labels = X.copy(), y.copy()
    if change == "label":
        labels[[3, 40]] = labels[[40, 3]]
    elif change == "swap":
        other.loc[[3, 56], ["a", "b"]] = X.loc[[56, 3], ["a", "b"]].to_numpy()
    else:
        other.loc[3, "text" if change == "text" else "a"] = "another" if change == "text" else 3.001
    assert not np.array_equal(places(other, labels), places(X, y))


def seeds(X, y, groups=None, seed=7):
    sample = read_sample(X, y, groups, False)
    return shuffle_seed(sample.unit_of_row, sample.row_hashes, seed)


@pytest.mark.parametrize("rows", [10, 13, 300])
def test_an_ordinary_table_keeps_its_seed(patients, rows):
    assert seeds(*patients(rows)) == (7, 7)


@pytest.mark.parametrize("groups", [None, np.arange(360) // 3])
def test_with_few_kinds_of_unit_the_shuffle_alone_gets_a_drawn_seed(groups):
    X, y = np.arange(360)[:, None] % 2, np.arange(360) < 36
    drawn, kept = zip(*(seeds(X, y, groups) for _ in range(5)), strict=True)
    assert len(set(drawn)) > 1
    assert (set(kept), max(drawn) < 2**53) == ({7}, True)
    assert seeds(X, y, groups, seed=drawn[0]) == (drawn[0], 7)


def test_groups_of_few_kinds_of_row_may_still_differ():
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(2000, 1)), rng.integers(2, size=2000)
    assert seeds(X, y, np.arange(2000) // 20) == (7, 7)


@pytest.mark.parametrize("options", [{"family": "forest"}, {"family": "tree", "all_rows": True}])
def test_a_drawn_seed_is_said_verifies_and_repeats_the_run(options):
    X, y = np.arange(360)[:, None] % 2, np.arange(360) % 6 < 4
    with pytest.warns(errbound.Notice, match="drawn at random") as said:
        model = errbound.CertifiedClassifier(**options).fit(X, y)
    seed = model.certificate_.inputs["seed"]
    assert any(f"--seed {seed} " in str(warning.message) for warning in said)
    found = errbound.verify(model, X, y)
    assert (found.faults, found.recounted) == ((), True)
    again = errbound.CertifiedClassifier(random_state=seed, **options).fit(X, y)
    assert again.certificate_ == model.certificate_


def named_seed(certificate):
    [seed] = re.findall(r"--seed (\d+) ", " ".join(certificate.notices))
    return int(seed)


def test_a_search_on_few_different_rows_draws_a_seed_that_repeats_the_run():
    X, y = np.zeros((360, 1)), np.arange(360) < 41
    split = ShuffleSplit(1, test_size=120, random_state=0)
    search = GridSearchCV(DummyClassifier(), {}, cv=split).fit(X, y)
    with pytest.warns(errbound.Notice, match="drawn at random"):
        runs = [errbound.certify_search(search, X, y).certificate for _ in range(12)]
    assert len({run.observed for run in runs}) > 1
    with pytest.warns(errbound.Notice, match="drawn at random"):
        again = errbound.certify_search(search, X, y, random_state=named_seed(runs[0]))
    assert again.certificate == runs[0]


def test_a_treebank_of_few_different_trees_draws_a_seed_that_repeats_the_run(monkeypatch):
    """A certifying part with no new sentence is refused, so the draw is one that holds some."""
    verbs = ["bark"] * 76 + ["run", "eat", "dig", "sit"]
    trees = [errbound.Tree.from_text(f"(S (NP (NNS dogs)) (VP (VBP {verb})))") for verb in verbs]
    options = {"vertical": [1], "horizontal": [1], "k": 2, "folds": 2}
    monkeypatch.setattr("secrets.randbits", lambda bits: 2)
    first = errbound.train_parser(trees, **options).parser
    seed = named_seed(first.certificate_)
    assert seed >= 2**52
    monkeypatch.undo()
    again = errbound.train_parser(trees, seed=seed, **options).parser
    assert again.certificate_ == first.certificate_
    assert again.certified_units.tolist() == first.certified_units.tolist()
