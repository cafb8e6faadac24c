"""Routes that fit a model to a table and certify it. A classifier's truth is a finite sum."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from msgspec import UNSET
from scipy import stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from errbound import goals
from errbound.arrays import Floats, Ints
from errbound.audit.route import CLEAN, NOISY, ONE_IN_FIVE, RARE_CLASS, Generator, Route, patients
from errbound.errors import InputError
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.period import Period
from errbound.results.certify import certify
from errbound.results.estimators import certify_refit, certify_search
from errbound.simulate import FiniteTable
from errbound.simulate.claims import Claim, Claims
from errbound.tabular.classifier import CertifiedClassifier, certify_classes
from errbound.tabular.regressor import CertifiedRegressor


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
    model = CertifiedClassifier(delta, family="bayes").fit(X, y)
    by_class = certify_classes(model, X, y)

    def share(true: tuple[int, ...], answers: tuple[int, ...]) -> float:
        return NOISY.expected_loss(
            model, lambda a, b: np.isin(a, true) * np.isin(b, answers) * 1.0
        ).value

    claims: list[Claim] = []
    for label in (0, 1):
        right = share((label,), (label,))
        claims.append((by_class.recall[str(label)], right / share((label,), (0, 1))))
        predicted = share((0, 1), (label,))
        if predicted:
            claims.append((by_class.precision[str(label)], right / predicted))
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


def rows_of_patients(rng: Generator, count: int) -> tuple[pl.DataFrame, Any, Any]:
    """Return 12 nearly equal rows for each patient, with each row's label and patient."""
    X, y = coin_flips(rng, 2, rows=count)
    patient = rng.permutation(np.repeat(np.arange(count), 12))
    table = pl.DataFrame(X[patient] + rng.normal(0, 0.01, (len(patient), 2)), ["a", "b"])
    return table, y[patient], patient


def _found_group(rng: Generator, delta: float, **options: Any) -> Claims:
    """No groups are given. A patient's label is a coin flip, which only their own rows tell."""
    table, y, patient = rows_of_patients(rng, int(rng.integers(8, 60)))
    table = table.with_columns(patient_id=pl.Series([f"P{number}" for number in patient]))
    try:
        return CertifiedClassifier(delta, **options).fit(table, y).certificate_, 0.5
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
    X = np.zeros((360, 1))
    y = np.sort(rng.random(360) < 0.1)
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
    old = _Below(edge)
    new = _Below(edge + 0.1)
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


# Regressors. Rows are a few cells with known noise, so each truth is exact.


_CELLS = np.linspace(-1, 1, 24)
_GRID = (np.arange(20_000) + 0.5) / 20_000  # of probabilities, over which a capped error is summed


class NoisyCurve(NamedTuple):
    """In each cell the target is a centre, plus a spread times a draw from `law`."""

    law: Any
    centres: Floats = 3 * _CELLS
    spreads: Floats = np.ones(len(_CELLS))

    def sample(self, rows: int, rng: Generator) -> tuple[Floats, Floats]:
        cells = rng.integers(len(_CELLS), size=rows)
        noise = self.law.rvs(size=rows, random_state=rng)
        return _CELLS[cells, None], self.centres[cells] + self.spreads[cells] * noise

    def coverage(self, model: CertifiedRegressor) -> float:
        lower, upper = model.predict_interval(_CELLS[:, None]).T
        if hasattr(self.law, "pmf"):  # each value is tested as a row of it would be
            steps = np.arange(self.law.support()[1] + 1)[:, None]
            values = self.centres + self.spreads * steps
            inside = (lower <= values) & (values <= upper)
            return float((self.law.pmf(steps) * inside).sum(axis=0).mean())
        below, above = (self.law.cdf((end - self.centres) / self.spreads) for end in (lower, upper))
        return float(np.mean(above - below))

    def capped_error(self, model: CertifiedRegressor, cap: float) -> float:
        values = self.centres + self.spreads * self.law.ppf(_GRID)[:, None]
        return float(np.minimum(np.abs(values - model.predict(_CELLS[:, None])), cap).mean())


HEAVY_TAILS = NoisyCurve(stats.cauchy())
UNEQUAL = NoisyCurve(stats.lognorm(0.6), np.ones(len(_CELLS)), np.exp(2 * _CELLS))
TIES = NoisyCurve(stats.binom(6, 0.25), 1.0 * (_CELLS > 0))


def _coverage(
    rng: Generator, delta: float, source: NoisyCurve, rows: int = 240, **options: Any
) -> Claim:
    model = CertifiedRegressor(delta, **options).fit(*source.sample(rows, rng))
    return model.certificate_, source.coverage(model)


def _regression_groups(rng: Generator, delta: float) -> Claim:
    """A group is copies of one row, and has more of them if it is easy."""
    X, y = HEAVY_TAILS.sample(180, rng)
    groups = rng.permutation(np.repeat(np.arange(180), np.where(abs(y - 3 * X[:, 0]) < 1, 6, 1)))
    model = CertifiedRegressor(delta, coverage=0.8, family="ridge")
    return model.fit(X[groups], y[groups], groups).certificate_, HEAVY_TAILS.coverage(model)


def _regression_found_group(rng: Generator, delta: float) -> Claim:
    """No groups are given. Nearly all of the noise is the patient's own."""
    cells = rng.choice(_CELLS, 90)
    patient_noise = rng.normal(0, 0.99**0.5, 90)
    patient = rng.permutation(np.repeat(np.arange(90), 8))
    table = pl.DataFrame({"x": cells[patient], "patient_id": [f"P{number}" for number in patient]})
    y = 3 * cells[patient] + patient_noise[patient] + rng.normal(0, 0.1, len(patient))
    model = CertifiedRegressor(delta, coverage=0.7, family="ridge").fit(table, y)
    ends = model.predict_interval(pl.DataFrame({"x": _CELLS, "patient_id": "new"})).T
    below, above = stats.norm.cdf(ends - 3 * _CELLS)
    return model.certificate_, float(np.mean(above - below))


def _capped(rng: Generator, delta: float) -> Claim:
    model = CertifiedRegressor(delta, cap=4, family="ridge").fit(*HEAVY_TAILS.sample(240, rng))
    return model.certificate_, HEAVY_TAILS.capped_error(model, 4)


_RIDGE = partial(_coverage, family="ridge")
ROUTES |= {
    "fit-regression": Route(
        "the default learner, 240 skewed rows of unequal spread", partial(_coverage, source=UNEQUAL)
    ),
    "fit-regression-heavy-tails": Route("ridge, Cauchy noise", partial(_RIDGE, source=HEAVY_TAILS)),
    "fit-regression-ties": Route("ridge, a count with eight values", partial(_RIDGE, source=TIES)),
    "fit-regression-one-fold": Route(
        "ridge, one fold of 154 rows, unequal spread",
        partial(_RIDGE, source=UNEQUAL, rows=616, folds=1),
    ),
    "fit-regression-groups": Route(
        "ridge, 180 groups of copies, the easy ones larger", _regression_groups
    ),
    "fit-regression-found-group": Route(
        "ridge, 90 patients, known only by patient_id", _regression_found_group
    ),
    "fit-regression-cap": Route("the capped mean absolute error, Cauchy noise", _capped),
}


# Rows in time, from a source that drifts, and bounds by segment.


_DAYS = 40
_FLIPS = np.linspace(0, 0.9, _DAYS) ** 2  # the chance on each day that a label is turned over
_STAY = 20
_AGEING = np.linspace(0, 0.5, _STAY)  # that chance on each day of a customer's stay


def _drifting(rng: Generator, rows: int) -> tuple[Floats, Ints]:
    """The day is the last column."""
    (X, y) = NOISY.sample(rows, rng)
    days = rng.integers(_DAYS, size=rows)
    return np.c_[X, days], y ^ (rng.random(rows) < _FLIPS[days])


def _period_of(model: CertifiedClassifier) -> Period:
    period = BestFold.of(model.certificate_).period
    assert period is not UNSET
    return period


def _last_period(model: CertifiedClassifier, days: Floats) -> float:
    """Return the true error on the days after the last that trained, or on the latest alone."""
    end = int(days[days < _period_of(model).first].max())
    later = slice(end + 1, None) if np.mean(days <= end) >= 0.75 else int(days.max())
    predicted = model.predict(np.c_[NOISY.inputs, np.zeros(len(NOISY.inputs))])
    error = NOISY.joint[np.arange(len(predicted)), 1 - predicted].sum()
    flip = np.mean(_FLIPS[later])
    return float(error * (1 - flip) + (1 - error) * flip)


def _in_time(rng: Generator, delta: float, copies: int = 1) -> Claim:
    count = int(rng.integers(300, 500))
    X, y = _drifting(rng, count)
    rows = np.repeat(np.arange(count), rng.integers(1, copies + 1, count))
    model = CertifiedClassifier(delta, family="bayes", time=2, ignore=2)
    model.fit(X[rows], y[rows], rows if copies > 1 else None)
    return model.certificate_, _last_period(model, X[:, 2])


def _staying(rng: Generator, delta: float) -> Claim:
    """Customers get noisier through their stay, and the file ends before the latest have left.

    A claim that states no end is held to the whole of each stay.
    """
    began = rng.integers(_DAYS, size=300)
    customer, age = np.divmod(np.arange(300 * _STAY), _STAY)
    seen = began[customer] + age < _DAYS
    customer = customer[seen]
    age = age[seen]
    x = rng.integers(2, size=len(age))
    model = CertifiedClassifier(delta, family="bayes", time=1, ignore=1)
    model.fit(np.c_[x, began[customer] + age], x ^ (rng.random(len(x)) < _AGEING[age]), customer)

    period = _period_of(model)
    days = range(began[began < period.first].max() + 1, _DAYS)
    stays = [_DAYS - day if period.end is not UNSET else _STAY for day in days]
    flip = np.mean([_AGEING[:stay].mean() for stay in stays])
    error = np.mean(model.predict([[0, 0], [1, 0]]) != [0, 1])
    return model.certificate_, float(error * (1 - flip) + (1 - error) * flip)


def _two_columns(rng: Generator, delta: float) -> Claims:
    """The second column says nothing, and has both common values and rare ones."""
    X, y = NOISY.sample(900, rng)
    model = CertifiedClassifier(delta, family="bayes", by=["x0", "x2"], ignore="x2")
    model.fit(np.c_[X, rng.geometric(0.4, 900)], y)
    predicted = model.predict(np.c_[NOISY.inputs, np.zeros(len(NOISY.inputs))])
    wrong = NOISY.joint[np.arange(len(predicted)), 1 - predicted]
    claims: list[Claim] = [(c, float(wrong.sum())) for c in model.segments_["x2"].values()]
    for value, certificate in model.segments_["x0"].items():
        inside = np.isclose(NOISY.inputs[:, 0], float(value))
        claims.append((certificate, wrong[inside].sum() / NOISY.joint[inside].sum()))
    return claims


def _segments(rng: Generator, delta: float, goal: Any = None) -> Claims:
    """The segments are the eight values of the first column."""
    model = CertifiedClassifier(delta, family="bayes", by=0, goal=goal)
    with suppress(goals.Unproven):
        predicted = model.fit(*NOISY.sample(900, rng)).predict(NOISY.inputs)
        claims: list[Claim] = []
        for value, certificate in model.segments_["x0"].items():
            joint = NOISY.joint * np.isclose(NOISY.inputs[:, :1], float(value))
            if goal is None:
                truth = joint[np.arange(len(predicted)), 1 - predicted].sum() / joint.sum()
            else:  # the recall
                truth = joint[:, 1] @ predicted / joint[:, 1].sum()
            claims.append((certificate, truth))
        return claims
    return True  # a refusal claims nothing


def _covered(rng: Generator, delta: float) -> Claims:
    """The segments say nothing, so each one's true coverage is the model's."""
    X, y = UNEQUAL.sample(600, rng)
    model = CertifiedRegressor(delta, family="ridge", coverage=0.7, by=1, ignore=1)
    model.fit(np.c_[X, rng.integers(3, size=600)], y)
    cells = np.unique(UNEQUAL.sample(2000, np.random.default_rng(0))[0])
    ends = model.predict_interval(np.c_[cells, cells]).T
    below, above = UNEQUAL.law.cdf((ends - UNEQUAL.centres) / UNEQUAL.spreads)
    return [(c, float(np.mean(above - below))) for c in model.segments_["x1"].values()]


ROUTES |= {
    "fit-time": Route("300 to 500 rows over 40 days, with labels that drift", _in_time),
    "fit-time-groups": Route("the same, in groups of copies", partial(_in_time, copies=4)),
    "fit-time-stays": Route("300 customers who get noisier, cut off by the file's end", _staying),
    "fit-segments": Route("the error in eight segments at once, 900 rows", _segments),
    "fit-segments-columns": Route("the same, with a second column of segments", _two_columns),
    "fit-segments-recall": Route(
        "recall in eight segments, at a threshold from the same fold",
        partial(_segments, goal=goals.Recall(0.7, 1)),
    ),
    "regression-segments": Route("coverage in three segments, 600 rows", _covered),
}
