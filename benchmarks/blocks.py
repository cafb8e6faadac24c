"""Margins with blocks, beside those of the bounds that need none, on the same samples.

python benchmarks/blocks.py
"""

import numpy as np
from scipy import special

from errbound import evaluate
from errbound.guarantee.claims import evidence_of
from errbound.results.files.legacy import without_blocks

TRIALS = 200


def ranking(rng, positives, rows, area):
    """Normal scores, in a file that is sorted by them."""
    truth = np.arange(rows) < positives
    scores = rng.normal(size=rows) + truth * special.ndtri(area) * 2**0.5
    order = np.argsort(scores)
    return evaluate("auc", truth[order], scores[order]).main, area


def tasks(rng, sizes, graded):
    means = np.linspace(0.3, 0.8, len(sizes))
    task = np.repeat(np.arange(len(sizes)), sizes)
    scores = rng.random(len(task)) < means[task]
    if graded:
        scores = rng.beta(6 * means[task], 6 - 6 * means[task])
    return evaluate("score", scores, tasks=task, overall_only=True).main, means.mean()


CASES = {
    "AUC 0.9, 100 positives in 10,000": lambda rng: ranking(rng, 100, 10_000, 0.9),
    "AUC 0.75, 100 in 10,000": lambda rng: ranking(rng, 100, 10_000, 0.75),
    "AUC 0.98, 100 in 10,000": lambda rng: ranking(rng, 100, 10_000, 0.98),
    "AUC 0.9, 500 in 10,000": lambda rng: ranking(rng, 500, 10_000, 0.9),
    "five tasks of 200 graded items": lambda rng: tasks(rng, [200] * 5, graded=True),
    "five tasks of 200 outcomes": lambda rng: tasks(rng, [200] * 5, graded=False),
    "five tasks of 200 to 400 outcomes": lambda rng: tasks(rng, range(200, 401, 50), graded=False),
}


def main():
    print("| sample | margin, points | without blocks | ratio | false |\n|---|---|---|---|---|")
    for name, trial in CASES.items():
        rng = np.random.default_rng(0)
        margins = []
        false = 0
        for _ in range(TRIALS):
            certificate, truth = trial(rng)
            plain = without_blocks(evidence_of(certificate)).issue(certificate.delta)
            margins.append([c.observed - c.lower for c in (certificate, plain)])
            false += certificate.lower > truth
        margin, without = 100 * np.mean(margins, axis=0)
        ratio = margin / without
        print(f"| {name} | {margin:.1f} | {without:.1f} | {ratio:.2f} | {false / TRIALS:.1%} |")


if __name__ == "__main__":
    main()
