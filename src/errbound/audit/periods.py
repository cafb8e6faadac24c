"""Routes for rows in time, from a source that drifts, and for bounds by segment."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from errbound import goals
from errbound.arrays import Floats, Ints
from errbound.audit.regression import UNEQUAL
from errbound.audit.route import Generator, Route
from errbound.audit.sources import NOISY
from errbound.simulate.claims import Claim, Claims
from errbound.tabular.classifier import CertifiedClassifier
from errbound.tabular.regressor import CertifiedRegressor

_DAYS = 40
_FLIPS = np.linspace(0, 0.9, _DAYS) ** 2  # the chance on each day that a label is turned over
_STAY = 20
_AGEING = np.linspace(0, 0.5, _STAY)  # that chance on each day of a customer's stay


def _drifting(rng: Generator, rows: int) -> tuple[Floats, Ints]:
    """The day is the last column."""
    (X, y), days = NOISY.sample(rows, rng), rng.integers(_DAYS, size=rows)
    return np.c_[X, days], y ^ (rng.random(rows) < _FLIPS[days])


def _last_period(model: CertifiedClassifier, days: Floats) -> float:
    """Return the true error on the days after the last that trained, or on the latest alone."""
    end = int(days[days < model.certificate_.inputs["period"]["first"]].max())
    later = slice(end + 1, None) if np.mean(days <= end) >= 0.75 else int(days.max())
    said = model.predict(np.c_[NOISY.inputs, np.zeros(len(NOISY.inputs))])
    error, flip = NOISY.joint[np.arange(len(said)), 1 - said].sum(), np.mean(_FLIPS[later])
    return float(error * (1 - flip) + (1 - error) * flip)


def _in_time(rng: Generator, delta: float, copies: int = 1) -> Claim:
    X, y = _drifting(rng, count := int(rng.integers(300, 500)))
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
    customer, age = customer[seen], age[seen]
    x = rng.integers(2, size=len(age))
    model = CertifiedClassifier(delta, family="bayes", time=1, ignore=1)
    model.fit(np.c_[x, began[customer] + age], x ^ (rng.random(len(x)) < _AGEING[age]), customer)

    period = model.certificate_.inputs["period"]
    days = range(began[began < period["first"]].max() + 1, _DAYS)
    stays = [_DAYS - day if "end" in period else _STAY for day in days]
    flip = np.mean([_AGEING[:stay].mean() for stay in stays])
    error = np.mean(model.predict([[0, 0], [1, 0]]) != [0, 1])
    return model.certificate_, float(error * (1 - flip) + (1 - error) * flip)


def _two_columns(rng: Generator, delta: float) -> Claims:
    """The second column says nothing, and has both common values and rare ones."""
    X, y = NOISY.sample(900, rng)
    model = CertifiedClassifier(delta, family="bayes", by=["x0", "x2"], ignore="x2")
    model.fit(np.c_[X, rng.geometric(0.4, 900)], y)
    said = model.predict(np.c_[NOISY.inputs, np.zeros(len(NOISY.inputs))])
    wrong = NOISY.joint[np.arange(len(said)), 1 - said]
    claims: list[Claim] = [(c, float(wrong.sum())) for c in model.segments_["x2"].values()]
    for value, certificate in model.segments_["x0"].items():
        inside = np.isclose(NOISY.inputs[:, 0], float(value))
        claims.append((certificate, wrong[inside].sum() / NOISY.joint[inside].sum()))
    return claims


def _segments(rng: Generator, delta: float, goal: Any = None) -> Claims:
    """The segments are the eight values of the first column."""
    model = CertifiedClassifier(delta, family="bayes", by=0, goal=goal)
    with suppress(goals.Unproven):
        said = model.fit(*NOISY.sample(900, rng)).predict(NOISY.inputs)
        claims: list[Claim] = []
        for value, certificate in model.segments_["x0"].items():
            joint = NOISY.joint * np.isclose(NOISY.inputs[:, :1], float(value))
            error = joint[np.arange(len(said)), 1 - said].sum() / joint.sum()
            claims.append((certificate, joint[:, 1] @ said / joint[:, 1].sum() if goal else error))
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


ROUTES = {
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
