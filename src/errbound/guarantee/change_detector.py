"""The running state of a drift alarm, and its estimate of where the change began."""

from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import astuple, replace

from errbound.arrays import Array, Floats
from errbound.bounds import change
from errbound.bounds.change import LEAST_LIMIT, MOST_WEALTH
from errbound.compiled import compiled, plain
from errbound.guarantee.evidence.change import Change, Gambler

Test = TypeVar("Test", bound=Change)
_advance = compiled(change.advance)


class Onset(NamedTuple):
    """An estimate, with no guarantee: the change's first row, from 1, and the mean since then."""

    row: int
    observed: float


def take(seen: Test, losses: Array, delta: float) -> Test:
    """Return the evidence after these scaled losses, or after the one that sets off the alarm."""
    losses = plain(losses, np.float64)
    limit = seen.scaled_limit
    while len(losses):
        state = plain(np.array([astuple(gambler) for gambler in seen.gamblers], np.float64).T)
        taken = _advance(state[0], seen.n, losses, limit, 1 / seen.level(delta))
        total = _follow_runs(state[1], state[2], state[3], seen.total, losses[:taken], limit)
        gamblers = tuple(Gambler(w, gain, int(k), sum_) for w, gain, k, sum_ in state.T.tolist())
        seen = replace(seen, n=seen.n + taken, total=total, gamblers=gamblers)
        losses = losses[taken:]
        if len(losses) and seen.rings(delta):
            break
    return seen


def onset(seen: Change) -> Onset:
    """Return the start of the run of rows on which one stake would have gained the most."""
    best = max(seen.gamblers, key=lambda gambler: gambler.run_gain)
    rows = max(best.run_rows, 1)
    return Onset(seen.n - rows + 1, seen.unscaled(best.run_total / rows))


@compiled
def _follow_runs(
    gains: Floats, rows: Floats, totals: Floats, total: float, losses: Floats, limit: float
) -> float:
    """Keep each stake's best run that ends at the latest row (Page's CUSUM). Return the total."""
    for loss in losses:
        stake = 1.0
        ratio = loss / max(limit, LEAST_LIMIT)
        total += loss
        for bet in range(len(gains)):
            stake /= 2
            if gains[bet] <= 1:
                gains[bet] = 1.0
                rows[bet] = totals[bet] = 0.0
            gains[bet] = min(gains[bet] * (1 - stake + stake * ratio), MOST_WEALTH)
            rows[bet] += 1
            totals[bet] += loss
    return total
