"""Fitting an n-gram model: its interpolation weights, and its order by code length.

The weights are fitted by expectation maximisation on held-out text. With f the relative frequency
after a context h, and h' that context less its first word,

    p(w | h) = weight(h) f(w | h) + (1 - weight(h)) p(w | h').

Below the unigrams lies the uniform distribution. A context that was never seen has weight 0,
so each p(. | h) sums to 1. The other contexts of one length share a weight within a bucket.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from typing import NamedTuple

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.data.state import State, require, require_array
from errbound.errors import InputError
from errbound.language.ngram.corpus import START, Corpus
from errbound.language.ngram.counts import Grams, count_grams, match, take

_LEAST_IN_BUCKET = 100  # held-out tokens
_STEPS = np.unique(np.ceil(1.5 ** np.arange(80))).astype(np.int64)  # where a bucket may start
_PRIOR = 0.5  # tokens added to each side, so that no weight is 0 or 1
_TOLERANCE = 1e-5  # bits a token, gained by one round
_MOST_ROUNDS = 500

_MOST_HELD_OUT = 10_000  # sentences, which is plenty for a few dozen weights
_LONGEST_RUN = 100


class Buckets(State, frozen=True):
    """The weights of one length of context. Bucket i holds those seen starts[i] times or more."""

    starts: Ints
    weights: Floats

    def __post_init__(self) -> None:
        require_array(self.starts, np.int64, [None], "buckets")
        require_array(self.weights, np.float64, self.starts.shape, "weights")
        require(self.starts[:1].tolist() == [1], "buckets")
        require(np.all(self.starts[1:] > self.starts[:-1]), "buckets")
        require(np.all((self.weights > 0) & (self.weights < 1)), "weights")

    def of(self, totals: Floats) -> Floats:
        """Return the weight of contexts that were seen so many times."""
        return np.append(0.0, self.weights)[np.searchsorted(self.starts, totals, "right")]


class TokenEvidence(NamedTuple):
    """For each held-out token, the training count of its n-gram and of that n-gram's context."""

    counts: Floats
    totals: Floats


def bucket_starts(totals: Floats) -> Ints:
    """Part the counts of contexts in geometric steps, joined until each has enough tokens."""
    sizes = np.bincount(np.searchsorted(_STEPS, totals, "right"), minlength=len(_STEPS) + 1)[1:]
    starts = [1]
    in_bucket = 0
    remaining = sizes.sum()
    for step, size in zip(_STEPS, sizes, strict=True):
        if size and min(in_bucket, remaining) >= _LEAST_IN_BUCKET:
            starts.append(step)
            in_bucket = 0
        in_bucket = in_bucket + size
        remaining = remaining - size
    return np.array(starts, dtype=np.int64)


def fit_weights(
    evidence: Sequence[TokenEvidence], uniform: float, bucketed: bool
) -> tuple[list[Buckets], float]:
    """Return the weights of each length, shortest first, and the held-out text's bits."""
    tokens = len(evidence[0].totals)
    starts = []
    seen = []
    frequencies = []
    buckets = []
    for counts, totals in evidence:
        starts.append(bucket_starts(totals) if bucketed else np.ones(1, dtype=np.int64))
        where = np.flatnonzero(totals)
        seen.append(where)
        frequencies.append(counts[where] / totals[where])
        buckets.append(np.searchsorted(starts[-1], totals[where], "right") - 1)
    weights = [np.full(len(level), 0.5) for level in starts]

    bits = np.inf
    rounds = 0
    while True:
        probabilities = np.full(tokens, uniform)
        direct_shares = []
        for where, frequency, bucket, level in zip(
            seen, frequencies, buckets, weights, strict=True
        ):
            weight = level[bucket]
            direct = weight * frequency
            mixed = direct + (1 - weight) * probabilities[where]
            probabilities[where] = mixed
            direct_shares.append(direct / mixed)
        previous_bits = bits
        bits = float(-np.log2(probabilities).sum())
        rounds = rounds + 1
        if abs(previous_bits - bits) < _TOLERANCE * tokens or rounds == _MOST_ROUNDS:
            return [Buckets(*level) for level in zip(starts, weights, strict=True)], bits
        reached = np.ones(tokens)  # the chance that no longer context produced the token
        for k in reversed(range(len(weights))):
            arrived = reached[seen[k]]
            stopped = arrived * direct_shares[k]
            reached[seen[k]] = arrived - stopped
            stops = np.bincount(buckets[k], stopped, len(starts[k]))
            arrivals = np.bincount(buckets[k], arrived, len(starts[k]))
            weights[k] = (stops + _PRIOR) / (arrivals + 2 * _PRIOR)


class OrderRung(State, frozen=True):
    """One order that was tried, and what it takes to send the held-out text with it."""

    order: int
    ngrams: int  # of this length, in the text that was counted
    weights: int
    tokens: int
    text_bits: float
    weight_bits: float

    def __post_init__(self) -> None:
        require(self.tokens > 0 and 0 <= self.text_bits < 1000 * self.tokens, "code length")

    @property
    def bits(self) -> float:
        return self.text_bits + self.weight_bits

    @property
    def bits_per_word(self) -> float:
        return self.text_bits / self.tokens

    @property
    def perplexity(self) -> float:
        return float(2**self.bits_per_word)


class TrainedCounts(NamedTuple):
    levels: tuple[Grams, ...]
    buckets: tuple[Buckets, ...]
    ladder: tuple[OrderRung, ...]


def split_off(corpus: Corpus, seed: int) -> Bools:
    """Pick a tenth of the sentences to hold out.

    They go in runs. A lone sentence would share names and phrases with its counted neighbours,
    and long contexts would get more weight than new text bears out.
    """
    if len(corpus) < 2:
        raise InputError(
            "the text is one sentence, so none can be held out to fit the weights; "
            "put each sentence on its own line, or give held-out text with --valid"
        )
    wanted = min(max(len(corpus) // 10, 1), _MOST_HELD_OUT)
    length = min(max(wanted // 30, 1), _LONGEST_RUN)
    run = np.arange(len(corpus)) // length
    drawn = np.argsort(np.random.PCG64(seed).random_raw(run[-1] + 1))
    return np.isin(run, drawn[: wanted // length])


def train(counted: Ints, held_out: Ints, size: int, orders: range, bucketed: bool) -> TrainedCounts:
    """Try the orders in turn, stop once the code gets no shorter, and keep the shortest.

    The code has two parts: the weights, at half of lg(tokens) bits each, then the held-out text.
    The counts are free, since they come from other text.
    """
    tokens = int(np.count_nonzero(held_out != START))
    levels = []
    evidence = []
    ladder: list[OrderRung] = []
    kept: list[Buckets] = []
    for order, (grams, observed) in enumerate(_evidence(counted, held_out, size, orders[-1]), 1):
        levels.append(grams)
        evidence.append(observed)
        if order not in orders:
            continue
        buckets, bits = fit_weights(evidence, 1 / (size - 1), bucketed)
        weights = sum(len(level.weights) for level in buckets)
        weight_bits = weights * math.log2(tokens) / 2
        ladder.append(OrderRung(order, len(grams.keys), weights, tokens, bits, weight_bits))
        if kept and ladder[-1].bits >= ladder[-2].bits:
            break
        kept = buckets
    return TrainedCounts(tuple(levels[: len(kept)]), tuple(kept), tuple(ladder))


def _evidence(
    counted: Ints, held_out: Ints, size: int, most: int
) -> Iterator[tuple[Grams, TokenEvidence]]:
    """Yield the n-grams of each length, with their counts at the held-out tokens."""
    levels, same_levels = tee(islice(count_grams(counted, size), most))
    contexts = 1
    for grams, matched in zip(levels, match(same_levels, held_out, size), strict=True):
        totals = grams.totals(size, contexts)
        yield (
            grams,
            TokenEvidence(take(grams.counts, matched.grams), take(totals, matched.contexts)),
        )
        contexts = len(grams.keys)
