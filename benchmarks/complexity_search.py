"""ComplexitySearch by prequential length beside a 5-fold GridSearchCV, on 1,500 rows.

Both search the same grid on the same rows, with every other option at its default, and both
times include the final fit. Rows that are cut off give the true error of the model chosen.
Each table is encoded once, without its labels, so that only the search is timed.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from trials import describe_machine, measure, read_tables
from usual_practice import _encoder

from errbound import ComplexitySearch

ROWS, LEAST_SPARE, MOST_SPARE = 1500, 300, 3000
GRIDS = {
    "logistic": (LogisticRegression(max_iter=1000), {"C": [1e-3, 1e-2, 0.1, 1, 10, 100]}),
    "svc": (SVC(), {"C": [0.1, 1, 10, 100], "gamma": [0.2, 1]}),  # over the number of columns
    "tree": (DecisionTreeClassifier(random_state=0), {"max_leaf_nodes": 2 ** np.arange(1, 9)}),
    "neighbours": (KNeighborsClassifier(), {"n_neighbors": [1, 3, 5, 9, 17, 33, 65]}),
    "forest": (RandomForestClassifier(30, random_state=0), {"min_samples_leaf": [1, 3, 9, 27]}),
}


def encoded(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    table = table.sample(min(len(table), ROWS + MOST_SPARE), random_state=seed)
    X = table.drop(columns="target")
    X = X.dropna(axis="columns", how="all")
    return pd.DataFrame(_encoder(X).fit_transform(X)).assign(target=table["target"].to_numpy())


def tuned(search: type, learner: str, X: pd.DataFrame, y: np.ndarray, _: int) -> tuple[Any, float]:
    estimator, grid = GRIDS[learner]
    if "gamma" in grid:
        grid = grid | {"gamma": [gamma / X.shape[1] for gamma in grid["gamma"]]}
    model = make_pipeline(FunctionTransformer(np.ascontiguousarray), search(estimator, grid))
    return model.fit(X, y), np.nan


def compare(learner: str, table: pd.DataFrame, rows: int, seed: int) -> list[float]:
    """Return our true error and CPU time, then the peer's."""
    methods = (partial(tuned, search, learner) for search in (ComplexitySearch, GridSearchCV))
    return [figure for method in methods for figure in measure(method, table, rows, seed)[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files whose label is the column `target`")
    parser.add_argument("--tables", nargs="+", help="names of the tables to use (default: all)")
    parser.add_argument("--learners", nargs="+", choices=GRIDS, default=list(GRIDS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    args = parser.parse_args()
    samples = [
        (name, encoded(table, seed), seed)
        for name, table in read_tables(args.folder, args.tables).items()
        if len(table) >= ROWS + LEAST_SPARE
        for seed in args.seeds
    ]
    if not samples:
        raise SystemExit(f"no table has {ROWS + LEAST_SPARE:,} rows")
    compare("tree", load_iris(as_frame=True).frame, 140, seed=0)  # imports are not timed
    print(f"{describe_machine()}; {len(samples)} samples, seeds {args.seeds}\n")
    print("| learner | true error | 5-fold CV's | points above | worst sample | CPU time ratio |")
    print("|---|---|---|---|---|---|")
    means = []
    for learner in args.learners:
        runs = np.array([compare(learner, table, ROWS, seed) for _, table, seed in samples])
        error, seconds, peer_error, peer_seconds = runs.mean(axis=0)
        gaps = 100 * (runs[:, 0] - runs[:, 2])
        means.append((gaps.mean(), seconds / peer_seconds))
        print(
            f"| {learner} | {error:.2%} | {peer_error:.2%} | {gaps.mean():+.2f} | "
            f"{gaps.max():+.2f} ({samples[gaps.argmax()][0]}) | {means[-1][1]:.2f} |",
            flush=True,
        )
    gap, ratio = np.mean(means, axis=0)
    print(f"\nMeans over the learners: {gap:+.2f} points, in {ratio:.2f} of the CPU time.")


if __name__ == "__main__":
    main()
