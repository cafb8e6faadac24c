"""What the learners' low-level operations gain over their plain forms.

python benchmarks/low_level.py [--scale SHARE] [--runs N]

It times `learners/vectorised.py` beside plain Numba loops, and `learners/triangular.py` beside
SciPy's wrappers of LAPACK. Ours and the plain form alternate, after one untimed run of each whose
results must agree. Medians by the clock are shown, so two cores must be idle. A ratio under 1 is
a gain.
"""

import argparse
import math
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np
from scipy.linalg import lapack
from threadpoolctl import threadpool_limits

from errbound.tabular.learners import triangular
from errbound.tabular.learners.vectorised import add_four, decay, fetch

COLUMNS, BINS = 28, 64
AHEAD = 12  # rows between a hint and its use

loop = numba.njit(nogil=True, error_model="numpy")


def exponentials(function):
    @loop
    def run(values):
        out = np.empty_like(values)
        for i in range(len(values)):
            out[i] = function(values[i])
        return out

    return run


@loop
def plain_decay(x):
    return math.exp(-x)


def histogram(vector: bool, hint: bool):
    """Return a loop that sums slopes by bin, as for a node of a boosted tree."""

    @loop
    def run(bins, rows, slopes):
        sums = np.zeros((COLUMNS * BINS, 4), np.float32)
        for place in range(len(rows)):
            if hint:
                soon = rows[min(place + AHEAD, len(rows) - 1)]
                fetch(bins, soon * COLUMNS)
                fetch(bins, soon * COLUMNS + COLUMNS - 1)
                fetch(slopes, soon * 4)
            row = np.uint64(rows[place])  # unsigned indices spare the test for negative ones
            for j in range(bins.shape[1]):
                cell = j * BINS + bins[row, np.uint64(j)]
                if vector:
                    add_four(sums, 4 * cell, slopes, 4 * rows[place])
                else:
                    for k in range(4):
                        sums[np.uint64(cell), k] += slopes[row, k]
        return sums

    return run


def inverse_factor(gram):
    return triangular.invert(triangular.factor(gram.copy(order="F")))


def plain_inverse_factor(gram):
    lower, _ = lapack.spotrf(gram.copy(order="F"), lower=True, clean=False, overwrite_a=True)
    return lapack.strtri(lower, lower=True, overwrite_c=True)[0]


def on_threads(function, threads: int, matrices):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, matrices))


def seconds(function, arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def compare(task, ours, peer, plain, arguments, runs: int) -> None:
    np.testing.assert_allclose(ours(*arguments), plain(*arguments), rtol=1e-5, atol=1e-7)
    pairs = [(seconds(ours, arguments), seconds(plain, arguments)) for _ in range(runs)]
    our_time, plain_time = 1000 * np.median(pairs, axis=0)
    times = f"{our_time:.1f} ms | {peer} | {plain_time:.1f} ms"
    print(f"| {task} | {times} | {our_time / plain_time:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    show = partial(compare, runs=options.runs)
    rng = np.random.default_rng(0)
    print("| task | errbound | plain form | its time | ratio |\n|---|---|---|---|---|")

    count = int(1_000_000 * options.scale)
    values = 20 * rng.random(count, np.float32)
    task = f"`decay`, {count:,} values"
    show(task, exponentials(decay), "`math.exp`", exponentials(plain_decay), [values])

    bins = rng.integers(BINS, size=(count, COLUMNS), dtype=np.uint16)
    slopes = rng.random((count, 4), np.float32)
    scalar = histogram(vector=False, hint=False)
    vector = histogram(vector=True, hint=False)
    hinted = histogram(vector=True, hint=True)
    for share in (1, 0.1):  # the root of a tree, and a node further down
        rows = np.flatnonzero(rng.random(count) < share)
        node = f"{share:.0%} of {count:,} rows"
        show(f"`add_four`, {node}", vector, "four additions", scalar, [bins, rows, slopes])
        show(f"`fetch`, {node}", hinted, "no hint", vector, [bins, rows, slopes])

    size = int(1000 * options.scale)
    root = rng.standard_normal((size, size), np.float32)
    gram = np.asfortranarray(root @ root.T / size + np.eye(size, dtype=np.float32))
    with threadpool_limits(1):  # LAPACK starts no threads of its own
        for threads, where in ((1, "one thread"), (2, "two threads")):
            ours = partial(on_threads, inverse_factor, threads)
            plain = partial(on_threads, plain_inverse_factor, threads)
            task = f"`factor` and `invert`, 4 matrices of {size:,} rows, {where}"
            show(task, ours, "`scipy.linalg.lapack`", plain, [[gram] * 4])


if __name__ == "__main__":
    main()
