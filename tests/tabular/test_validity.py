"""The certificate's argument, by perturbation and by simulation where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from errbound import CertifiedClassifier, Notice, bounds
from errbound.data import state
from errbound.data.sample import read_sample
from errbound.guarantee.keys import shuffle_rows
from errbound.tabular.fitting.holdout import fit_classifiers
from errbound.tabular.fitting.method import choose_method
from errbound.tabular.learners.training_set import ALL_SCORED

METHOD = choose_method("auto", None, None, all_rows=False)


def fold_models(X, y, groups, preprocessor):
    """Return the folds, and all that each fold's model is and was chosen from."""
    sample = read_sample(X, y, groups, preprocessor is not None)
    folds = shuffle_rows(sample, 0).folds()
    return folds, [
        (state.digest(found.model.core), [(r.name, r.score, r.weight) for r in found.rungs])
        for found in fit_classifiers(sample, METHOD._replace(preprocessor=preprocessor), 0).models
    ]


def spoil(X, y, rows):
    """Give the rows new classes, categories, scales and gaps, and wake a constant column."""
    X, y, rng = X.copy(), y.copy(), np.random.default_rng(1)
    X.loc[rows, "age"] = rng.choice([np.nan, -1e6, 1e9], len(rows))
    X.loc[rows, "dose"] *= 50
    X.loc[rows, "ward"] = rng.choice(["a new ward", "west"], len(rows))
    X.loc[rows, "constant"] = rng.normal(size=len(rows))
    y[rows] = rng.choice(["a new class", "well"], len(rows))
    return X, y


WORDS = make_column_transformer((TfidfVectorizer(), "note"))
SUPERVISED = make_pipeline(
    make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "dose"]),
        (OneHotEncoder(handle_unknown="ignore"), ["ward"]),
    ),
    SelectKBest(k=3),
)


@pytest.mark.parametrize(
    ("rows", "grouped", "preprocessor", "changed_folds"),
    [
        (120, False, None, [0, 1, 2]),
        (120, True, None, [0, 1, 2]),
        (120, False, SUPERVISED, [1]),
        (600, False, None, [2]),
        (ALL_SCORED * 4, False, None, [0]),
    ],
    ids=["rows", "groups", "preprocessor", "screened kernels", "one fold"],
)
def test_a_folds_rows_change_nothing_in_its_model(
    fixed_split, patients, rows, grouped, preprocessor, changed_folds
):
    X, y = patients(rows)
    X["constant"], groups = 0.0, np.arange(rows) % 30 if grouped else None
    folds, before = fold_models(X, y, groups, preprocessor)
    for k in changed_folds:
        _, after = fold_models(*spoil(X, y, folds[k].certifying.rows), groups, preprocessor)
        assert [old == new for old, new in zip(before, after, strict=True)] == [
            number == k for number in range(len(folds))
        ]


@pytest.mark.parametrize("estimators", [(), (make_pipeline(WORDS, LogisticRegression()),)])
def test_a_folds_texts_and_dates_change_nothing_in_its_model(fixed_split, estimators):
    """Nor do they decide what is text: `ward` looks so only with the changed rows."""
    rng = np.random.default_rng(0)
    notes = [" ".join(f"w{n}" for n in row) for row in rng.integers(40, size=(120, 6))]
    days = pd.to_datetime(rng.integers(1e9, size=120), unit="s")
    X = pd.DataFrame({"note": notes, "ward": rng.choice(["east", "west"], 120), "day": days})
    y = X.note.str.contains(r"w1\d").to_numpy()
    method = METHOD._replace(families=["forest", "discriminant"], estimators=estimators)

    def models(X):
        sample = read_sample(X, y, None, bool(estimators))
        return shuffle_rows(sample, 0).folds(), fit_classifiers(sample, method, 0).models

    def summary(found):
        weights = [e[-1].coef_.tolist() for e in found.model.estimators if e is not None]
        return state.digest(found.model.core), [r.score for r in found.rungs], weights

    folds, before = models(X)
    rows = folds[1].certifying.rows
    X.loc[rows, "note"] = [f"a novel word w1 w{n % 7}" for n in rows]
    X.loc[rows, "ward"] = [f"moved to bed {n} by the north door" for n in rows]
    X.loc[rows, "day"] = pd.Timestamp("2050-01-01")
    after = models(X)[1]
    same = [summary(old) == summary(new) for old, new in zip(before, after, strict=True)]
    assert same == [False, True, False]
    assert [text.column for text in after[1].model.core.encoder.texts] == ["note"]


def test_the_size_of_a_certifying_group_changes_nothing_in_its_model(fixed_split, patients):
    X, y = patients(120)
    groups = np.arange(120) % 30
    folds, before = fold_models(X, y, groups, None)
    rows = np.r_[:120, folds[0].certifying.rows[:9]]
    assert fold_models(X.iloc[rows], y.iloc[rows], groups[rows], None)[1][0] == before[0]


def within_delta(failures, trials, delta):
    return stats.binom.sf(failures - 1, trials, delta) > 0.001


CELLS = pd.DataFrame({"a": np.repeat(np.arange(4.0), 3), "b": list("xyz") * 4})
CHANCE = np.array([0.2, 0.3, 0.7, 0.25, 0.5, 0.8, 0.4, 0.7, 0.75, 0.6, 0.8, 0.8])  # of label 1


def true_error(model):
    return np.where(model.predict(CELLS) == 1, 1 - CHANCE, CHANCE).mean()


def test_coverage_of_the_default_path_on_a_known_distribution():
    """Delta is large so that few trials can tell. The same fits, with the choice unpaid, fail."""
    rng, trials, delta, failed, unpaid = np.random.default_rng(0), 150, 0.3, 0, 0
    for _ in range(trials):
        cell = rng.integers(12, size=90)
        y = (rng.random(90) < CHANCE[cell]).astype(int)
        model = CertifiedClassifier(delta).fit(CELLS.iloc[cell], y)
        certificate, truth = model.certificate_, true_error(model)
        failed += truth > certificate.upper
        unpaid += truth > bounds.binomial_upper(round(certificate.observed * 30), 30, delta)
    assert within_delta(failed, trials, delta)
    assert not within_delta(unpaid, trials, delta)


def test_coverage_with_groups_whose_rows_are_copies():
    rng, trials, failed = np.random.default_rng(0), 100, {"group": 0, "row": 0}
    for _ in range(trials):
        cell = rng.integers(12, size=30)
        y, groups = (rng.random(30) < CHANCE[cell]).astype(int), np.repeat(np.arange(30), 12)
        for declared in (groups, None):
            model = CertifiedClassifier(0.1, family="bayes", independent=declared is None)
            model.fit(CELLS.iloc[cell[groups]], y[groups], declared)
            failed[model.certificate_.unit] += true_error(model) > model.certificate_.upper
    assert within_delta(failed["group"], trials, 0.1)
    assert failed["row"] > trials / 2


def test_feature_selection_is_safe_inside_and_void_upstream():
    rng, trials, inside, upstream = np.random.default_rng(0), 12, 0, 0
    for _ in range(trials):
        X, y = rng.normal(size=(90, 600)), rng.integers(2, size=90)  # the true error is 1/2
        model = CertifiedClassifier(preprocessor=SelectKBest(k=30), family="bayes").fit(X, y)
        inside += model.certificate_.upper < 0.5
        pipeline = make_pipeline(SelectKBest(k=30), CertifiedClassifier(family="bayes")).fit(X, y)
        upstream += pipeline[-1].certificate_.upper < 0.5
    assert within_delta(inside, trials, 0.05)
    assert upstream > trials / 2


def test_a_row_number_does_not_stand_in_for_a_random_seed():
    X = pd.DataFrame({"id": np.arange(195), "x": 1.0})
    y = np.repeat([0, 1], [156, 39])
    with pytest.warns(Notice) as notices:
        CertifiedClassifier(family="bayes").fit(X, y)
    assert any("drawn at random" in str(notice.message) for notice in notices)
