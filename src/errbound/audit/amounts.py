"""Routes for a judge's scores, for quantiles, and for a regression model's errors."""

import math
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import asdict

from errbound.arrays import Bools
from errbound.audit.route import UNITS, Edge, Generator, Route, any_rate
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.quantile import Band
from errbound.guarantee.tally import tally
from errbound.results.certify import certify_judged, certify_quantile, certify_regression
from errbound.simulate.claims import Claim


def _contrary_judge(rng: Generator, delta: float) -> Claim:
    """The judge always says the opposite, which takes a corrected value to the end of its range.

    The file is sorted by the judge's scores.
    """
    rate = rng.uniform(0.03, 0.15)
    losses = np.sort(rng.random(20 * UNITS) < rate) + 0.0
    labels = np.where(rng.permutation(len(losses)) < UNITS, losses, np.nan)
    return certify_judged(None, 1 - losses, delta, losses=labels), rate


def _lenient_judge(rng: Generator, delta: float) -> Claim:
    """It passes every right answer and a third of the wrong ones. Blocks have two rows."""
    rate = 1 - any_rate(rng)
    right = rng.random(900) < rate
    labels = np.where(np.arange(900) < 300, right, np.nan)
    return certify_judged(labels, right | (rng.random(900) < 1 / 3), delta), rate


def _corrected(bad: Bools, delta: float) -> Certificate:
    """A bad unit's corrected value is at the very end of its range."""
    values = tally(np.where(bad, 1.5, 0.25), (-0.5, 1.5), None, "gaffke", 0)
    mean = BoundOptions().mean("loss", [values], grouped=False)
    return Judged(**asdict(mean), span=(0, 1), weight=0.5, unlabelled=UNITS).issue(delta)


def _quantile(rng: Generator, delta: float) -> Claim:
    """The values have no mean: one exceeds x with probability 1 / x."""
    share = round(rng.uniform(0.5, 0.9), 3)
    return certify_quantile(1 / (1 - rng.random(400)), share, delta), 1 / (1 - share)


def _tied_quantile(rng: Generator, delta: float) -> Claim:
    """Each of 30 users has one latency for all of their rows, and there are 50 values."""
    users = np.repeat(np.arange(30), rng.integers(1, 9, 30))
    values = rng.integers(1, 51, 30)[users]
    return certify_quantile(values, 0.501, delta, users, two_sided=True), 26


def _band(rng: Generator, delta: float) -> Claim:
    """The errors follow Cauchy's law."""
    share = round(rng.uniform(0.5, 0.9), 3)
    certificate = certify_regression(rng.standard_cauchy(400), np.zeros(400), delta, coverage=share)
    return certificate, 2 / math.pi * math.atan(Band.of(certificate).half_width)


def _capped(bad: Bools, delta: float, **options: Any) -> Certificate:
    return certify_regression(np.where(bad, 1e6, 1), np.zeros(UNITS), delta, cap=4, **options)


def _rooted(rng: Generator, delta: float) -> Claim:
    rate = any_rate(rng)
    errors = np.where(rng.random(UNITS) < rate, -1e6, 1)
    certificate = certify_regression(errors, np.zeros(UNITS), delta, metric="rmse", cap=4)
    return certificate, math.sqrt(1 + 15 * rate)


def _squared_or_relative(metric: str, rng: Generator, delta: float) -> Claim:
    """Every true value is 1, so an error of a half or of 2 has a known square and ratio."""
    rate = any_rate(rng)
    predictions = np.where(rng.random(UNITS) < rate, 3, 0.5)
    small, large = (0.25, 4) if metric == "mse" else (0.5, 2)
    certificate = certify_regression(np.ones(UNITS), predictions, delta, metric=metric, cap=large)
    return certificate, small + (large - small) * rate


ROUTES = {
    "metric-mse": Route("errors of two sizes", partial(_squared_or_relative, "mse")),
    "metric-mape": Route("errors of two sizes", partial(_squared_or_relative, "mape")),
    "judge-contrary": Route("100 labels, a judge that is always wrong", _contrary_judge),
    "judge-lenient": Route("300 labels and 600 more rows", _lenient_judge),
    "worst-judge": Route("100 corrected values, at weight a half", Edge(_corrected, 0.25, 1.5)),
    "worst-quantile": Route("400 values with no mean", _quantile),
    "quantile-groups": Route("tied values, 30 users", _tied_quantile),
    "worst-band": Route("400 errors with no mean", _band),
    "worst-capped": Route("errors that are small or far past the cap", Edge(_capped, 1, 4)),
    "worst-rmse": Route(
        "the same, squared", Edge(partial(_capped, metric="rmse"), 1, 16, root=True)
    ),
    "regression-rmse": Route("errors that are small or far past the cap", _rooted),
}
