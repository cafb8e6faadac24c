"""Routes that fit a regressor. Rows are a few cells with known noise, so each truth is exact."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from errbound.arrays import Floats
from errbound.audit.route import Generator, Route
from errbound.simulate.claims import Claim
from errbound.tabular.regressor import CertifiedRegressor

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


def _groups(rng: Generator, delta: float) -> Claim:
    """A group is copies of one row, and has more of them if it is easy."""
    X, y = HEAVY_TAILS.sample(180, rng)
    groups = rng.permutation(np.repeat(np.arange(180), np.where(abs(y - 3 * X[:, 0]) < 1, 6, 1)))
    model = CertifiedRegressor(delta, coverage=0.8, family="ridge")
    return model.fit(X[groups], y[groups], groups).certificate_, HEAVY_TAILS.coverage(model)


def _found_group(rng: Generator, delta: float) -> Claim:
    """No groups are given. Nearly all of the noise is the patient's own."""
    cells, own = rng.choice(_CELLS, 90), rng.normal(0, 0.99**0.5, 90)
    patient = rng.permutation(np.repeat(np.arange(90), 8))
    table = pl.DataFrame({"x": cells[patient], "patient_id": [f"P{number}" for number in patient]})
    y = 3 * cells[patient] + own[patient] + rng.normal(0, 0.1, len(patient))
    model = CertifiedRegressor(delta, coverage=0.7, family="ridge").fit(table, y)
    ends = model.predict_interval(pl.DataFrame({"x": _CELLS, "patient_id": "new"})).T
    below, above = stats.norm.cdf(ends - 3 * _CELLS)
    return model.certificate_, float(np.mean(above - below))


def _capped(rng: Generator, delta: float) -> Claim:
    model = CertifiedRegressor(delta, cap=4, family="ridge").fit(*HEAVY_TAILS.sample(240, rng))
    return model.certificate_, HEAVY_TAILS.capped_error(model, 4)


_RIDGE = partial(_coverage, family="ridge")
ROUTES = {
    "fit-regression": Route(
        "the default learner, 240 skewed rows of unequal spread", partial(_coverage, source=UNEQUAL)
    ),
    "fit-regression-heavy-tails": Route("ridge, Cauchy noise", partial(_RIDGE, source=HEAVY_TAILS)),
    "fit-regression-ties": Route("ridge, a count with eight values", partial(_RIDGE, source=TIES)),
    "fit-regression-one-fold": Route(
        "ridge, one fold of 154 rows, unequal spread",
        partial(_RIDGE, source=UNEQUAL, rows=616, folds=1),
    ),
    "fit-regression-groups": Route("ridge, 180 groups of copies, the easy ones larger", _groups),
    "fit-regression-found-group": Route(
        "ridge, 90 patients, known only by patient_id", _found_group
    ),
    "fit-regression-cap": Route("the capped mean absolute error, Cauchy noise", _capped),
}
