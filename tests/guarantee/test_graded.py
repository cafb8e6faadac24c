"""Graded values under Gaffke's bound: order, the grid, streaming and damage."""

import tracemalloc

import msgspec
import numpy as np
import pytest

import errbound
from errbound import bounds
from errbound.guarantee.graded import EDGES, MOST_DISTINCT, HistogramBuilder, pack
from errbound.metrics.values import ValueStream


@pytest.mark.parametrize("rows", [30, 3 * MOST_DISTINCT])
@pytest.mark.parametrize("grouped", [False, True])
def test_the_bound_is_the_same_to_the_bit_for_every_order_and_seed(rows, grouped):
    rng = np.random.default_rng(0)
    scores, groups, found = 1 + 4 * rng.random(2 * rows), rng.integers(rows, size=2 * rows), set()
    for seed, order in enumerate([np.argsort(scores), *(rng.permutation(2 * rows) for _ in "ab")]):
        options = {"groups": groups[order] if grouped else None, "seed": seed, "range": (1, 5)}
        one = errbound.certify(scores=scores[order], two_sided=True, **options)
        found.add((one.lower, one.observed, one.upper))
    assert len(found) == 1


def test_zeros_and_ones_get_the_exact_binomial_bound_undeclared():
    found = errbound.certify([1.0] * 3 + [0.0] * 97)
    assert (found.upper, found.notices) == (errbound.certify_counts(3, 100).upper, ())


@pytest.mark.parametrize("power", [1, 8, 1 / 8])
def test_the_grid_only_widens_and_by_little(power):
    values = np.random.default_rng(0).random(5000) ** power
    found = errbound.certify(values, 0.1, two_sided=True)
    upper, lower = (bounds.gaffke_upper(v, None, 0.05) for v in (values, 1 - values))
    assert found.inputs["tallies"][0]["scaled_mean"] == pytest.approx(values.mean(), abs=1e-12)
    assert 0 < found.upper - upper < 1e-4
    assert 0 < 1 - lower - found.lower < 1e-4


def test_each_value_lies_between_the_edges_that_stand_for_it():
    values = np.concatenate([EDGES, np.nextafter(EDGES[1:], 0), np.nextafter(EDGES[:-1], 1)])
    histogram = HistogramBuilder((0.0, 1.0)).add(values).finish()
    above, below = (np.repeat(v, c.astype(int)) for v, c in map(histogram.losses, (True, False)))
    assert np.all((1 - below <= np.sort(values)) & (np.sort(values) <= above))
    assert np.sum(1 - below == above) == len(EDGES)


def test_batches_make_no_difference_and_memory_does_not_grow():
    values = np.random.default_rng(0).random(20_000).round(4)
    builder = HistogramBuilder((0.0, 1.0))
    for batch in np.array_split(values[::-1], 17):
        builder.add(batch)
    assert builder.finish() == HistogramBuilder((0.0, 1.0)).add(values).finish()
    stream = ValueStream((0.0, 1.0))
    tracemalloc.start()
    for seed in range(100):
        stream.add(np.random.default_rng(seed).random(10_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21  # the values are 8 MB


def test_a_file_is_streamed_to_the_certificate_that_python_gives(command):
    values = np.random.default_rng(0).random(6000)
    text = "loss\n" + "\n".join(map(repr, values.tolist()))
    found, whole = (
        command("certify a --loss loss --out b --json", a=text).json,
        errbound.certify(values),
    )
    assert [found["certificate"][k] for k in ("upper", "data_digest")] == [
        whole.upper,
        whole.data_digest,
    ]
    assert command("verify b a").out.startswith("Verified (recounted)")


@pytest.mark.parametrize(
    "change",
    [
        {"n": 10_000},
        {"scaled_mean": 0.4},
        {"scaled_mean": None},
        {"packed": pack(np.array([0.5, 5000]))},
        {"packed": pack(np.array([1, 2, 5001, -1]))},
    ],
)
def test_a_damaged_histogram_is_refused(change):
    histogram = HistogramBuilder((0.0, 1.0)).add(np.linspace(0, 1, 5000)).finish()
    assert histogram.mean() == pytest.approx(0.5)
    with pytest.raises(ValueError, match="its "):
        msgspec.structs.replace(histogram, **change).mean()
