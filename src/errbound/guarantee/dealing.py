"""Dealing the units of independent strata into blocks, each with its share of every stratum.

Take each stratum's units in the order in which they were drawn, and deal them round the blocks.
The blocks are then independent, and a weighted average of a block's strata has the weighted
average of the strata's true means as its mean. That is all that Gaffke's bound needs, so blocks may
differ in size by a unit. It then uses the small spread of such averages.

A file does not keep the order of drawing, and the bound should not depend on the order that it
has. So each stratum is sorted, and then permuted. A uniformly random permutation of sorted draws
gives independent draws again, so the bound holds on average over the seed, for an ideal generator.

For one fixed seed that is no theorem, and certificates list it among their assumptions. The key
takes in all the values, so samples that differ get unrelated permutations, and one seed's luck
does not repeat unless few samples are likely. There, a bound that needs no dealing is computed as
well, and the wider of the two is kept, which cannot make a claim false.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from errbound.arrays import Array, Ints
from errbound.guarantee.split import LEAST_NATS, nats_of_keys, permutation

DEALT = "The shuffle into blocks, keyed by the seed and the results, is as good as random."


def key_of(seed: int, *parts: Array) -> int:
    """Hash the seed and some arrays, each of which is in a sorted order."""
    hasher = hashlib.sha256(f"{seed} ".encode())
    for part in parts:
        hasher.update(f"{len(part)} ".encode())
        hasher.update(part.astype(part.dtype.newbyteorder("<")).tobytes())
    return int.from_bytes(hasher.digest(), "little")


def deal(units: int, blocks: int, key: int) -> Ints:
    """Return the block of each of a stratum's sorted units. Strata need different keys."""
    return permutation(units, key) % blocks


def is_coarse(counts: Sequence[Array]) -> bool:
    """Tell whether few samples are likely, from how often each value occurs in each stratum."""
    return sum(nats_of_keys(np.asarray(part, np.float64)) for part in counts) < LEAST_NATS
