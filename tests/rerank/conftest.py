import numpy as np
import pytest
from scipy import sparse

from errbound import CandidateLists
from errbound.rerank.space import Space


@pytest.fixture(scope="session")
def design_of():
    """Lay out lists in their order, with no feature rescaled."""

    def design_of(lists):
        names = lists.names_of(np.arange(lists.features.shape[1]))
        space = Space(names, np.ones(len(names) + (lists.base is not None)))
        return space.design((lists, (np.arange(len(lists)), np.arange(len(lists) + 1))))

    return design_of


@pytest.fixture(scope="session")
def ragged():
    """Make sparse lists of 0 to 6 candidates, with ties in their losses and features."""

    def ragged(seed, count=40, width=8, indicators=False, levels=(0, 0.4, 1)):
        rng = np.random.default_rng(seed)
        starts = np.cumsum([0, *rng.integers(7, size=count)])
        values = 1 if indicators else rng.normal(size=(starts[-1], width)).round(1)
        X = (rng.random((starts[-1], width)) < 0.3) * values
        return CandidateLists(sparse.csr_array(X * 1.0), starts, rng.choice(levels, starts[-1]))

    return ragged
