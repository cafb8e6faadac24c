"""How far the bounds lie from the observed means on real results, each beside its peers.

python benchmarks/results_width.py DATA/predictions [--only graded|paired|groups|order]
"""

import argparse
import itertools
from pathlib import Path

import msgspec
import numpy as np
from scipy import stats

import errbound
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.results.files.layout import open_models
from errbound.results.files.leaderboard import read_leaderboard
from errbound.results.files.request import ComparisonRequest

GRADED = {"AlpacaEval 2": "alpacaeval2_wide.csv.gz", "CRUXEval-O": "cruxeval_output_long.csv.gz"}
SWE_BENCH = "swebench_verified_wide.csv"
DELTA = 0.05


def scores_in(path: Path) -> np.ndarray:
    """Return a row for each model. An empty cell counts as the worst score."""
    request = ComparisonRequest(missing="worst")
    leaderboard = read_leaderboard(open_models([path], request), request)
    return np.nan_to_num(np.array(list(leaderboard.values.values())))


def resampled(gaps: np.ndarray, rng: np.random.Generator, draws: int = 9999) -> np.ndarray:
    """Return bootstrap means of paired differences. Drawing counts is the same as drawing rows."""
    values, counts = np.unique(gaps, return_counts=True)
    return rng.multinomial(len(gaps), counts / len(gaps), draws) @ values / len(gaps)


def heads(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def graded(data: Path, draws: int = 5) -> None:
    heads("file", "rows", "width", "to betting", "to the normal interval", "to Hoeffding-Bentkus")
    for name, file in GRADED.items():
        models, rng = scores_in(data / file), np.random.default_rng(0)
        for rows in (30, 100, 800):
            found = []
            for scores, seed in itertools.product(models, range(draws)):
                part = rng.choice(scores, rows, replace=False)
                lowers = [
                    errbound.certify(scores=part, bound=bound, seed=seed).lower
                    for bound in ("gaffke", "betting", "bentkus")
                ]
                found.append([*(part.mean() - lowers), stats.norm.isf(DELTA) * stats.sem(part)])
            ours, betting, bentkus, normal = np.mean(found, axis=0)
            ratios = " | ".join(f"{ours / peer:.3f}" for peer in (betting, normal, bentkus))
            print(f"| {name} | {rows} | {ours:.4f} | {ratios} |", flush=True)


def paired(data: Path, pairs: int = 300) -> None:
    models, rng, found = scores_in(data / SWE_BENCH) == 1, np.random.default_rng(0), []
    for _ in range(pairs):
        first, second = rng.choice(models, 2, replace=False)
        gaps = [
            errbound.compare(scores={"a": first, "b": second}, bound=bound).standings[1].difference
            for bound in ("gaffke", "betting")
        ]
        ends = np.quantile(resampled(first * 1.0 - second, rng), [DELTA / 2, 1 - DELTA / 2])
        found.append([*(gap.upper - gap.lower for gap in gaps), np.ptp(ends)])
    ours, older, bootstrap = np.mean(found, axis=0)
    heads(f"{pairs} pairs on SWE-bench", "width", "to the paired bootstrap")
    for name, width in (("Gaffke", ours), ("paired binomial", older), ("bootstrap", bootstrap)):
        print(f"| {name} | {width:.4f} | {width / bootstrap:.3f} |", flush=True)


def groups(_: Path, fits: int = 20) -> None:
    """Labels follow one column's sign, and flip at a rate that each group draws, of mean 10%."""
    heads("groups of 20", "a fold has", "rates", "slack", "Hoeffding-Bentkus's", "ratio")
    for count, shape in itertools.product((60, 180), (None, 2.0, 0.5)):
        rng, found, group = np.random.default_rng(0), [], np.repeat(np.arange(count), 20)
        for _fit in range(fits):
            X = rng.choice([-3, 3], (len(group), 1)) + rng.normal(size=(len(group), 2)) / 2
            rates = np.full(count, 0.1) if shape is None else rng.beta(shape, 9 * shape, count)
            y = (X[:, 0] > 0) ^ (rng.random(len(group)) < rates[group])
            ours = errbound.CertifiedClassifier(family="bayes").fit(X, y, groups=group).certificate_
            older = msgspec.structs.replace(BestFold.of(ours), plan=1).claim(DELTA)
            found.append([ours.upper - ours.observed, older.upper - older.observed])
        slack, peer = np.mean(found, axis=0)
        name = "all 10%" if shape is None else f"Beta({shape:g}, {9 * shape:g})"
        figures = f"{slack:.3f} | {peer:.3f} | {slack / peer:.3f}"
        print(f"| {count} | {ours.n} | {name} | {figures} |", flush=True)


def order(data: Path, tries: int = 20) -> None:
    heads(f"{tries} orders and seeds", "bound", "distinct results", "range of the first bound")
    for name, file in GRADED.items():
        models = scores_in(data / file)[:5]
        for command, bound in itertools.product(("certify", "compare"), ("gaffke", "betting")):
            found = set()
            for seed in range(tries):
                mixed = np.random.default_rng(seed).permutation(models.T)
                if command == "certify":
                    issued = [errbound.certify(scores=mixed[:, 0], bound=bound, seed=seed)]
                else:
                    issued = errbound.compare(scores=mixed, bound=bound, seed=seed).certificates
                found.add(tuple(end for c in issued for end in (c.lower, c.upper, c.observed)))
            spread = np.ptp([ends[0] for ends in found])
            print(f"| `{command}`, {name} | {bound} | {len(found)} | {spread:.4f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (graded, paired, groups, order)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    for name in options.only or parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
