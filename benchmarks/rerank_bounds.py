"""Each all-rows certificate for lists, beside the held-out one and the true loss.

Candidates have 20 standard normal features. The correct one has the highest planted score plus
noise. Fresh lists give the true loss.
"""

import argparse
import warnings

import numpy as np

from errbound import CandidateLists, CertifiedReranker

WIDTH, NOISE = 20, 0.05
ROUTES = {
    "held out": {},
    "sparse Occam": {"all_rows": True, "criterion": "occam"},
    "margin, zero prior": {"all_rows": True, "prior": "zero"},
    "margin, fitted prior": {"all_rows": True},
    "sampled, zero prior": {"all_rows": True, "criterion": "sampled", "prior": "zero"},
    "sampled, fitted prior": {"all_rows": True, "criterion": "sampled"},
}


def draw(lists, size, rng):
    planted = 0.8 ** np.arange(WIDTH)
    X = rng.standard_normal((lists * size, WIDTH))
    scores = X @ planted / np.linalg.norm(planted) + rng.normal(0, NOISE, len(X))
    scores = scores.reshape(lists, size)
    wrong = scores < scores.max(axis=1, keepdims=True)
    return CandidateLists(X, np.arange(lists + 1) * size, wrong.ravel())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lists", type=int, default=2000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 30, 1000])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| list size | route | certificate | true loss | gap |\n|---|---|---|---|---|")
    for size in args.sizes:
        rng = np.random.default_rng(size)
        sample = draw(args.lists, size, rng)
        models = {name: CertifiedReranker(**how).fit(sample) for name, how in ROUTES.items()}
        losses, step = {name: [] for name in models}, min(10**6 // size, 50_000)
        for _ in range(max(10_000 // step, 1)):
            fresh = draw(step, size, rng)
            for name, model in models.items():
                losses[name].append(model.list_losses(fresh).mean())
        for name, model in models.items():
            upper, truth = model.certificate_.upper, np.mean(losses[name])
            print(
                f"| {size:,} | {name} | {upper:.1%} | {truth:.1%} | {100 * (upper - truth):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
