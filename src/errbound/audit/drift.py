"""The drift alarm, on rows whose expected loss is exactly its limit. Every alarm is false."""

from functools import cache, partial

import numpy as np

from errbound.arrays import Floats
from errbound.audit.route import Generator, Route, any_rate
from errbound.bounds import change
from errbound.results.monitor import Monitor
from errbound.simulate.claims import Claim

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


def _bold(rng: Generator, delta: float) -> Claim:
    """Each loss is 0, or just enough to ring, so that no wealth is wasted. That is the worst."""
    least = _least_to_ring(delta)
    losses = np.where(rng.random(_BOLD_ROWS) < _RARE / least, least, 0)
    monitor = Monitor(delta, require=_RARE, detect_change=True)
    monitor.update(losses)  # it stops at the first that is not 0
    return _judged(monitor)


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
    "invalid-restarted-alarm": Route(
        "a drift alarm started afresh on each of 40 logs",
        partial(_restarted, starts=40),
        valid=False,
    ),
}
