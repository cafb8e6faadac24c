"""How often the release gate passes, beside a paired percentile bootstrap, and its time.

    python benchmarks/gate.py [DATA/predictions] [--trials N] [--items N] [--only tasks|plan]

A file's items are the population, so a pair's true difference is known. Each trial picks a pair of
models within five points of each other, and draws as many items as the file has, with replacement.
A pass is right if the challenger is truly within the margin. For false passes, the margin is put a
hair below the pair's true difference, where they are likeliest.

`tasks` gates eight tasks of 100 items by five samples at a margin of 2 points. A model's score on
an item of the file is taken as its chance of a right sample, and each eighth of it is a task's
population. SWE-bench has one sample an item, so there the chance is the mean of three systems that
are neighbours in rank, which is far noisier than one model. In a fall, the first task loses whole
items, worth 20 points. `plan` runs gates of the size that `errbound plan --margin` gives.

Without DATA it only times gates of 20 and 200 simulated models. A time is the least CPU time of
three runs of `errbound compare --json`, inside this process so that starting does not flatter the
ratio.
"""

import argparse
import io
import itertools
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from results_width import DELTA, GRADED, SWE_BENCH, heads, resampled, scores_in

import errbound
from errbound.bounds import mixture_upper
from errbound.cli import run

FILES = {"SWE-bench": SWE_BENCH, "MBPP+": "mbpp_plus_long.csv.gz"}
NEAR = 0.05
MARGIN = 0.02
FALL = 0.2
TASKS = np.repeat(np.arange(8), 100)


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


def suite_trial(chances: np.ndarray, rng: np.random.Generator) -> list[bool]:
    """Gate an unchanged model and one whose first task fell, on one draw of the items."""
    populations = np.array_split(chances, 8)
    drawn = np.concatenate([rng.choice(population, 100) for population in populations])
    is_lost = (TASKS == 0) & (rng.random(800) < FALL / populations[0].mean())
    old, new, fallen = rng.binomial(5, [drawn, drawn, drawn * ~is_lost]) / 5
    options = {"baseline": "old", "margin": MARGIN, "tasks": TASKS, "range": (0, 1)}
    unchanged = errbound.compare(scores={"old": old, "new": new}, **options).gate
    after_fall = errbound.compare(scores={"old": old, "new": fallen}, **options).gate
    shortfall = old - new
    unaimed = 2 * mixture_upper((1 + shortfall) / 2, DELTA) - 1
    error = np.sqrt(shortfall.reshape(8, 100).var(axis=1, ddof=1).mean() / 800)
    normal = shortfall.mean() + 1.645 * error
    passes = [unchanged.passed, unaimed <= MARGIN, normal <= MARGIN]
    return [*passes, not after_fall.passed, after_fall.outcome == "worse"]


def show_tasks(data: Path, trials: int) -> None:
    heads("file", "passes", "by the mixture", "by the normal", "a fall fails", "is proven worse")
    files = {name: scores_in(data / file) for name, file in GRADED.items()}
    systems = scores_in(data / SWE_BENCH)
    systems = systems[np.argsort(systems.mean(axis=1), kind="stable")]
    files["SWE-bench, in threes"] = (systems[:-2] + systems[1:-1] + systems[2:]) / 3
    for name, models in files.items():
        rng = np.random.default_rng(0)
        can_fall = [row for row in models if np.array_split(row, 8)[0].mean() >= FALL]
        rates = np.mean([suite_trial(rng.choice(can_fall), rng) for _ in range(trials)], axis=0)
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


def show_plan(trials: int) -> None:
    heads("disagreement", "truly worse by", "tasks", "items planned for 80%", "passes")
    rng = np.random.default_rng(0)
    cases = [(0.01, 0), (0.1, 0), (0.2, -0.02)]
    for tasks, (disagreement, worse_by) in itertools.product((1, 4), cases):
        items = errbound.items_needed(worse_by, disagreement, margin=MARGIN, tasks=tasks)
        chances = [(disagreement - worse_by) / 2, 1 - disagreement, (disagreement + worse_by) / 2]
        task = np.arange(items) % tasks if tasks > 1 else None
        passed = 0
        for shortfall in rng.choice([-1, 0, 1], (trials, items), p=chances):
            losses = {"old": shortfall < 0, "new": shortfall > 0}
            passed += bool(errbound.compare(losses, baseline="old", margin=MARGIN, tasks=task))
        row = f"| {disagreement} | {worse_by} | {tasks} | {items:,} | {passed / trials:.1%} |"
        print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--items", type=int, default=2000)
    parser.add_argument("--only", choices=["tasks", "plan"])
    options = parser.parse_args()
    if options.only is None:
        show_growth(options.items)
    if options.data and options.only is None:
        show_passes(options.data, options.trials)
    if options.data and options.only in (None, "tasks"):
        show_tasks(options.data, options.trials)
    if options.only == "plan" or (options.data and options.only is None):
        show_plan(options.trials)


if __name__ == "__main__":
    main()
