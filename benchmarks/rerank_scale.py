"""The four trainers at the size of parse reranking, and at a tenth of it.

The lists are generated: 30 candidates with 100 indicator features each, from a Zipf law. As
parses of one sentence do, a list's candidates share most features. Each fit has its own process.
"""

import argparse
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse

from errbound import CandidateLists, CertifiedReranker
from errbound.rerank import boosting, perceptron
from errbound.rerank.method import TRAINERS
from errbound.rerank.space import fit_space

SIZE, SHARED, OWN = 30, 75, 25  # candidates in a list; features of the list, and of a candidate
ROUNDS = 4096, 16_384  # the second is the top of the ladder


def generate(lists, features, seed=0):
    """The best candidate has the highest planted score plus noise. The base score sees part."""
    rng, rows = np.random.default_rng(seed), lists * SIZE
    weights = rng.standard_normal(features) * (rng.random(features) < 0.1)
    columns = np.empty((lists, SIZE, SHARED + OWN), np.int32)
    for block in np.array_split(columns, lists // 500 + 1):
        for part, shape in ((np.s_[:SHARED], (1, SHARED)), (np.s_[SHARED:], (SIZE, OWN))):
            ranks = 100 * (features / 100 + 1) ** rng.random((len(block), *shape)) - 100
            block[:, :, part] = ranks
    parts = np.ones(columns.size), columns.ravel(), np.arange(rows + 1, dtype=np.int32) * 100
    matrix = sparse.csr_array(parts, shape=(rows, features))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    scores = matrix @ weights
    noisy = (scores + rng.normal(0, 0.5, rows)).reshape(lists, SIZE)
    wrong = (noisy < noisy.max(axis=1, keepdims=True)).ravel()
    base = scores + rng.normal(0, 2, rows)
    return CandidateLists(matrix, np.arange(lists + 1) * SIZE, wrong, base=base)


def timed(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def fit(method, lists, features):
    """Train on three quarters and certify on the rest, as a fit of 10,000 lists or more does."""
    warnings.simplefilter("ignore")
    CertifiedReranker(method=method).fit(generate(50, 1000))
    both = generate(lists, features)
    train, rest = both.take(np.s_[: lists * 3 // 4]), both.take(np.s_[lists * 3 // 4 :])
    del both
    model = CertifiedReranker(method=method)
    seconds = timed(lambda: model.fit(train, rest))
    unit = 1 if sys.platform == "darwin" else 1024
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    chosen = next(rung.name for rung in model.ladder_ if rung.weight)
    return seconds, memory, model.losses_, f"{chosen}, of {len(model.ladder_)} rungs"


def steps(lists, features):
    """Time an epoch beside SciPy's product, and a round beside computing every gain afresh."""
    for sample in (generate(50, 1000), generate(lists, features)):  # the first compiles
        everything = np.arange(len(sample)), np.arange(len(sample) + 1)
        design = fit_space(sample, everything[0]).design((sample, everything))
        vector, matrix = np.ones(sample.features.shape[1]), sample.features
        product = min(timed(lambda: matrix @ vector) for _ in range(3))  # noqa: B023
        epoch = timed(lambda: list(perceptron.path(design, [3]))) / 3  # noqa: B023
        booster = boosting.Booster(design)
        afresh = timed(booster.sums)
        spent, rounds = 0.0, []
        for number in ROUNDS:
            spent += timed(lambda: booster.advance(number))  # noqa: B023
            rounds.append(f"{afresh * booster.rounds / spent:,.0f} times over {booster.rounds:,}")
    return (
        f"A perceptron epoch takes {epoch:.2f} s, or {epoch / product:.1f} matrix-vector products. "
        f"Computing all gains takes {afresh:.2f} s. A mean boosting round is cheaper by "
        f"{', and '.join(rounds)} rounds."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lists", type=int, default=40_000)
    parser.add_argument("--features", type=int, default=500_000)
    parser.add_argument("--methods", nargs="*", default=list(TRAINERS))
    args = parser.parse_args()
    print("| method | CPU time | at a tenth | ratio | peak memory | chosen | loss | base's |")
    print("|---|---|---|---|---|---|---|---|")
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for method in args.methods:
            tenth = pool.submit(fit, method, args.lists // 10, args.features).result()[0]
            seconds, memory, losses, chosen = pool.submit(
                fit, method, args.lists, args.features
            ).result()
            print(
                f"| {method} | {seconds:.0f} s | {tenth:.1f} s | {seconds / tenth:.1f} "
                f"| {memory:.1f} GB | {chosen} | {losses.reranked:.1%} | {losses.base:.1%} |",
                flush=True,
            )
        print(f"\n{pool.submit(steps, args.lists, args.features).result()}")


if __name__ == "__main__":
    main()
