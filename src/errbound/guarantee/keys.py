"""The key of the shuffle: a hash of the seed and of all that tells the units apart.

All that the proof in `split` asks of it is that it ignore the order of the units. For a sorted
sample it must also differ whenever the sample does: if few keys are possible, so are few
shuffles, and their luck repeats.

So where few keys are likely, `shuffle_seed` draws the seed from the operating system, and the bound
holds on average over that draw for any order of the units. Whether it draws ignores their order, so
the proof for units that stand as drawn is unchanged.
"""

import hashlib
import secrets
from collections.abc import Sequence

import numpy as np

from errbound.arrays import Array, Ints
from errbound.data import row_hashes
from errbound.data.candidates import CandidateLists
from errbound.data.sample import Sample
from errbound.data.tree import Tree
from errbound.guarantee import legacy
from errbound.guarantee.split import LEAST_NATS, PLAN, Shuffle, nats_of_keys

# A drawn seed has this bit, then 20 random bits, then 32 bits of the seed that was given. It is
# below 2^53, so any reader of JSON keeps it exact.
_DRAWN = 2**52
_RANDOM_BITS = 20
_GIVEN_BITS = 32


def shuffle(unit_of_row: Ints, hashes: Array, seed: int) -> Shuffle:
    return Shuffle(unit_of_row, [_key(_unit_hashes(unit_of_row, hashes), seed)])


def shuffle_seed(unit_of_row: Ints, hashes: Array, seed: int) -> tuple[int, int]:
    """Return the seed of the shuffle, which is to be recorded, and the seed of the learners.

    Both are `seed`, unless too few shuffles are possible. The learners keep it even then, so that
    the certifying rows have no say in theirs. Giving a recorded seed repeats the run that drew it.
    """
    if not has_few_shuffles(unit_of_row, hashes):
        return seed, seed
    given = seed % 2**_GIVEN_BITS
    if _DRAWN <= seed < 2 * _DRAWN:
        return seed, given
    return _DRAWN + (secrets.randbits(_RANDOM_BITS) << _GIVEN_BITS) + given, seed


def has_few_shuffles(unit_of_row: Ints, hashes: Array) -> bool:
    """Tell whether samples like this one have too few likely keys for a fixed seed."""
    counts = np.unique(_unit_hashes(unit_of_row, hashes), return_counts=True)[1]
    units = int(counts.sum())
    if units <= 2 * len(counts):  # so rare that another sample would have other kinds
        return False
    return nats_of_keys(counts) < LEAST_NATS


def drawn_seed_notice(seed: int) -> str:
    return (
        "So few different rows allow too few shuffles for a fixed seed, so it was drawn at random. "
        f"To repeat this run, pass --seed {seed} (random_state=)."
    )


def _unit_hashes(unit_of_row: Ints, hashes: Array) -> Array:
    return np.sort(row_hashes.sums(row_hashes.scramble(hashes), unit_of_row))


def _key(of_units: Array, seed: int) -> int:
    data = f"{seed} ".encode() + of_units.astype("<u8").tobytes()
    return int.from_bytes(hashlib.sha256(data).digest(), "little")


def shuffle_rows(sample: Sample, seed: int, plan: int = PLAN) -> Shuffle:
    if plan == 1:
        return legacy.shuffle_rows(sample, seed)
    return shuffle(sample.unit_of_row, sample.row_hashes, seed)


def shuffle_lists(lists: CandidateLists, seed: int, plan: int = PLAN) -> Shuffle:
    if plan == 1:
        return legacy.shuffle_lists(lists, seed)
    return shuffle(lists.unit_of_list, hash_lists(lists), seed)


def shuffle_trees(trees: Sequence[Tree], unit_of_tree: Ints, seed: int) -> Shuffle:
    return shuffle(unit_of_tree, hash_trees(trees), seed)


def hash_lists(lists: CandidateLists) -> Array:
    return row_hashes.run_sums(row_hashes.hash_candidates(lists), lists.starts)


def hash_trees(trees: Sequence[Tree]) -> Array:
    return row_hashes.hash_texts(str(tree.rooted()) for tree in trees)
