"""The calls that `select` makes, and what stopping early costs.

    python benchmarks/selection.py DATA/predictions [--only race|gate] [--trials N]

A file's items are the population, so each model's true score is known. A trial draws its items with
replacement.

The race runs on 500 drawn items, and on the file's own in a new order. It stands beside a full
evaluation and successive halving, which keeps the better half of the models each time that it
doubles the items. Every winner is scored on all the items, and bounded with every model paid for.

The gate plans 2,000 items at a margin of 3 points, for a random pair of models whose true gap lies
in a band. It stands beside one look at all the items, by `compare`.
"""

import argparse
import itertools
import math
from pathlib import Path

import numpy as np
from results_width import SWE_BENCH, heads, scores_in

import errbound

FILES = {
    "SWE-bench": SWE_BENCH,
    "MBPP+": "mbpp_plus_long.csv.gz",
    "CRUXEval": "cruxeval_output_long.csv.gz",
}
RACED, PLANNED, MARGIN = 500, 2000, 0.03
BANDS = {
    "10 to 20 worse": (-0.2, -0.1),
    "3 to 6 better": (0.03, 0.06),
    "10 to 20 better": (0.1, 0.2),
    "within 0.5": (-0.005, 0.005),
}


def select(scores: np.ndarray, **options) -> errbound.Selection:
    rows = scores.tolist()
    models, items = map(range, scores.shape)
    return errbound.select(
        lambda model, item: rows[model][item], models, items, progress=False, **options
    )


def halving(scores: np.ndarray, first: int) -> tuple[int, int]:
    """Return the winner of successive halving from so many items, and its calls."""
    left = np.arange(len(scores))
    calls = reached = 0
    items = scores.shape[1]
    while reached < items:
        look = items if len(left) == 1 else min(max(2 * reached, first), items)
        calls += len(left) * (look - reached)
        reached = look
        order = np.argsort(-scores[left, :look].mean(axis=1), kind="stable")
        left = left[order[: math.ceil(len(left) / 2)]]
    return int(left[0]), calls


def race_trial(models: np.ndarray, drawn: bool, rng: np.random.Generator) -> list[tuple]:
    """Return each method's share of the calls, and its winner's true score and bound."""
    models = rng.permutation(models)  # or ties would go by the file's order
    items = models.shape[1]
    scores = models[:, rng.integers(items, size=RACED) if drawn else rng.permutation(items)]
    ours = select(scores)
    full = int(scores.mean(axis=1).argmax()), scores.size
    figures = []
    bounds = {ours.best: ours.certificate.lower}
    for winner, calls in (full, (ours.best, ours.calls), halving(scores, 8), halving(scores, 16)):
        if winner not in bounds:
            certificates = errbound.evaluate("score", scores[winner], candidates=len(models))
            bounds[winner] = certificates.main.lower
        figures.append((calls / scores.size, models[winner].mean(), bounds[winner]))
    return figures


def race(populations: dict[str, np.ndarray], trials: int) -> None:
    heads("file", "items", "method", "share of calls", "true score lost", "bound lost")
    methods = ["select", "halving from 8 items", "halving from 16 items"]
    for (name, models), drawn in itertools.product(populations.items(), (True, False)):
        rng = np.random.default_rng(0)
        items = f"{RACED} drawn" if drawn else f"its {models.shape[1]}"
        figures = np.array([race_trial(models, drawn, rng) for _ in range(trials)])
        for place, method in enumerate(methods, 1):
            lost = 100 * (figures[:, 0, 1:] - figures[:, place, 1:])
            errors = lost.std(axis=0) / math.sqrt(trials)
            cells = [f"{m:.2f} ± {e:.2f}" for m, e in zip(lost.mean(axis=0), errors, strict=True)]
            share = figures[:, place, 0].mean()
            print(f"| {name} | {items} | {method} | {share:.3f} | {' | '.join(cells)} |")


def gate_trial(old: np.ndarray, new: np.ndarray, rng: np.random.Generator) -> tuple[int, ...]:
    """Return the items that the gate used, whether it passed, and whether one look does."""
    drawn = rng.integers(len(old), size=PLANNED)
    scores = np.array([old[drawn], new[drawn]])
    ours = select(scores, baseline=0, margin=MARGIN)
    one_look = errbound.compare(scores=scores.T, baseline=0, margin=MARGIN)
    return ours.calls // 2, bool(ours), bool(one_look)


def gate(populations: dict[str, np.ndarray], trials: int) -> None:
    heads("file", "challenger, in points", "median items", "passes", "one look passes")
    for name, models in populations.items():
        rng = np.random.default_rng(0)
        gaps = models.mean(axis=1) - models.mean(axis=1)[:, None]
        np.fill_diagonal(gaps, np.nan)
        for band, (low, high) in BANDS.items():
            pairs = rng.choice(np.argwhere((gaps >= low) & (gaps <= high)), trials)
            items, ours, one_look = np.transpose([gate_trial(*models[p], rng) for p in pairs])
            cells = f"{np.median(items):,.0f} | {ours.mean():.1%} | {one_look.mean():.1%}"
            print(f"| {name} | {band} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["race", "gate"])
    parser.add_argument("--trials", type=int, default=300)
    arguments = parser.parse_args()
    populations = {name: scores_in(arguments.data / file) for name, file in FILES.items()}
    for part in (race, gate):
        if arguments.only in (None, part.__name__):
            part(populations, arguments.trials)


if __name__ == "__main__":
    main()
