"""Alarms, on rows that are exactly at their limit or have not shifted. Every alarm is false."""

import warnings
from functools import cache, partial
from typing import Any

import numpy as np

from errbound import goals
from errbound.arrays import Bools, Floats, Ints
from errbound.audit.route import Generator, Route, any_rate
from errbound.bounds import change
from errbound.errors import Notice
from errbound.guarantee.change_detector import take
from errbound.guarantee.evidence.change import NO_ROWS
from errbound.guarantee.evidence.shift import Breach
from errbound.results.monitor import Monitor
from errbound.simulate.claims import Claim
from errbound.tabular.classifier import CertifiedClassifier
from errbound.tabular.monitoring.monitor import ModelMonitor

_RARE = 1e-6
_BOLD_ROWS = 1000


def _judged(monitor: Monitor) -> Claim:
    """An alarm says that the limit was passed, and not just reached, so the truth is moved."""
    return monitor.certificate, (monitor.require or 0) + (1e-9 if monitor.scores else -1e-9)


def _steady(rng: Generator, delta: float) -> Claim:
    rate = any_rate(rng)
    monitor = Monitor(delta, binary=True, require=rate, detect_change=True)
    monitor.update(rng.random(20_000) < rate)
    return _judged(monitor)


def _bursts(rng: Generator, delta: float) -> Claim:
    """Ratings average 4.5 whatever came before, but are far wilder after a low one."""
    stars = []
    latest = 1.0
    for draw in rng.random(2000).tolist():
        low = 1.0 if latest < 5 else 4.0
        latest = low if draw < 0.5 / (5 - low) else 5.0
        stars.append(latest)
    monitor = Monitor(delta, scores=True, range=(1, 5), require=4.5, detect_change=True)
    monitor.update(stars)
    return _judged(monitor)


@cache
def _least_to_ring(delta: float) -> Floats:
    """Find by trial, for each row after none but zeros, the least loss that sets off the alarm."""
    wealth = np.zeros(change.STAKES)
    least = []
    for rows in range(_BOLD_ROWS):
        low, high = _RARE, 1.0
        for _ in range(14):
            middle = (low * high) ** 0.5
            tried = wealth.copy()
            change.advance(tried, rows, np.array([middle]), _RARE, np.inf)
            if change.is_proven(tried.tolist(), rows + 1, delta):
                high = middle
            else:
                low = middle
        least.append(high)
        change.advance(wealth, rows, np.zeros(1), _RARE, np.inf)
    return np.array(least)


def _bold_losses(rng: Generator, delta: float) -> Floats:
    """Each loss is 0, or just enough to ring, so that no wealth is wasted. That is the worst."""
    least = _least_to_ring(delta)
    return np.where(rng.random(_BOLD_ROWS) < _RARE / least, least, 0)


def _bold(rng: Generator, delta: float) -> Claim:
    monitor = Monitor(delta, require=_RARE, detect_change=True)
    monitor.update(_bold_losses(rng, delta))  # it stops at the first that is not 0
    return _judged(monitor)


def _bold_breach(rng: Generator, delta: float) -> Claim:
    test = Breach(
        binary=False,
        higher_is_better=False,
        span=(0.0, 1.0),
        limit=_RARE,
        quantity="cost",
        subject="",
        figures=1,
        certified_delta=delta,
        **NO_ROWS,
    )
    return take(test, _bold_losses(rng, delta), delta).issue(delta), _RARE - 1e-9


def _customers(rng: Generator, count: int, rows: int) -> tuple[Floats, Bools, Ints]:
    """Return X, y and the groups, for customers whose rows are nearly alike."""
    groups = np.repeat(np.arange(count), rows)
    X = rng.normal(size=(count, 2))[groups] + 0.05 * rng.normal(size=(len(groups), 2))
    return X, X[:, 0] + rng.normal(size=len(X)) > 0, groups


def _any_alarm(monitor: ModelMonitor) -> Claim:
    """Put the truth where the first alarm, whichever it is, rules it out."""
    certificate = monitor.certificate
    return certificate, certificate.range[1 if certificate.higher_is_better else 0]


def _unshifted(rng: Generator, delta: float, rows: int, independent: bool = False) -> Claim:
    """The stream is far longer than the fold, so a limit without its margin would be passed."""
    X, y, groups = _customers(rng, 240, rows)
    model = CertifiedClassifier(family="bayes", goal=goals.Recall(0.6, True))
    monitor = ModelMonitor(
        _fitted(model, X, y, groups), delta, tolerance=0, independent=independent
    )
    X, _, groups = _customers(rng, 4000 // rows**2, rows**2)
    with warnings.catch_warnings(action="ignore", category=Notice):
        return _any_alarm(monitor.update(X, groups=None if independent else groups))


def _weighted_at_limit(rng: Generator, delta: float) -> Claim:
    """Light rows err more, so that only the weighted error is at the certified limit."""
    X, y, _ = _customers(rng, 240, 1)
    model = CertifiedClassifier(family="bayes", max_weight=4)
    model = _fitted(model, X, y, None, sample_weight=rng.choice([1, 4], len(X)))
    limit = model.certificate_.upper
    X, _, _ = _customers(rng, 3000, 1)
    weights = rng.choice([1, 4], len(X))
    excess = min(1 - limit, limit) * np.where(weights == 1, 1, -0.25)
    with warnings.catch_warnings(action="ignore", category=Notice):
        y = model.predict(X) ^ (rng.random(len(X)) < limit + excess)
        return _any_alarm(ModelMonitor(model, delta).update(X, y, sample_weight=weights))


def _fitted(model: CertifiedClassifier, *rows: Any, **more: Any) -> CertifiedClassifier:
    with warnings.catch_warnings(action="ignore", category=Notice):
        return model.fit(*rows, **more)


def _restarted(rng: Generator, delta: float, starts: int) -> Claim:
    for _ in range(starts):
        monitor = Monitor(delta, binary=True, require=0.05, detect_change=True)
        monitor.update(rng.random(500) < 0.05)
        if monitor.alarm:
            break
    return _judged(monitor)


ROUTES = {
    "drift": Route("20,000 outcomes at exactly the limit", _steady),
    "drift-bursts": Route("2,000 dependent ratings at exactly the limit", _bursts),
    "drift-bold": Route("1,000 losses at the limit, each sized to just ring", _bold),
    "shift": Route("4,000 rows from a model's own population", partial(_unshifted, rows=1)),
    "shift-groups": Route("the same, with 64 rows from each customer", partial(_unshifted, rows=8)),
    "breach-weighted": Route("3,000 rows at a model's weighted limit", _weighted_at_limit),
    "breach-bold": Route("1,000 losses at a certified limit, sized to just ring", _bold_breach),
    "invalid-shift-by-rows": Route(
        "a watch for shifts that takes each customer's rows for independent",
        partial(_unshifted, rows=8, independent=True),
        valid=False,
    ),
    "invalid-restarted-alarm": Route(
        "a drift alarm started afresh on each of 40 logs",
        partial(_restarted, starts=40),
        valid=False,
    ),
}
