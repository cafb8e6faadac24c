"""The search for the grid, and the weights on it, that give the shortest two-part code.

Weights are added in batches. Each real-valued fit is put on every plausible grid, one weight
at a time with the others making up for it. The best points are then improved by single moves.
Quadratic models only propose: every length that is compared is the exact one.
"""

import math
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.codes.lengths import LN2, MOST_PRECISION
from errbound.codes.softmax import SoftmaxLoss
from errbound.codes.weight_code import MOST_STEPS, frame_bits, value_bits, weight_bits

_PATIENCE = 2  # batches in a row that may fail to shorten the code
_POOL = 100  # slots looked at closely, beyond those to be added
_LEAST_GAIN = 0.05  # nats


class Fit(NamedTuple):
    """The best weights in `slots` under a Gaussian prior of variance 1 / `ridge`."""

    slots: Ints
    weights: Floats
    ridge: float
    hessian: Floats


class Point(NamedTuple):
    """Weights of `steps` times 2^-precision in `slots`, and the total length with them."""

    bits: float
    precision: int
    slots: Ints
    steps: Ints


def shortest(loss: SoftmaxLoss) -> Point:
    """Return the shortest code found, which is never longer than that with no weights."""
    none = np.zeros(0, dtype=np.intp)
    best = _point(loss, 1, none, none, loss.logits(none, none))
    if not loss.targets.size or not loss.slots:
        return best
    fit = _empty_fit(loss)
    failures = 0
    tried: list[tuple[Point, float]] = []  # each point, and the ridge of the fit that it came from
    while failures < _PATIENCE:
        grown = _grow(loss, fit, 1 + len(fit.slots) // 2)
        if grown is None:
            break
        fit = grown
        points = _on_grids(loss, fit)
        # The first weights also pay for the grid, so they are compared among themselves.
        record = min((point.bits for point, _ in tried), default=math.inf)
        if any(point.bits < record for point in points) or not _is_settled(loss, fit):
            failures = 0
        else:
            failures += 1
        tried += [(point, fit.ridge) for point in points]
    tried.sort(key=lambda pair: pair[0].bits)
    best_by_precision: dict[int, tuple[Point, float]] = {}
    for point, ridge in tried:
        best_by_precision.setdefault(point.precision, (point, ridge))
    leaders = list(best_by_precision.values())[:2]
    improved = [_improve(loss, point, ridge) for point, ridge in leaders]
    return min([best, *improved], key=_bits)


def _bits(point: Point) -> float:
    return point.bits


def _point(loss: SoftmaxLoss, precision: int, slots: Ints, steps: Ints, logits: Floats) -> Point:
    """Return the point with these weights, and its exact length."""
    bits = weight_bits(steps, loss.slots, precision)[0] + loss.nats(logits) / LN2
    return Point(bits, precision, slots[steps != 0], steps[steps != 0])


def _improve(loss: SoftmaxLoss, point: Point, ridge: float) -> Point:
    """Alternate single moves with fitting the weights in use, and a few more, afresh."""
    point = _descend(loss, point)
    for _ in range(4):
        if not len(point.slots):
            break
        fit = _refit(loss, point.slots, point.steps * 2.0**-point.precision, ridge)
        grown = _grow(loss, fit, 1 + len(fit.slots) // 6)
        rivals = _on_grids(loss, fit, point.precision)
        if grown is not None:
            rivals += _on_grids(loss, grown, point.precision)
        rival = _descend(loss, min(rivals, key=_bits, default=point))
        if rival.bits >= point.bits - 1e-6:
            break
        point = rival
    return point


def _on_grids(loss: SoftmaxLoss, fit: Fit, precision: int | None = None) -> list[Point]:
    """Put a fit on each plausible grid, or on one, by Babai's nearest-plane rule.

    The weights that matter least go first, so the rest can stand in for those set to zero.
    Each grid is tried at several prices for a weight that is not zero.
    """
    if not fit.weights.any():
        return []
    importance = fit.weights**2 / np.linalg.inv(fit.hessian).diagonal()
    order = np.argsort(-importance, kind="stable")
    slots = fit.slots[order]
    weights = fit.weights[order]
    upper = np.linalg.cholesky(fit.hessian[order[:, None], order]).T
    sharpness = upper.diagonal()
    if precision is None:
        coarsest = math.floor(-math.log2(np.abs(weights).max()))
        finest = math.ceil(math.log2(np.sqrt(np.mean(sharpness**2)) / 2))
        grids = np.arange(coarsest, min(max(finest, coarsest + 1), coarsest + 12) + 1)
        markups = np.array([0.4, 1.0])
    else:
        grids = np.array([precision])
        markups = np.array([0.0, 0.4, 0.7, 1.0, 1.4, 2.0])
    precisions = np.repeat(np.clip(grids, -MOST_PRECISION, MOST_PRECISION), len(markups))
    step = 2.0**-precisions
    odds = max(loss.slots / len(slots) - 1, 0.5)
    values = np.maximum(np.sqrt(2 * math.pi * np.mean(weights**2)) / step, 2)
    price = np.tile(markups, len(grids)) * np.log(odds * values)

    pull = upper / sharpness[:, None]
    targets = np.outer(weights, 1 / step)
    tolls = 2 * price / np.outer(sharpness, step) ** 2
    steps = np.zeros_like(targets)
    missed = np.zeros_like(targets)
    for i in reversed(range(len(slots))):
        centre = targets[i] + pull[i, i + 1 :] @ missed[i + 1 :]
        nearest = np.rint(centre)
        pays = nearest * (2 * centre - nearest) > tolls[i]
        steps[i] = np.where(pays, nearest, 0)
        missed[i] = targets[i] - steps[i]
    whole = np.clip(steps.T, -MOST_STEPS, MOST_STEPS).astype(np.intp)
    distinct = {(int(k), row.tobytes()): row for k, row in zip(precisions, whole, strict=True)}
    return [
        _point(loss, k, slots, row, loss.logits(slots, row * 2.0**-k))
        for (k, _), row in distinct.items()
        if row.any()
    ]


def _descend(loss: SoftmaxLoss, point: Point) -> Point:
    """Move one weight at a time, by a step, to zero or to its own optimum, while that pays."""
    bits = point.bits
    precision = point.precision
    step = 2.0**-point.precision
    steps = np.zeros(loss.slots, dtype=np.intp)
    steps[point.slots] = point.steps
    logits = loss.logits(point.slots, point.steps * step)
    for _ in range(30):
        before = bits
        for slot, value in _proposals(loss, steps, precision, logits):
            owner, feature = divmod(slot, len(loss.columns))
            old = steps[slot]
            trial = logits.copy()
            trial[owner] += (value - old) * step * loss.columns[feature]
            steps[slot] = value
            reached = weight_bits(steps, loss.slots, precision)[0] + loss.nats(trial) / LN2
            if reached < bits - 1e-9:
                bits = reached
                logits = trial
            else:
                steps[slot] = old
        if bits == before:
            break
    used = np.flatnonzero(steps)
    return Point(bits, precision, used, steps[used])


def _proposals(
    loss: SoftmaxLoss, steps: Ints, precision: int, logits: Floats
) -> list[tuple[int, int]]:
    """Return (slot, new value) for the moves that may shorten the code, the likeliest first."""
    step = 2.0**-precision
    used = int(np.count_nonzero(steps))
    first, second = loss.slopes(loss.probabilities(logits))
    first = first * step
    second = second * step * step
    leap = np.rint(np.clip(-first / (second + 1e-9), -MOST_STEPS, MOST_STEPS)).astype(np.intp)
    values = np.clip([steps - 1, steps + 1, steps + leap, 0 * steps], -MOST_STEPS, MOST_STEPS)
    moves = values - steps
    costs = value_bits()[:, weight_bits(steps, loss.slots, precision)[1]]
    frames = np.array(
        [frame_bits(min(max(used + i, 0), loss.slots), loss.slots, precision) for i in (-1, 0, 1)]
    )
    change = (first + second * moves / 2) * moves / LN2
    change += costs[np.abs(values)] - costs[np.abs(steps)]
    newly_used = (values != 0).astype(np.intp) - (steps != 0).astype(np.intp)  # -1, 0 or 1
    change += frames[1 + newly_used] - frames[1]
    change[moves == 0] = np.inf
    kind = change.argmin(axis=0)
    least = change.min(axis=0)
    hopeful = np.flatnonzero(least < 1)
    hopeful = hopeful[np.argsort(least[hopeful], kind="stable")[: 12 + used // 4]]
    return [(int(slot), int(values[kind[slot], slot])) for slot in hopeful]


def _empty_fit(loss: SoftmaxLoss) -> Fit:
    """Start from a prior so wide that a typical weight spreads the logits by about ten.

    Spread and not size, since columns that are not centred may be nearly constant.
    """
    spreads = loss.columns.var(axis=1) + 1e-8 * loss.squares.mean(axis=1)
    typical = float(np.median(spreads[spreads > 0])) if spreads.any() else 0.0
    return Fit(
        slots=np.zeros(0, dtype=np.intp),
        weights=np.zeros(0),
        ridge=max(typical / 100, 1e-200),
        hessian=np.zeros((0, 0)),
    )


def _is_settled(loss: SoftmaxLoss, fit: Fit) -> bool:
    """Tell whether a fit has enough weights to be judged: the first few may help only together."""
    return len(fit.slots) > 2 * loss.free + 2


def _refit(loss: SoftmaxLoss, slots: Ints, weights: Floats, ridge: float) -> Fit:
    """Take Newton steps from `weights`, halving those that fail."""
    from scipy import linalg

    logits = loss.logits(slots, weights)
    value = loss.nats(logits) + ridge * weights @ weights / 2
    for _ in range(12):
        gradient, hessian = loss.quadratic(slots, loss.probabilities(logits), ridge)
        gradient += ridge * weights
        step = linalg.cho_solve(linalg.cho_factor(hessian, check_finite=False), gradient)
        change = loss.logits(slots, step)
        before = value
        for length in 0.5 ** np.arange(20):
            moved = weights - length * step
            trial = logits - length * change
            reached = loss.nats(trial) + ridge * moved @ moved / 2
            if reached < value:
                weights = moved
                logits = trial
                value = reached
                break
        if before - value < 0.5:
            break
    return Fit(slots, weights, ridge, hessian)


def _grow(loss: SoftmaxLoss, fit: Fit, more: int) -> Fit | None:
    """Add up to `more` weights and refit, or return None if no other weight helps."""
    ridge = _next_ridge(fit) if _is_settled(loss, fit) else fit.ridge
    shares = loss.probabilities(loss.logits(fit.slots, fit.weights))
    first, second = loss.slopes(shares)
    usefulness = np.abs(first) / np.sqrt(second + ridge)
    usefulness[fit.slots] = 0
    pool = np.argsort(-usefulness, kind="stable")[: min(_POOL + more, np.count_nonzero(usefulness))]
    gradient, hessian = loss.quadratic(np.append(fit.slots, pool), shares, ridge)
    gradient[: len(fit.slots)] += ridge * fit.weights
    added = pool[_choose(gradient, hessian, len(fit.slots), more)]
    if not len(added):
        return None
    start = np.append(fit.weights, np.zeros(len(added)))
    return _refit(loss, np.append(fit.slots, added), start, ridge)


def _next_ridge(fit: Fit) -> float:
    """Move the prior toward the size of the weights that the data determine (MacKay's rule)."""
    if not fit.weights.any():
        return fit.ridge
    determined = len(fit.slots) - fit.ridge * np.trace(np.linalg.inv(fit.hessian))
    return float(np.clip(determined / (fit.weights @ fit.weights), fit.ridge / 30, fit.ridge * 30))


def _choose(gradient: Floats, hessian: Floats, held: int, more: int) -> Ints:
    """Pick, one by one, the weight that gains most once all before it are fitted again.

    The first `held` are in already, and the result counts from the next one.
    """
    from scipy import linalg

    slope = gradient[held:]
    curve = hessian[held:, held:]
    floor = 1e-12 * curve.diagonal()
    if held:
        lower = np.linalg.cholesky(hessian[:held, :held])
        shared = linalg.solve_triangular(lower, hessian[:held, held:], lower=True)
        slope = slope - shared.T @ linalg.solve_triangular(lower, gradient[:held], lower=True)
        curve = curve - shared.T @ shared
    left = curve.diagonal().copy()
    factor = np.zeros((more, len(slope)))
    chosen: list[int] = []
    for turn in range(min(more, len(slope))):
        gains = slope**2 / np.maximum(left, floor) / 2
        gains[chosen] = 0
        best = int(gains.argmax())
        if gains[best] < _LEAST_GAIN:
            break
        root = math.sqrt(max(left[best], floor[best]))
        factor[turn] = (curve[best] - factor[:turn, best] @ factor[:turn]) / root
        slope = slope - factor[turn] * slope[best] / root
        left = left - factor[turn] ** 2
        chosen.append(best)
    return np.array(chosen, dtype=np.intp)
