"""pass@k, against counting every set of k samples."""

from itertools import combinations

import numpy as np
import pytest

from errbound import InputError
from errbound.data.vectors import read_names
from errbound.metrics.pass_at import pass_rates


@pytest.mark.parametrize("k", [1, 2, 5])
def test_an_items_rate_is_the_share_of_its_sets_that_pass(k):
    rng = np.random.default_rng(k)
    items = rng.permutation(np.repeat(np.arange(30), rng.integers(5, 9, 30)))
    right = rng.random(len(items)) < items / 40
    found = pass_rates(right, read_names(items, "items"), k)
    assert list(items[found.rows]) == list(dict.fromkeys(items))
    for value, item in zip(found.values, items[found.rows], strict=True):
        assert value == np.mean([any(some) for some in combinations(right[items == item], k)])


def test_an_item_with_too_few_samples_is_named():
    with pytest.raises(InputError, match="item 'b' has 1 sample, and pass@2 needs 2"):
        pass_rates(np.ones(3, bool), read_names(list("aba"), "items"), 2)
