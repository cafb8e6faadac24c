"""One row through `predict`, beside LightGBM's scikit-learn `predict` on a one-row pandas frame.

Both are fitted to the same rows with their defaults, and predict on one thread. The frames and
dicts are made beforehand. Each time is the median over rounds, in which the methods take turns.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from threadpoolctl import threadpool_limits
from trials import describe_machine

from errbound import CertifiedClassifier, CertifiedRegressor

CLASSES = (CertifiedClassifier, LGBMClassifier)
NUMBERS = (CertifiedRegressor, LGBMRegressor)
TABLES = {
    "lending_club": ("business", "Class", CLASSES),
    "credit_g": ("tabular", "target", CLASSES),
    "adult": ("tabular", "target", CLASSES),
    "phoneme": ("tabular", "target", CLASSES),
    "medical_expenses": ("business", "med", NUMBERS),
    "insurance": ("regression", "target", NUMBERS),
    "concrete": ("regression", "target", NUMBERS),
}
FITTED, TIMED, ROUNDS = 10_000, 50, 9


def microseconds(predict: Callable[[Any], Any], rows: Sequence[Any]) -> float:
    start = time.process_time()
    for row in rows:
        predict(row)
    return 1e6 * (time.process_time() - start) / len(rows)


def measure(X: pd.DataFrame, y: pd.Series, kinds: tuple[Any, Any]) -> dict[str, float]:
    texts = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    coded = X.astype(dict.fromkeys(texts, "category"))
    ours = kinds[0]().fit(X, y)
    peer = kinds[1](verbose=-1, n_jobs=1).fit(coded, y)

    dicts = X.head(TIMED).to_dict("records")
    strings = [{k: None if pd.isna(v) else str(v) for k, v in row.items()} for row in dicts]
    methods = {
        "LightGBM": (peer.predict, [coded.iloc[[row]] for row in range(TIMED)]),
        "dict": (ours.predict, dicts),
        "strings": (ours.predict, strings),
        "frame": (ours.predict, [X.iloc[[row]] for row in range(TIMED)]),
    }
    expected = ours.predict(X.head(TIMED))
    for name in ("dict", "strings", "frame"):
        alone = np.concatenate([ours.predict(row) for row in methods[name][1]])
        assert np.array_equal(alone, expected), name
    rounds = [[microseconds(*method) for method in methods.values()] for _ in range(ROUNDS)]
    return dict(zip(methods, np.median(rounds, axis=0), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds business/, tabular/ and regression/")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(describe_machine())
    print("| table | columns | LightGBM, µs | dict, µs | dict | dict of strings | frame |")
    print("|---|---|---|---|---|---|---|")
    for name in options.tables:
        folder, target, kinds = TABLES[name]
        table = pd.read_csv(next((options.data / folder).glob(f"{name}.csv*")))
        table = table.sample(min(len(table), FITTED), random_state=0)
        with threadpool_limits(1):
            times = measure(table.drop(columns=target), table[target], kinds)
        cells = [name, str(table.shape[1] - 1), f"{times['LightGBM']:,.0f}", f"{times['dict']:.0f}"]
        cells += [f"{times[form] / times['LightGBM']:.2f}" for form in ("dict", "strings", "frame")]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
