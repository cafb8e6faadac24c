"""`explain` beside exact Shapley values and KernelSHAP, on the first ten columns of real tables.

On ten columns KernelSHAP's default evaluates all 1,022 sets, so it is both the exact oracle and the
peer to time. It gets the model's quickest entrance, which checks nothing. Shapley values are linear
in the background, so the mean over several samples of 100 rows is exact for them all together.
"""

import argparse
import logging
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shap
from threadpoolctl import threadpool_limits
from trials import describe_machine

from errbound import CertifiedClassifier, CertifiedRegressor
from errbound.data import frames
from errbound.data.sample import InputRows
from errbound.data.table import Categories, Table
from errbound.tabular.reasons.background import summarise
from errbound.tabular.reasons.explanation import outputs_of
from errbound.tabular.verifying.certifying_rows import certified_sample, kept_fold

TABLES = {
    "card_default": ("business", "default", CertifiedClassifier),
    "lending_club": ("business", "Class", CertifiedClassifier),
    "medical_expenses": ("business", "med", CertifiedRegressor),
    "adult": ("tabular", "target", CertifiedClassifier),
    "magic": ("tabular", "target", CertifiedClassifier),
}
COLUMNS, FITTED, SAMPLE = 10, 2000, 100
LEGEND = """The share of rows with the same top reason as exact Shapley values:
  stored   the stored background, on both sides
  given    100 real rows, on both sides
  real     the stored background, against all {real} real rows
  100      the stored background, against 100 real rows
  ceiling  exact values from the other real rows, against those 100
time is explain's CPU time over KernelSHAP's with 100 rows, and fit the background's share of a fit.
"""


class Oracle:
    """KernelSHAP for a fitted model. It takes numbers, so each category goes by a code."""

    def __init__(self, model: Any) -> None:
        self._fitted = model.fitted_
        self._codes: dict[str, int] = {}

    def values(self, rows: Table, background: Table) -> np.ndarray:
        x = self._as_numbers(rows)
        summary = self._as_numbers(background)
        explainer = shap.KernelExplainer(self._output, summary)
        return explainer.shap_values(x, l1_reg=0, silent=True)

    def _as_numbers(self, table: Table) -> np.ndarray:
        columns = []
        for column in table.columns.values():
            if isinstance(column, Categories):
                column = [self._code(text) for text in frames.to_array(column)]
            columns.append(column)
        return np.array(columns, float).T

    def _code(self, text: str | None) -> int:
        return -1 if text is None else self._codes.setdefault(text, len(self._codes))

    def _output(self, x: np.ndarray) -> np.ndarray:
        columns = {}
        for known, column in zip(self._fitted.schema.columns, x.T, strict=True):
            if known.kind == "categorical":
                column = Categories(column.astype(np.int32), tuple(self._codes))
            columns[known.name] = column
        encoded = self._fitted.model.encode(InputRows(table=Table(columns)))
        return outputs_of(self._fitted, encoded)[:, -1]


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def same_top(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.mean(np.abs(first).argmax(axis=1) == np.abs(second).argmax(axis=1)))


def measure(name: str, options: argparse.Namespace) -> dict[str, float]:
    folder, target, estimator = TABLES[name]
    table = pd.read_csv(options.data / folder / f"{name}.csv.gz").sample(frac=1, random_state=1)
    labels = table.pop(target)
    X, y = table.iloc[:FITTED, :COLUMNS], labels[:FITTED]
    new = table.iloc[FITTED : FITTED + options.rows, :COLUMNS]
    model = estimator(family=options.family, independent=True)
    model.fit(X[:300], y[:300]).explain(new[:1])  # so that nothing timed is compiled
    _, fitting = timed(model.fit, X, y)
    fitted = model.fitted_
    sample = certified_sample(fitted, X, y, None)
    training = kept_fold(fitted, sample).training
    _, summarising = timed(summarise, fitted.model, sample, training)

    oracle = Oracle(model)
    rows = fitted.read(new).table
    samples = [X.iloc[part] for part in training.rows[: options.real].reshape(-1, SAMPLE)]
    reasons, explaining = timed(model.explain, new)
    runs = [timed(oracle.values, rows, fitted.read(real).table) for real in samples]
    exact = np.array([values for values, _ in runs])
    stored = oracle.values(rows, fitted.state.background.table(fitted.schema))
    others = (exact.sum(axis=0) - exact) / (len(exact) - 1)
    return {
        "stored": same_top(reasons.values, stored),
        "given": same_top(model.explain(new, background=samples[0]).values, exact[0]),
        "real": same_top(reasons.values, exact.mean(axis=0)),
        "100": np.mean([same_top(reasons.values, values) for values in exact]),
        "ceiling": np.mean(list(map(same_top, others, exact))),
        "time": explaining / np.mean([seconds for _, seconds in runs]),
        "ms a row": 1000 * explaining / len(new),
        "fit": summarising / fitting,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds business/ and tabular/")
    parser.add_argument("--tables", nargs="+", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--rows", type=int, default=60, help="explained in each table")
    parser.add_argument("--real", type=int, default=400, choices=range(200, 1301, SAMPLE))
    parser.add_argument("--family", help="fit only this one, which makes the oracle quicker")
    options = parser.parse_args()
    logging.getLogger("shap").setLevel(logging.ERROR)  # it warns of over 100 background rows
    print(describe_machine())
    print(LEGEND.format(real=options.real))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = pd.DataFrame({name: measure(name, options) for name in options.tables}).T
    results.loc["mean"] = results.mean()
    print(results.round(3).to_string())


if __name__ == "__main__":
    main()
