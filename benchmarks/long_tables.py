"""`fit` on real tables of 10,000 to 100,000 rows, beside LightGBM stopped early, and CatBoost.

All methods get the same rows, on one thread. The rows that are cut off give the true error.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy.stats import beta
from strong_peers import catboost_defaults
from threadpoolctl import threadpool_limits
from trials import describe_machine
from usual_practice import held_out_bound

from errbound import CertifiedClassifier, CertifiedRegressor

# Each table's file, its label, and the rows to fit.
CLASSES = {
    "flights": ("large/flights", "target", (10_000, 30_000, 100_000)),
    "diamond_cut": ("large/diamond_cut", "target", (10_000, 30_000)),
    "adult": ("tabular/adult", "target", (10_000, 30_000)),
    "bank_marketing": ("tabular/bank_marketing", "target", (10_000, 30_000)),
    "magic": ("tabular/magic", "target", (10_000,)),
    "card_default": ("business/card_default", "default", (10_000,)),
    "letter": ("tabular/letter", "target", (10_000,)),
}
NUMBERS = {
    "cal_housing": ("regression/cal_housing", "target", (10_000,)),
    "bike": ("regression/bike", "target", (10_000,)),
    "cpu_act": ("regression/cpu_act", "target", (6_000,)),
}
TABLES = CLASSES | NUMBERS
APART = "letter"  # on which trees are so far behind that it would carry the means
BULK = 100_000  # rows that are predicted at once
FIGURES = ["certificate", "error", "seconds"]

Method = Callable[[pd.DataFrame, np.ndarray, int], tuple[Any, float]]


@cache
def read_table(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the columns, with strings as pandas categories, and the labels or numbers."""
    file, label, _ = TABLES[name]
    table = pd.read_csv(data / f"{file}.csv.gz", keep_default_na=False, na_values=[""])
    X = table.drop(columns=label)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return X, table[label].to_numpy(float if name in NUMBERS else str)


def errbound_defaults(X: pd.DataFrame, y: np.ndarray, seed: int) -> tuple[Any, float]:
    if y.dtype == float:
        return CertifiedRegressor(random_state=seed).fit(X, y), np.nan
    model = CertifiedClassifier(random_state=seed).fit(X, y)
    return model, model.certificate_.upper


def new_lightgbm(y: np.ndarray, seed: int, **options: Any) -> Any:
    kind = lightgbm.LGBMRegressor if y.dtype == float else lightgbm.LGBMClassifier
    return kind(random_state=seed, n_jobs=1, verbose=-1, **options)


def lightgbm_stopped_early(X: pd.DataFrame, y: np.ndarray, seed: int) -> tuple[Any, float]:
    """Train on 72% of the rows, stop on 8%, and bound the error on the last 20%."""
    trained, watched = int(0.72 * len(y)), int(0.8 * len(y))
    model = new_lightgbm(
        y, seed, learning_rate=0.04, colsample_bytree=0.7, reg_lambda=1, n_estimators=1500
    )
    model.fit(
        X[:trained],
        y[:trained],
        eval_set=[(X[trained:watched], y[trained:watched])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    if y.dtype == float:
        return model, np.nan
    return model, held_out_bound(model, X[watched:], y[watched:])


def seconds_to_predict(model: Any, X: pd.DataFrame) -> float:
    rows = X.iloc[np.arange(BULK) % len(X)]
    start = time.process_time()
    model.predict(rows)
    return time.process_time() - start


def measure(data: Path, name: str, rows: int, seed: int, peers: list[str]) -> list[dict[str, Any]]:
    """Run each method on one sample. Bulk prediction is timed on the first seed alone."""
    X, y = read_table(data, name)
    order = np.random.RandomState(seed).permutation(len(y))
    X, y = X.iloc[order], y[order]
    methods: dict[str, Method] = {
        "errbound": errbound_defaults,
        "lightgbm": lightgbm_stopped_early,
        "catboost": catboost_defaults,
    }
    results = []
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for method in ["errbound", *peers]:
            start = time.process_time()
            model, certificate = methods[method](X[:rows], y[:rows], seed)
            seconds = time.process_time() - start
            predicted = model.predict(X[rows:])
            if name in NUMBERS:
                error = np.sqrt(np.mean((predicted - y[rows:]) ** 2))
            else:
                error = np.mean(predicted != y[rows:])
            result = {"method": method, "table": name, "rows": rows, "seed": seed}
            result |= {"certificate": certificate, "error": error, "seconds": seconds}
            if name in CLASSES:
                counted = model.certificate_.n if method == "errbound" else rows // 5
                result["typical"] = beta.isf(0.05, error * counted + 1, (1 - error) * counted)
            if method == "errbound" and seed == 0:
                plain = new_lightgbm(y, seed).fit(X[:rows], y[:rows])
                result["bulk"] = seconds_to_predict(model, X) / seconds_to_predict(plain, X)
            results.append(result)
    return results


def warm_up(data: Path) -> None:
    """Fit once to each kind of target, so that loading the hot loops is not timed."""
    for name in ("diamond_cut", "adult", "bike"):
        X, y = read_table(data, name)
        with warnings.catch_warnings(action="ignore"):
            model, _ = errbound_defaults(X[::8], y[::8], 0)
            model.predict(X[:1000])


def samples(names: list[str], seeds: int) -> Iterator[tuple[str, int, int]]:
    for seed in range(seeds):
        for name in names:
            for rows in TABLES[name][2]:
                yield name, rows, seed


def show(results: pd.DataFrame, peer: str) -> None:
    """Print errbound's means over the peer's, on the samples that the peer ran."""
    by_method = results.set_index(["method", "table", "rows", "seed"]).sort_index()
    theirs = by_method.loc[peer]
    ours = by_method.loc["errbound"].loc[theirs.index]
    cells = ["table", "rows"]
    our_means, their_means = ours.groupby(cells).mean(), theirs.groupby(cells).mean()
    ratios = our_means / their_means
    ratios["bulk"] = our_means["bulk"]
    noise = (ours - theirs).groupby(cells).sem() / their_means
    print(f"\nerrbound's figures, {peer}'s, and their ratios")
    together = {"errbound": our_means[FIGURES], peer: their_means[FIGURES], "ratio": ratios}
    print(pd.concat(together, axis=1).round(4).to_string())
    for title, names in (("classes", [n for n in CLASSES if n != APART]), ("numbers", NUMBERS)):
        kept = ratios.index.get_level_values("table").isin(names)
        if kept.any():
            summary = {
                "geometric mean": np.exp(np.log(ratios[kept]).mean()),
                "standard error": np.sqrt((noise[kept] ** 2).sum(min_count=1)) / kept.sum(),
                "median": ratios[kept].median(),
                "highest": ratios[kept].max(),
            }
            print(f"\n{title}\n{pd.DataFrame(summary).T.round(3).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds large, tabular, business and regression")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=10, help="samples of each table and size")
    parser.add_argument("--catboost-seeds", type=int, default=1, help="how many of them it runs")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    print(describe_machine())
    context = get_context("spawn")
    with ProcessPoolExecutor(options.jobs, context, warm_up, (options.data,)) as pool:
        jobs = []
        for name, rows, seed in samples(options.tables, options.seeds):
            peers = ["lightgbm", "catboost"] if seed < options.catboost_seeds else ["lightgbm"]
            jobs.append(pool.submit(measure, options.data, name, rows, seed, peers))
        results = pd.DataFrame([result for job in jobs for result in job.result()])
    for peer in ("lightgbm", "catboost"):
        if peer in set(results["method"]):
            show(results, peer)


if __name__ == "__main__":
    main()
