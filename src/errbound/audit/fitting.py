"""Routes that choose a classifier and certify it. Each truth is a sum over a finite table."""

from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from errbound.audit.route import Generator, Route
from errbound.audit.sources import CLEAN, NOISY, ONE_IN_FIVE, RARE_CLASS, patients
from errbound.errors import InputError
from errbound.results.certify import certify
from errbound.results.estimators import certify_search
from errbound.results.refit import certify_refit
from errbound.simulate import FiniteTable
from errbound.simulate.claims import Claim, Claims
from errbound.tabular.classifier import CertifiedClassifier, certify_classes


def _rows(
    rng: Generator, delta: float, source: FiniteTable = NOISY, rows: int = 150, **options: Any
) -> Claim:
    model = CertifiedClassifier(delta, **options).fit(*source.sample(rows, rng))
    return model.certificate_, source.expected_loss(model)


def _groups(
    rng: Generator, delta: float, source: FiniteTable = NOISY, count: int = 60, **options: Any
) -> Claim:
    """A group is copies of one row, and has more of them if it is easy."""
    X, y = source.sample(count, rng)
    groups = rng.permutation(np.repeat(np.arange(count), np.where(y == source.bayes_rule(X), 4, 2)))
    model = CertifiedClassifier(delta, **options).fit(X[groups], y[groups], groups)
    return model.certificate_, source.expected_loss(model)


def _classes(rng: Generator, delta: float) -> list[Claim]:
    """The bounds that a report adds. A class that is never predicted has no precision."""
    X, y = NOISY.sample(300, rng)
    found = certify_classes(model := CertifiedClassifier(delta, family="bayes").fit(X, y), X, y)

    def share(true: tuple[int, ...], said: tuple[int, ...]) -> float:
        return NOISY.expected_loss(
            model, lambda a, b: np.isin(a, true) * np.isin(b, said) * 1.0
        ).value

    claims: list[Claim] = []
    for label in (0, 1):
        own, right = (label,), share((label,), (label,))
        claims.append((found.recall[str(label)], right / share(own, (0, 1))))
        if predicted := share((0, 1), own):
            claims.append((found.precision[str(label)], right / predicted))
    return claims


def _sorted(rng: Generator, delta: float) -> Claim:
    X, y = NOISY.sample(150, rng)
    order = np.argsort(y == NOISY.bayes_rule(X), kind="stable")
    model = CertifiedClassifier(delta, random_state=int(rng.integers(2**31)), family="bayes")
    return model.fit(X[order], y[order]).certificate_, NOISY.expected_loss(model)


def _sorted_by_label(rng: Generator, delta: float) -> Claim:
    """At 630 units, folds drawn by seed 0 alone give one fold too few of the last fifth."""
    X, y = ONE_IN_FIVE.sample(630, rng)
    order = np.argsort(y, kind="stable")
    model = CertifiedClassifier(delta, family="bayes").fit(X[order], y[order])
    return model.certificate_, ONE_IN_FIVE.expected_loss(model)


def _uneven_groups(rng: Generator, delta: float) -> Claim:
    """The rows are shuffled, but the large groups, which are easy, are the first to appear."""
    X, y = ONE_IN_FIVE.sample(630, rng)
    groups = rng.permutation(np.repeat(np.arange(630), np.where(y, 1, 20)))
    model = CertifiedClassifier(delta, family="bayes").fit(X[groups], y[groups], groups)
    return model.certificate_, ONE_IN_FIVE.expected_loss(model)


def _patients(rng: Generator, delta: float) -> Claim:
    """The patients differ in how many of their rows are of the smaller class."""
    y, groups = patients(rng, 60)
    model = CertifiedClassifier(delta, family="bayes")
    model.fit(ONE_IN_FIVE.sample(len(y), rng)[0], y.astype(int), groups)
    return model.certificate_, ONE_IN_FIVE.expected_loss(model)


def _found_group(rng: Generator, delta: float, **options: Any) -> Claims:
    """No groups are given. A patient's label is a coin flip, which only their own rows tell."""
    count = int(rng.integers(8, 60))
    X, y = coin_flips(rng, 2, rows=count)
    patient = rng.permutation(np.repeat(np.arange(count), 12))
    table = pl.DataFrame(X[patient] + rng.normal(0, 0.01, (len(patient), 2)), ["a", "b"])
    table = table.with_columns(patient_id=pl.Series([f"P{number}" for number in patient]))
    try:
        return CertifiedClassifier(delta, **options).fit(table, y[patient]).certificate_, 0.5
    except InputError:
        return True  # a refusal claims nothing


def _distinct_rows(rng: Generator, delta: float) -> Claim:
    """Each row was exported three times, and each copy has a number of its own."""
    X, y = coin_flips(rng, 3)
    rows = rng.permutation(np.repeat(np.arange(len(y)), 3))
    table = pl.DataFrame(X[rows]).with_row_index("row")
    return CertifiedClassifier(delta, family="forest").fit(table, y[rows]).certificate_, 0.5


def _few_shuffles(rng: Generator, delta: float) -> Claim:
    """Only the label tells the rows apart. The seed is then drawn, so counts vary between runs."""
    X, y = np.zeros((360, 1)), np.sort(rng.random(360) < 0.1)
    model = CertifiedClassifier(delta, family="bayes").fit(X, y)
    return model.certificate_, 0.9 if model.predict(X[:1])[0] else 0.1


class BestColumns(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the 20 columns that go best with the labels, at less cost than `SelectKBest`."""

    def fit(self, X: Any, y: Any) -> Self:
        ones = np.asarray(y) == np.asarray(y)[0]
        self.kept_ = np.argsort(-np.abs((ones - ones.mean()) @ X))[:20]
        return self

    def transform(self, X: Any) -> Any:
        return X[:, self.kept_]


def coin_flips(rng: Generator, columns: int, rows: int = 90) -> tuple[Any, Any]:
    """Return labels that no column tells anything of, so that every true error is one half."""
    return rng.standard_normal((rows, columns)), rng.integers(2, size=rows)


def _preprocessor(rng: Generator, delta: float) -> Claim:
    model = CertifiedClassifier(delta, preprocessor=BestColumns(), family="bayes")
    return model.fit(*coin_flips(rng, 150)).certificate_, 0.5


def _estimators(rng: Generator, delta: float) -> Claim:
    """The pipeline would look far better than chance on any row that it had seen."""
    pipeline = make_pipeline(BestColumns(), KNeighborsClassifier(1))
    model = CertifiedClassifier(delta, estimators=[pipeline], family=[])
    return model.fit(*coin_flips(rng, 150)).certificate_, 0.5


def _text(rng: Generator, delta: float) -> Claim:
    """The words are noise, but enough to tell apart the rows that a model has seen."""
    notes = [[" ".join(f"w{n}" for n in row)] for row in rng.integers(150, size=(90, 5))]
    X = np.column_stack([np.array(notes, object), rng.standard_normal(90)])
    model = CertifiedClassifier(delta, family="discriminant")
    return model.fit(X, rng.integers(2, size=90)).certificate_, 0.5


def _all_rows_on_noise(rng: Generator, delta: float) -> Claim:
    model = CertifiedClassifier(delta, criterion="occam", all_rows=True)
    return model.fit(*coin_flips(rng, 30, rows=80)).certificate_, 0.5


class SignOfColumn(BaseEstimator):  # type: ignore[misc]
    def __init__(self, column: int = 0) -> None:
        self.column = column

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def predict(self, X: Any) -> Any:
        return (X[:, self.column] > 0).astype(int)

    def score(self, X: Any, y: Any) -> float:
        return float(np.mean(self.predict(X) == y))


def _search(rng: Generator, delta: float) -> Claim:
    X, y = coin_flips(rng, 6, rows=int(rng.integers(150, 250)))
    split = ShuffleSplit(1, test_size=0.5, random_state=0)
    search = GridSearchCV(SignOfColumn(), {"column": range(6)}, cv=split, refit=False).fit(X, y)
    return certify_search(search, X, y, delta).certificate, 0.5


class _Below:
    def __init__(self, edge: float) -> None:
        self.edge = edge

    def predict(self, x: Any) -> Any:
        return x < self.edge


def _refit(rng: Generator, delta: float) -> Claim:
    """The worst case: the new model errs wherever the old one does, and wherever they differ."""
    edge = rng.uniform(0.05, 0.3)
    old, new = _Below(edge), _Below(edge + 0.1)
    first = certify(old.predict(rng.random(300)), 0.8 * delta)
    return certify_refit(first, old, new, rng.random(5000), 0.2 * delta), new.edge


_NEIGHBOUR = make_pipeline(
    make_column_transformer(("passthrough", ["a", "b"])), KNeighborsClassifier(1)
)
_ALL_ROWS = partial(_rows, source=CLEAN, rows=300, all_rows=True)
ROUTES = {
    "fit": Route("the default learner, 150 noisy rows", _rows),
    "fit-groups": Route("60 groups of copies, the easy ones larger", _groups),
    "fit-patients": Route("naive Bayes, 60 patients of 20 rows", _patients),
    "fit-rare-class": Route(
        "naive Bayes, four classes with one rare", partial(_rows, source=RARE_CLASS, family="bayes")
    ),
    "fit-classes": Route("recall and precision of two classes at once, 300 rows", _classes),
    "fit-one-fold": Route("naive Bayes, 10,000 rows", partial(_rows, rows=10_000, family="bayes")),
    "fit-sorted": Route("naive Bayes, hard rows first, a random seed", _sorted),
    "fit-sorted-by-label": Route("naive Bayes, 630 rows, the default seed", _sorted_by_label),
    "fit-uneven-groups": Route("naive Bayes, 630 groups of 1 or 20 rows", _uneven_groups),
    "fit-found-group": Route(
        "naive Bayes, 8 to 59 patients, known only by patient_id",
        partial(_found_group, family="bayes"),
    ),
    "fit-found-group-estimators": Route(
        "the same, with a user's nearest neighbour",
        partial(_found_group, estimators=[_NEIGHBOUR], family=[]),
    ),
    "fit-distinct-rows": Route("a forest, 90 coin flips in three numbered copies", _distinct_rows),
    "fit-few-shuffles": Route("360 rows sorted by label, with a constant column", _few_shuffles),
    "fit-preprocessor": Route("20 of 150 noise columns selected inside", _preprocessor),
    "fit-estimators": Route("the same selection in a user's nearest neighbour", _estimators),
    "fit-text": Route("90 texts of noise words, beside a number", _text),
    "fit-criterion": Route(
        "a tree chosen by prequential length",
        partial(_rows, criterion="prequential", family="tree"),
    ),
    **{
        f"all-rows-{name}": Route("300 clean rows", partial(_ALL_ROWS, criterion=name))
        for name in ("occam", "mdl", "vc", "margin")
    },
    "all-rows-votes": Route(
        "the margin bound for stumps, 300 clean rows",
        partial(_ALL_ROWS, criterion="margin", family="stumps"),
    ),
    "all-rows-groups": Route(
        "Occam, 150 groups of copies", partial(_groups, source=CLEAN, count=150, all_rows=True)
    ),
    "all-rows-found-group": Route(
        "Occam, 8 to 59 patients, known only by patient_id", partial(_found_group, all_rows=True)
    ),
    "all-rows-noise": Route("Occam, 80 coin flips and 30 columns", _all_rows_on_noise),
    "search": Route("a grid search over 6 equally good models", _search),
    "refit": Route("a refit that is worse wherever it differs", _refit),
}
