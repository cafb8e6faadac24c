"""`fit` beside another checkout of errbound, on the small tables, on text and on numeric targets.

Each version runs in a process of its own. They take turns on the same samples, so that both meet
the same load. Up to 3,000 of the rows that are cut off give the true error.
"""

import argparse
import os
import sys
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from trials import describe_machine, read_tables

SPARE, MOST_SPARE = 300, 3000
ERROR_FLOOR = 0.002  # added to each share of errors, as in small_tables.py
SEEDS = {"300 rows": 5, "1,500 rows": 3, "text": 5, "numbers": 2}
TEXTS = {  # the columns of the text and the label, and the file's encoding
    "sms_spam": ("text", "label", "latin-1"),
    "app_reviews": ("reviewText", "Positive", "utf-8-sig"),
}
FIGURES = ["certificate", "error", "seconds"]


def use_source(source: Path) -> None:
    """Import errbound from there, and fit once so that loading the hot loops is not timed."""
    sys.path.insert(0, os.fspath(source))
    import errbound

    if source not in Path(errbound.__file__).parents:
        raise SystemExit(f"{source} holds no errbound")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=[*"ab", "target"])
    measure(table, 300, 0, numeric=True)
    measure(table.assign(target=table.a > table.target), 300, 0, numeric=False)


def measure(table: pd.DataFrame, rows: int, seed: int, numeric: bool) -> list[float]:
    """Return `FIGURES`. For a number they are the intervals' mean width and the absolute error."""
    from errbound import CertifiedClassifier, CertifiedRegressor

    X, y = table.drop(columns="target"), table.target.to_numpy(float if numeric else str)
    model = (CertifiedRegressor if numeric else CertifiedClassifier)(random_state=seed)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.process_time()
        model.fit(X[:rows], y[:rows])
        seconds = time.process_time() - start
        predicted = model.predict(X[rows:])
        if numeric:
            width = np.ptp(model.predict_interval(X[rows:]), axis=1).mean()
            return [width, np.abs(predicted - y[rows:]).mean(), seconds]
    return [model.certificate_.upper, np.mean(predicted != y[rows:]) + ERROR_FLOOR, seconds]


def tables_of(part: str, data: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    """Yield each table's name, its cells, and the number of rows to fit."""
    if part == "text":
        for name, (*columns, encoding) in TEXTS.items():
            path = data / "business" / f"{name}.csv.gz"
            table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding=encoding)
            for rows in (1200, 3000):
                yield f"{name}, {rows}", table[columns].set_axis(["text", "target"], axis=1), rows
        return
    rows = {"300 rows": 300, "1,500 rows": 1500, "numbers": 450}[part]
    for name, table in read_tables(
        data / ("regression" if part == "numbers" else "tabular")
    ).items():
        if len(table) >= rows + SPARE:
            yield name, table, rows


def show(part: str, results: pd.DataFrame) -> None:
    """Print the geometric mean of the tables' ratios, its standard error, and their median."""
    ours, theirs = results.loc["ours"], results.loc["theirs"]
    means = theirs.groupby("table").mean()
    ratios = ours.groupby("table").mean() / means
    noise = (ours - theirs).groupby("table").sem() / means
    errors = np.sqrt((noise**2).sum()) / len(ratios)
    overall = np.exp(np.log(ratios).mean())
    print(f"\n{ratios.round(3).to_string()}")
    cells = " | ".join(
        f"{overall[name]:.3f} ± {errors[name]:.3f} ({ratios[name].median():.3f})"
        for name in FIGURES
    )
    print(f"| {part} | {len(ratios)} | {len(ours) // len(ratios)} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the folders tabular, business, regression")
    parser.add_argument("other", type=Path, help="the src folder of the other checkout")
    parser.add_argument("--parts", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--seeds", type=int, help="samples of each table")
    options = parser.parse_args()
    print(describe_machine())
    sources = {"ours": Path(__file__).parents[1] / "src", "theirs": options.other}
    workers = {
        version: ProcessPoolExecutor(1, get_context("spawn"), use_source, (source.resolve(),))
        for version, source in sources.items()
    }
    for part in options.parts:
        results = {}
        for name, table, rows in tables_of(part, options.data):
            for seed in range(options.seeds or SEEDS[part]):
                order = np.random.RandomState(seed).permutation(len(table))
                sample = table.iloc[order[: rows + MOST_SPARE]]
                for version, worker in workers.items():
                    job = worker.submit(measure, sample, rows, seed, part == "numbers")
                    results[version, name, seed] = job.result()
        index = pd.MultiIndex.from_tuples(results, names=["version", "table", "seed"])
        show(part, pd.DataFrame(list(results.values()), index, FIGURES))
    for worker in workers.values():
        worker.shutdown()


if __name__ == "__main__":
    main()
