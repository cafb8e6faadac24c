"""How often the release gate passes, beside a paired percentile bootstrap, and its time.

    python benchmarks/gate.py [DATA/predictions] [--trials N] [--items N]

A file's items are the population, so a pair's true difference is known. Each trial picks a pair of
models within five points of each other, and draws as many items as the file has, with replacement.
A pass is right if the challenger is truly within the margin. For false passes, the margin is put a
hair below the pair's true difference, where they are likeliest.

Without DATA it only times gates of 20 and 200 simulated models. A time is the least CPU time of
three runs of `errbound compare --json`, inside this process so that starting does not flatter the
ratio.
"""

import argparse
import io
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from results_width import DELTA, SWE_BENCH, heads, resampled, scores_in

import errbound
from errbound.cli import run

FILES = {"SWE-bench": SWE_BENCH, "MBPP+": "mbpp_plus_long.csv.gz"}
NEAR = 0.05


def passes(models, pairs, margins, rng, items=None) -> np.ndarray:
    """Return the share of trials that each gate passes. A pair is (baseline, challenger)."""
    found = []
    for pair, margin in zip(pairs, margins, strict=True):
        old, new = models[pair][:, rng.integers(models.shape[1], size=items or models.shape[1])]
        ours = errbound.compare(scores={"old": old, "new": new}, baseline="old", margin=margin)
        lower = np.quantile(resampled(new * 1.0 - old, rng), DELTA)
        found.append((ours.gate.passed, lower > -margin))
    return np.mean(found, axis=0)


def write_results(path: Path, models: int, items: int, graded: bool) -> None:
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.6, 0.8, models) + rng.uniform(-0.2, 0.2, (items, 1))
    scores = rng.binomial(100, chances) / 100 if graded else rng.binomial(1, chances)
    header = ",".join(["id", *(f"m{model}" for model in range(models))])
    table = np.column_stack([np.arange(items), scores])
    np.savetxt(path, table, "%g", ",", header=header, comments="")


def seconds(path: Path) -> float:
    options = ["--scores", "--range", "0", "1", "--baseline", "m0", "--margin", "0.02", "--json"]
    start = time.process_time()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        status = run(["compare", str(path), *options])
    assert status in (0, 3), errors.getvalue()
    return time.process_time() - start


def show_growth(items: int) -> None:
    heads("scores", "20 models", "200 models", "ratio")
    with TemporaryDirectory() as folder:
        for name, graded in (("0 or 1", False), ("graded", True)):
            paths = [Path(folder, f"{models}.csv") for models in (20, 200)]
            for path in paths:
                write_results(path, int(path.stem), items, graded)
            few, many = np.min([list(map(seconds, paths)) for _ in range(3)], axis=0)
            print(f"| {name} | {few:.2f} s | {many:.2f} s | {many / few:.1f} |", flush=True)


def show_passes(data: Path, trials: int) -> None:
    heads("file", "case", "errbound passes", "bootstrap passes", "ratio")
    for name, file in FILES.items():
        models, rng = scores_in(data / file) == 1, np.random.default_rng(0)
        right = models.sum(axis=1)
        worse_by = np.subtract.outer(right, right) / models.shape[1]
        near = (np.abs(worse_by) <= NEAR) & ~np.eye(len(models), dtype=bool)
        for margin in (0, 0.01, 0.02, 0.05):
            pairs = rng.choice(np.argwhere(near & (worse_by < margin)), trials)
            ours, peer = passes(models, pairs, [margin] * len(pairs), rng)
            case = f"rightly, margin {margin:g}"
            print(f"| {name} | {case} | {ours:.1%} | {peer:.1%} | {ours / peer:.3f} |", flush=True)
        for items in (models.shape[1], 50):
            pairs = rng.choice(np.argwhere(near & (worse_by > 0)), trials)
            ours, peer = passes(models, pairs, worse_by[*pairs.T] - 1e-9, rng, items)
            print(f"| {name} | falsely, {items} items | {ours:.1%} | {peer:.1%} | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--items", type=int, default=2000)
    options = parser.parse_args()
    show_growth(options.items)
    if options.data:
        show_passes(options.data, options.trials)


if __name__ == "__main__":
    main()
