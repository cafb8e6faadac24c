"""How often a sealed hold-out is false when it is used again, and the labels that it saves.

    python benchmarks/holdout.py [--trials N]

Every model has the same true error, so a search gains only luck. A run is false if any of its 50
answers is, or the certificate with which it ends. The runs price their looks as the product does,
without its files; `tests/results/holdout` checks that the two give the same answers.

The labels are those that prove an error of at most 15% four times in five, if it is truly 10%.
"""

import argparse
from functools import partial

import numpy as np
from scipy import stats

from errbound.audit import sealed
from errbound.bounds.looks import level_after
from errbound.simulate.claims import judge

DELTA = 0.05
LOOKS = 20
TRUE_ERROR, REQUIRED, POWER = 0.10, 0.15, 0.8
RUNS = {
    "hold-out, keep-if-better edits": sealed.keep_if_better,
    "hold-out, a vote by all earlier answers": sealed.combining,
    "hold-out, new models until one passes": sealed.until_it_passes,
    "each score seen, --candidates 50, keep-if-better edits": sealed.seeing_scores,
    "answers alone at delta / 50, the vote": partial(sealed.combining, priced=False),
}


def labels_needed(level: float) -> int:
    """Return the least size from which on the exact binomial test has the power."""
    sizes = np.arange(1, 20_000)
    most_errors = stats.binom.ppf(level, sizes, REQUIRED) - 1
    is_weak = stats.binom.cdf(most_errors, sizes, TRUE_ERROR) < POWER
    return int(sizes[is_weak].max()) + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials

    print(
        f"| {sealed.LOOKS} looks at {sealed.ITEMS} items | false, of {trials:,} runs |\n|---|---|"
    )
    for name, run in RUNS.items():
        rng = np.random.default_rng(0)
        false = sum(judge(run(rng, DELTA)).false for _ in range(trials))
        print(f"| {name} | {false / trials:.1%} |", flush=True)

    print(f"\n| {LOOKS} looks | labels |\n|---|---|")
    for name, level in (("95% each", DELTA), ("95% together", DELTA / LOOKS)):
        print(f"| a fresh set for each, at {name} | {LOOKS * labels_needed(level):,} |")
    print(f"| one hold-out, its first look | {labels_needed(level_after([], LOOKS, DELTA)):,} |")
    for proven in (0, 3, 9):
        answers = [True] * proven + [False] * (LOOKS - 1 - proven)
        labels = labels_needed(level_after(answers, LOOKS, DELTA))
        print(f"| one hold-out, its last look, after {proven} proven | {labels:,} |")


if __name__ == "__main__":
    main()
