"""Read the benchmark's tables, draw samples from them and measure one method on one sample."""

import platform
import time
import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_limits

Method = Callable[[pd.DataFrame, np.ndarray, int], tuple[Any, float]]


class Result(NamedTuple):
    certificate: float
    error: float  # on the rows left out of the sample; NaN if there are none
    seconds: float  # CPU time from the table in memory to the certificate


def read_tables(folder: Path, names: list[str] | None = None) -> dict[str, pd.DataFrame]:
    """Read each CSV in `folder`. The label is the column `target`; an empty cell is missing."""
    paths = {path.name.split(".")[0]: path for path in sorted(folder.glob("*.csv*"))}
    if not paths:
        raise SystemExit(f"no CSV files in {folder}")
    return {
        name: pd.read_csv(paths[name], keep_default_na=False, na_values=[""])
        for name in names or paths
    }


def certified(X: pd.DataFrame, y: np.ndarray, seed: int) -> tuple[Any, float]:
    """Return errbound's model and certificate, with every option at its default."""
    from errbound import CertifiedClassifier

    model = CertifiedClassifier(random_state=seed).fit(X, y)
    return model, model.certificate_.upper


def measure(method: Method, table: pd.DataFrame, rows: int, seed: int) -> Result:
    """Run `method` on one thread, on `rows` rows drawn by `seed`."""
    shuffled = table.iloc[np.random.RandomState(seed).permutation(len(table))]
    X, y = shuffled.drop(columns="target"), shuffled["target"].astype(str).to_numpy(dtype=str)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.process_time()
        model, certificate = method(X.iloc[:rows], y[:rows], seed)
        seconds = time.process_time() - start
        error = np.mean(model.predict(X.iloc[rows:]) != y[rows:]) if rows < len(y) else np.nan
    return Result(certificate, float(error), seconds)


@cache
def warm_up() -> None:
    """Fit once in this process, so that compiling and loading the hot loops is not timed."""
    iris = load_iris(as_frame=True).frame
    measure(certified, iris, 140, seed=0)


def describe_machine() -> str:
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "numba"))
    return f"{platform.machine()}, Python {platform.python_version()}, {packages}"
