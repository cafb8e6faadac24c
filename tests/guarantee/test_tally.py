from itertools import permutations, product

import msgspec
import numpy as np
import pytest

import errbound
from errbound import bounds
from errbound.bounds.betting import betting_test
from errbound.guarantee.split import permutation
from errbound.guarantee.tally import Values, shuffled, tally


@pytest.mark.parametrize("seed", [0, 1])
def test_independent_draws_stay_independent_draws_for_a_fixed_seed(seed):
    """That is so if each order of the same values comes from exactly one."""
    for orders in (permutations([0.1, 0.25, 0.5, 0.7, 1]), product([0.0, 0.5, 1.0], repeat=6)):
        given = sorted(orders)
        found = [tuple(shuffled(np.array(order), seed)) for order in given]
        assert sorted(found) == given != found
        assert list(map(sorted, found)) == list(map(sorted, given))


def ordered_files(rows, files):
    """Losses of mean one half, in the order of a difficulty that they follow."""
    rng = np.random.default_rng(0)
    return rng.binomial(2, np.sort(rng.random((files, rows)))) / 2


def unluckiest_seed(rows):
    """Return the seed that, used alone, would put the easiest rows first."""
    return min(range(200), key=lambda seed: permutation(rows, seed)[: rows // 3].sum())


def test_ordered_files_do_not_share_one_seeds_luck():
    files, seed = ordered_files(100, 400), unluckiest_seed(100)

    def failures(shuffle):
        return np.mean([betting_test(shuffle(losses), 0.1)(0.5) for losses in files])

    assert failures(lambda losses: losses[permutation(100, seed)]) > 0.3
    assert failures(lambda losses: shuffled(losses, seed)) <= 0.1


def test_certify_and_compare_hold_on_ordered_files():
    files, seed = ordered_files(100, 200), unluckiest_seed(100)
    assert (
        np.mean([errbound.certify(f, 0.1, bound="betting", seed=seed).upper < 0.5 for f in files])
        <= 0.1
    )
    found = [errbound.compare(np.c_[f, 1 - f], 0.1, bound="betting", seed=seed) for f in files]
    kept = [[s.may_be_best for s in one.standings] for one in found]
    assert np.mean(~np.all(kept, axis=1)) <= 0.1


def test_files_with_the_same_counts_get_unrelated_shuffles():
    rng, starts = np.random.default_rng(0), []
    for _ in range(200):
        losses = np.repeat([0.0, 1.0], 100)
        rng.shuffle(losses[90:110])
        starts.append(shuffled(losses, 0)[:40])
    assert np.abs(np.mean(starts, axis=0) - 0.5).max() < 0.2


def test_stored_records_keep_their_shuffles():
    losses = np.arange(60) % 7 / 8
    assert (8 * shuffled(losses, 0)[:8]).tolist() == [6, 0, 0, 0, 2, 3, 5, 0]
    record = msgspec.to_builtins(tally(losses, (0.0, 1.0), None, "betting", 3))
    del record["keyed"]
    order = np.argsort(np.random.PCG64(3).random_raw(60))
    upper = msgspec.convert(record, Values).bound(True, 0.05, 0.0)
    assert upper == bounds.betting_upper(losses[order], 0.05)
