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
    fit, failures = empty_fit(loss), 0
    found: list[tuple[Point, float]] = []
    while failures < _PATIENCE and (grown := grow(loss, fit, 1 + len(fit.slots) // 2)):
        fit, points = grown, _on_grids(loss, grown)
        # The first weights also pay for the grid, so they are compared among themselves.
        record = min((point.bits for point, _ in found), default=math.inf)
        shorter = any(point.bits < record for point in points)
        failures = 0 if shorter or not is_settled(loss, fit) else failures + 1
        found += [(point, fit.ridge) for point in points]
    found.sort(key=lambda pair: pair[0].bits)
    leaders: dict[int, tuple[Point, float]] = {}
    for point, ridge in found:
        leaders.setdefault(point.precision, (point, ridge))
    improved = [_improve(loss, point, ridge) for point, ridge in list(leaders.values())[:2]]
    return min([best, *improved], key=_bits)


def _bits(point: Point) -> float:
    return point.bits


def _point(loss: SoftmaxLoss, precision: int, slots: Ints, steps: Ints, logits: Floats) -> Point:
    bits = weight_bits(steps, loss.slots, precision)[0] + loss.nats(logits) / LN2
    return Point(bits, precision, slots[steps != 0], steps[steps != 0])


def _improve(loss: SoftmaxLoss, point: Point, ridge: float) -> Point:
    """Alternate single moves with fitting the weights in use, and a few more, afresh."""
    point = _descend(loss, point)
    for _ in range(4):
        if not len(point.slots):
            break
        fit = refit(loss, point.slots, point.steps * 2.0**-point.precision, ridge)
        fits = filter(None, [fit, grow(loss, fit, 1 + len(fit.slots) // 6)])
        rivals = [rival for each in fits for rival in _on_grids(loss, each, point.precision)]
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
    matters = fit.weights**2 / np.linalg.inv(fit.hessian).diagonal()
    order = np.argsort(-matters, kind="stable")
    slots, weights = fit.slots[order], fit.weights[order]
    upper = np.linalg.cholesky(fit.hessian[order[:, None], order]).T
    sharpness = upper.diagonal()
    if precision is None:
        coarsest = math.floor(-math.log2(np.abs(weights).max()))
        finest = math.ceil(math.log2(np.sqrt(np.mean(sharpness**2)) / 2))
        grids = np.arange(coarsest, min(max(finest, coarsest + 1), coarsest + 12) + 1)
        markups = np.array([0.4, 1.0])
    else:
        grids, markups = np.array([precision]), np.array([0.0, 0.4, 0.7, 1.0, 1.4, 2.0])
    precisions = np.repeat(np.clip(grids, -MOST_PRECISION, MOST_PRECISION), len(markups))
    step = 2.0**-precisions
    odds = max(loss.slots / len(slots) - 1, 0.5)
    values = np.maximum(np.sqrt(2 * math.pi * np.mean(weights**2)) / step, 2)
    price = np.tile(markups, len(grids)) * np.log(odds * values)

    pull, targets = upper / sharpness[:, None], np.outer(weights, 1 / step)
    tolls = 2 * price / np.outer(sharpness, step) ** 2
    steps, missed = np.zeros_like(targets), np.zeros_like(targets)
    for i in reversed(range(len(slots))):
        centre = targets[i] + pull[i, i + 1 :] @ missed[i + 1 :]
        nearest = np.rint(centre)
        steps[i] = nearest * (nearest * (2 * centre - nearest) > tolls[i])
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
    bits, precision, step = point.bits, point.precision, 2.0**-point.precision
    steps = np.zeros(loss.slots, dtype=np.intp)
    steps[point.slots] = point.steps
    logits = loss.logits(point.slots, point.steps * step)
    for _ in range(30):
        before = bits
        for slot, value in _proposals(loss, steps, precision, logits):
            owner, feature = divmod(slot, len(loss.columns))
            old, trial = steps[slot], logits.copy()
            trial[owner] += (value - old) * step * loss.columns[feature]
            steps[slot] = value
            reached = weight_bits(steps, loss.slots, precision)[0] + loss.nats(trial) / LN2
            if reached < bits - 1e-9:
                bits, logits = reached, trial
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
    step, used = 2.0**-precision, int(np.count_nonzero(steps))
    first, second = loss.slopes(loss.probabilities(logits))
    first, second = first * step, second * step * step
    leap = np.rint(np.clip(-first / (second + 1e-9), -MOST_STEPS, MOST_STEPS)).astype(np.intp)
    values = np.clip([steps - 1, steps + 1, steps + leap, 0 * steps], -MOST_STEPS, MOST_STEPS)
    moves = values - steps
    costs = value_bits()[:, weight_bits(steps, loss.slots, precision)[1]]
    frames = np.array(
        [frame_bits(min(max(used + i, 0), loss.slots), loss.slots, precision) for i in (-1, 0, 1)]
    )
    change = (first + second * moves / 2) * moves / LN2
    change += costs[np.abs(values)] - costs[np.abs(steps)]
    change += frames[1 + (values != 0).astype(np.intp) - (steps != 0)] - frames[1]
    change[moves == 0] = np.inf
    kind, least = change.argmin(axis=0), change.min(axis=0)
    hopeful = np.flatnonzero(least < 1)
    hopeful = hopeful[np.argsort(least[hopeful], kind="stable")[: 12 + used // 4]]
    return [(int(slot), int(values[kind[slot], slot])) for slot in hopeful]


def empty_fit(loss: SoftmaxLoss) -> Fit:
    """Start from a prior so wide that a typical weight spreads the logits by about ten.

    Spread and not size, since columns that are not centred may be nearly constant.
    """
    spreads = loss.columns.var(axis=1) + 1e-8 * loss.squares.mean(axis=1)
    ridge = max(float(np.median(spreads[spreads > 0])) / 100 if spreads.any() else 0, 1e-200)
    return Fit(np.zeros(0, dtype=np.intp), np.zeros(0), ridge, np.zeros((0, 0)))


def is_settled(loss: SoftmaxLoss, fit: Fit) -> bool:
    """Tell whether a fit has enough weights to be judged: the first few may help only together."""
    return len(fit.slots) > 2 * loss.free + 2


def refit(loss: SoftmaxLoss, slots: Ints, weights: Floats, ridge: float) -> Fit:
    """Take Newton steps from `weights`, halving those that fail."""
    from scipy import linalg

    logits = loss.logits(slots, weights)
    value = loss.nats(logits) + ridge * weights @ weights / 2
    for _ in range(12):
        gradient, hessian = loss.quadratic(slots, loss.probabilities(logits), ridge)
        gradient += ridge * weights
        step = linalg.cho_solve(linalg.cho_factor(hessian, check_finite=False), gradient)
        change, before = loss.logits(slots, step), value
        for length in 0.5 ** np.arange(20):
            moved, trial = weights - length * step, logits - length * change
            if (reached := loss.nats(trial) + ridge * moved @ moved / 2) < value:
                weights, logits, value = moved, trial, reached
                break
        if before - value < 0.5:
            break
    return Fit(slots, weights, ridge, hessian)


def grow(loss: SoftmaxLoss, fit: Fit, more: int) -> Fit | None:
    """Add up to `more` weights and refit, or return None if no other weight helps."""
    ridge = _next_ridge(fit) if is_settled(loss, fit) else fit.ridge
    shares = loss.probabilities(loss.logits(fit.slots, fit.weights))
    first, second = loss.slopes(shares)
    promise = np.abs(first) / np.sqrt(second + ridge)
    promise[fit.slots] = 0
    pool = np.argsort(-promise, kind="stable")[: min(_POOL + more, np.count_nonzero(promise))]
    gradient, hessian = loss.quadratic(np.append(fit.slots, pool), shares, ridge)
    gradient[: len(fit.slots)] += ridge * fit.weights
    added = pool[_choose(gradient, hessian, len(fit.slots), more)]
    if not len(added):
        return None
    start = np.append(fit.weights, np.zeros(len(added)))
    return refit(loss, np.append(fit.slots, added), start, ridge)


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

    slope, curve = gradient[held:], hessian[held:, held:]
    floor = 1e-12 * curve.diagonal()
    if held:
        lower = np.linalg.cholesky(hessian[:held, :held])
        shared = linalg.solve_triangular(lower, hessian[:held, held:], lower=True)
        slope = slope - shared.T @ linalg.solve_triangular(lower, gradient[:held], lower=True)
        curve = curve - shared.T @ shared
    left, factor = curve.diagonal().copy(), np.zeros((more, len(slope)))
    chosen: list[int] = []
    for turn in range(min(more, len(slope))):
        gains = slope**2 / np.maximum(left, floor) / 2
        gains[chosen] = 0
        best = int(gains.argmax())
        if gains[best] < _LEAST_GAIN:
            break
        root = math.sqrt(max(left[best], floor[best]))
        factor[turn] = (curve[best] - factor[:turn, best] @ factor[:turn]) / root
        slope, left = slope - factor[turn] * slope[best] / root, left - factor[turn] ** 2
        chosen.append(best)
    return np.array(chosen, dtype=np.intp)
