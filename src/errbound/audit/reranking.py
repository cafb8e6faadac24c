"""Routes that train a reranker and certify its top candidate, on a finite pool of lists."""

from functools import partial
from typing import Any

import numpy as np

from errbound.arrays import Array
from errbound.audit.route import Generator, Route
from errbound.data.candidates import CandidateLists
from errbound.rerank.reranker import CertifiedReranker
from errbound.simulate import PlantedLists
from errbound.simulate.claims import Claim
from errbound.simulate.distribution import Loss

_NOISY = PlantedLists([1.5, -1, 0.5, 0, 0, 0], candidates=3, lists=200)
_CLEAN = PlantedLists([24, -16, 8, 0], candidates=3, lists=200)


def _graded(y: Array, predicted: Array) -> Array:
    return np.asarray(np.sqrt(np.abs(y - predicted) / 2))


def _rerank(
    rng: Generator,
    delta: float,
    source: PlantedLists = _NOISY,
    units: int = 300,
    *,
    loss: Loss | None = None,
    grouped: bool = False,
    apart: bool = False,
    gain: bool = False,
    **options: Any,
) -> Claim:
    """The base ranking goes by the first feature. A group is copies of a list, more if easy."""

    def lists(X: Array, y: Array | None = None, groups: Array | None = None) -> CandidateLists:
        return source.as_lists(X, y, loss, base=X[:, :, 0].ravel(), groups=groups)

    X, y = source.sample(units, rng)
    sample = lists(X, y)
    if grouped:
        sizes = np.where(y == source.bayes_rule(X), 4, 1)
        groups = rng.permutation(np.repeat(np.arange(units), sizes))
        sample = lists(X[groups], y[groups], groups)
    model = CertifiedReranker(delta, independent=True, **options)  # the pool is the population
    if apart:
        model.fit(lists(*source.sample(100, rng)), certifying=sample)
    else:
        model.fit(sample)
    truth = source.expected_loss(lambda X: model.predict(lists(X)), loss).value
    if not gain:
        return model.certificate_, truth
    assert model.gain_ is not None
    base = source.expected_loss(lambda X: X[:, :, 0].argmax(axis=1), loss).value
    return model.gain_, base - truth


_QUICK = partial(_rerank, method="perceptron", setting=3)
_ALL_LISTS = partial(_rerank, source=_CLEAN, all_rows=True, setting=0.1)
ROUTES = {
    "rerank": Route("the default reranker, 300 noisy lists", _rerank),
    "rerank-graded": Route("perceptron, graded losses", partial(_QUICK, loss=_graded)),
    "rerank-groups": Route(
        "perceptron, 300 groups, the easy ones larger", partial(_QUICK, grouped=True)
    ),
    "rerank-apart": Route("perceptron, separate certifying lists", partial(_QUICK, apart=True)),
    "rerank-gain": Route("perceptron, gain over the base ranking", partial(_QUICK, gain=True)),
    "rerank-gain-graded": Route(
        "the same, graded losses", partial(_QUICK, gain=True, loss=_graded)
    ),
    **{
        f"rerank-all-{name}": Route("300 clean lists", partial(_ALL_LISTS, criterion=name))
        for name in ("occam", "margin", "sampled")
    },
    "rerank-all-zero-prior": Route(
        "margin, 300 clean lists", partial(_ALL_LISTS, criterion="margin", prior="zero")
    ),
    "rerank-all-groups": Route(
        "margin, 300 clean groups", partial(_ALL_LISTS, criterion="margin", grouped=True)
    ),
    "rerank-all-graded": Route(
        "margin, 300 clean lists, graded losses",
        partial(_ALL_LISTS, criterion="margin", loss=_graded),
    ),
}
