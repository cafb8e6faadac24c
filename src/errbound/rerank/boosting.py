"""Greedy feature selection on the exponential loss. Its rungs are numbers of rounds.

Each worse candidate j makes a pair with its list's reference r, whose loss is
regret_j exp(score_j - score_r). For each feature, `sums` holds the loss of the pairs where it
favours r and of those where it favours j, each times the size of its difference. A round changes
one weight, so only the pairs in which that feature differs change their loss, and only their
features change their sums: the sparse update of Collins and Koo (2005).

The base score differs in every pair. Its weight is set first, and again when the rounds double.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from errbound.arrays import Floats, Ints
from errbound.compiled import compiled, plain
from errbound.rerank.design import Design, room_for_gaps, subtract

SMOOTHING = 0.0025  # the share of the whole loss that resists a step in either direction
_MOST_ROUNDS = 2**14
_BLOCK = 64  # features whose best gain is kept together
_DRIFT = 1e-4  # once the loss has shrunk by this factor, the running sums are made afresh


def settings(design: Design) -> Sequence[float]:
    most = min(16 * max(design.width, 1), _MOST_ROUNDS)
    return tuple(2**power for power in range(most.bit_length()))


def path(design: Design, rounds: Sequence[float]) -> Iterator[Floats]:
    """Yield the weights after each of these rising numbers of rounds."""
    booster = Booster(design)
    for wanted in rounds:
        booster.advance(int(wanted))
        yield booster.weights.copy()


class Booster:
    """The state of boosting: each pair's loss and each feature's weight."""

    def __init__(self, design: Design) -> None:
        rivals = np.flatnonzero(design.regrets > 0)
        references = design.each_row(design.references())[rivals]
        features = design.width - 1 if design.based else design.width
        ends, columns, values, self._base = _pairs(*design.matrix, references, rivals, features)
        self._by_pair = ends, columns, values
        ends = ends.astype(np.int32) if len(values) < 2**31 else ends
        flipped = sparse.csr_array((values, columns, ends), shape=(len(rivals), features)).tocsc()
        self._by_feature = (
            flipped.indptr.astype(np.int64),
            plain(flipped.indices, np.int32),
            flipped.data,
        )
        self._largest = _largest(self._by_feature[0], flipped.data)
        self._based = design.based
        self.rounds = 0
        self.losses = design.regrets[rivals]
        self.weights = np.zeros(design.width)

    def advance(self, rounds: int) -> None:
        """Boost until there have been this many rounds, or no feature gains anything."""
        while self.rounds < rounds and len(self.losses):
            self.losses /= self.losses.sum()
            has_doubled = self.rounds & (self.rounds - 1) == 0
            if self._based and has_doubled:
                pairs = np.arange(len(self._base), dtype=np.int32)
                step = _best_step(pairs, self._base, self.losses, SMOOTHING**2)
                self.losses *= np.exp(-step * self._base)
                self.weights[-1] += step
            wanted = min(rounds, 2 ** self.rounds.bit_length()) - self.rounds
            done = _boost(
                *self._by_pair,
                *self._by_feature,
                self.sums(),
                self._largest,
                self.losses,
                self.weights,
                wanted,
            )
            if done == 0:
                break
            self.rounds += done

    def sums(self) -> Floats:
        """Compute every feature's two sums from nothing, which a round avoids."""
        return _sums(*self._by_pair, self.losses, len(self._largest))


@compiled
def _pairs(
    ends: Ints, columns: Ints, values: Floats, references: Ints, rivals: Ints, features: int
) -> tuple[Ints, Ints, Floats, Floats]:
    """Return the rows f_r - f_j, and apart from them the base score's differences."""
    where, gaps = room_for_gaps(ends)
    room = 0
    for pair in range(len(rivals)):
        for row in (references[pair], rivals[pair]):
            room += ends[row + 1] - ends[row]
    new_columns = np.empty(room, np.int32)
    new_values = np.empty(room, np.float32)
    new_ends = np.zeros(len(rivals) + 1, np.int64)
    base = np.zeros(len(rivals), np.float32)
    filled = 0
    for pair in range(len(rivals)):
        differing = subtract(ends, columns, values, references[pair], rivals[pair], where, gaps)
        for k in range(differing):
            if where[k] == features:
                base[pair] = gaps[k]
            else:
                new_columns[filled], new_values[filled] = where[k], gaps[k]
                filled += 1
        new_ends[pair + 1] = filled
    return new_ends, new_columns[:filled], new_values[:filled], base


@compiled
def _largest(ends: Ints, values: Floats) -> Floats:
    """Return each feature's largest difference in any pair."""
    largest = np.full(len(ends) - 1, 1e-30)
    for feature in range(len(largest)):
        for k in range(ends[feature], ends[feature + 1]):
            largest[feature] = max(largest[feature], abs(values[k]))
    return largest


@compiled
def _sums(ends: Ints, columns: Ints, values: Floats, losses: Floats, features: int) -> Floats:
    sums = np.zeros(2 * features)
    for pair in range(len(losses)):
        for k in range(ends[pair], ends[pair + 1]):
            side = int(values[k] < 0)  # 1 if it favours the rival
            sums[2 * columns[k] + side] += losses[pair] * abs(values[k])
    return sums


@compiled
def _best_step(pairs: Ints, gaps: Floats, losses: Floats, smoothing: float) -> float:
    """Minimise sum(loss exp(-step gap)) + 2 smoothing cosh(step).

    Newton's method runs on the log of the ratio of the slope's two parts. For gaps of +-1 that
    is linear, so its first step is the exact ln((W+ + smoothing) / (W- + smoothing)) / 2.
    """
    step, low, high = 0.0, -30.0, 30.0
    for _ in range(40):
        up = up_slope = smoothing * math.exp(-step)
        down = down_slope = smoothing * math.exp(step)
        for k in range(len(pairs)):
            size = abs(gaps[k])
            pull = losses[pairs[k]] * size * math.exp(min(-step * gaps[k], 300.0))
            if gaps[k] > 0:
                up, up_slope = up + pull, up_slope + pull * size
            else:
                down, down_slope = down + pull, down_slope + pull * size
        change = math.log(up / down) / (up_slope / up + down_slope / down)
        if abs(math.log(up / down)) < 1e-6:
            break
        if change > 0:
            low = step
        else:
            high = step
        step = step + change if low < step + change < high else (low + high) / 2
    return step


@compiled
def _gain(sums: Floats, largest: Floats, feature: int) -> float:
    """Return a fall in the loss that some step is sure of. For gaps of +-1 it is the greatest."""
    up, down = max(sums[2 * feature], 0.0), max(sums[2 * feature + 1], 0.0)
    return float((math.sqrt(up) - math.sqrt(down)) ** 2 / largest[feature])


@compiled
def _boost(
    ends: Ints,
    columns: Ints,
    values: Floats,
    feature_ends: Ints,
    pairs: Ints,
    gaps: Floats,
    sums: Floats,
    largest: Floats,
    losses: Floats,
    weights: Floats,
    rounds: int,
) -> int:
    """Run up to this many rounds, and return how many."""
    features = len(largest)
    total = losses.sum()
    floor = total * _DRIFT
    blocks = features // _BLOCK + 1
    gains = np.zeros(blocks * _BLOCK)
    stale = np.ones(features, np.bool_)
    changed = np.arange(features + 1)
    count = features
    tops = np.zeros(blocks)  # no gain in a block is above its top
    unsure = np.zeros(blocks, np.bool_)
    for done in range(rounds):
        for feature in changed[:count]:
            block = feature // _BLOCK
            stale[feature] = False
            gains[feature] = _gain(sums, largest, feature)
            tops[block] = max(tops[block], gains[feature])
            unsure[block] = True
        block = tops.argmax()
        while unsure[block]:
            tops[block] = gains[block * _BLOCK : (block + 1) * _BLOCK].max()
            unsure[block] = False
            block = tops.argmax()
        if tops[block] <= 1e-12 * total or total < floor:
            return done
        best = block * _BLOCK + gains[block * _BLOCK : (block + 1) * _BLOCK].argmax()
        low = feature_ends[best]
        high = feature_ends[best + 1]
        count = 0
        step = _best_step(pairs[low:high], gaps[low:high], losses, SMOOTHING * total)
        weights[best] += step
        for entry in range(low, high):
            pair = pairs[entry]
            change = losses[pair] * math.expm1(min(-step * gaps[entry], 300.0))
            losses[pair] += change
            total += change
            for k in range(ends[pair], ends[pair + 1]):
                feature = columns[k]
                side = int(values[k] < 0)
                sums[2 * feature + side] += change * abs(values[k])
                changed[count] = feature
                count += not stale[feature]  # a branch here would be hard to predict
                stale[feature] = True
    return rounds
