"""What a model-risk review asks of a classifier: its AUC beside the peers', and monotone effects.

Each table is cut into parts. Every method is fitted to all the rows but one part's, and its AUC is
taken on that part. Errbound holds some of its rows out for the certificate, and the peers do not.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, train_test_split
from threadpoolctl import threadpool_limits
from trials import describe_machine, read_tables, warm_up

PARTS = 4
ALLOWANCE = 0.005
PERTURBED = 1_000_000  # rows of each table

Signs = dict[str, int]
Fit = Callable[[pd.DataFrame, np.ndarray, Signs, int], Any]


class Task(NamedTuple):
    target: str
    positive: Any
    signs: Signs  # of the columns' effects on the positive class


TASKS = {
    "lending_club": Task(
        "Class",
        "bad",
        {"int_rate": 1, "delinq_2yrs": 1, "inq_last_6mths": 1, "revol_util": 1, "annual_inc": -1},
    ),
    "mortgages": Task("deny", "yes", {"pirat": 1, "lvrat": 1, "chist": 1, "mhist": 1}),
    "card_default": Task(
        "default", 1, {"PAY_1": 1, "PAY_2": 1, "PAY_3": 1, "LIMIT_BAL": -1, "PAY_AMT1": -1}
    ),
}


def certified(X: pd.DataFrame, y: np.ndarray, signs: Signs, seed: int) -> Any:
    from errbound import CertifiedClassifier, goals

    model = CertifiedClassifier(goal=goals.AUC(), monotonic_cst=signs or None, random_state=seed)
    return model.fit(X, y)


def _booster(X: pd.DataFrame, signs: Signs, seed: int, **options: Any) -> Any:
    from lightgbm import LGBMClassifier

    if signs:
        options["monotone_constraints"] = [signs.get(name, 0) for name in X]
    return LGBMClassifier(n_jobs=1, verbose=-1, random_state=seed, **options)


def lightgbm_defaults(X: pd.DataFrame, y: np.ndarray, signs: Signs, seed: int) -> Any:
    return _booster(X, signs, seed).fit(X, y)


def lightgbm_stopped(X: pd.DataFrame, y: np.ndarray, signs: Signs, seed: int) -> Any:
    """The rounds are found by early stopping on a fifth of the rows, and then fitted to all."""
    from lightgbm import early_stopping

    options = {
        "learning_rate": 0.04,
        "colsample_bytree": 0.7,
        "reg_lambda": 1,
        "n_estimators": 1500,
    }
    booster = _booster(X, signs, seed, **options)
    X_fit, X_stop, y_fit, y_stop = train_test_split(X, y, test_size=0.2, random_state=seed)
    stop = early_stopping(50, verbose=False)
    booster.fit(X_fit, y_fit, eval_set=[(X_stop, y_stop)], callbacks=[stop])
    return booster.set_params(n_estimators=booster.best_iteration_).fit(X, y)


def logistic(X: pd.DataFrame, y: np.ndarray, signs: Signs, seed: int) -> Any:
    """Standard scores and indicators, with the penalty chosen by cross-validation."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), list(X.select_dtypes("category"))),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
        sparse_threshold=0,
    )
    search = LogisticRegressionCV(Cs=np.logspace(-3, 1, 5), cv=3, scoring="neg_log_loss")
    return make_pipeline(columns, search).fit(X, y)


BOOSTERS: dict[str, Fit] = {"LightGBM": lightgbm_defaults, "stopped early": lightgbm_stopped}


def count_violations(model: Any, X: pd.DataFrame, signs: Signs, rows: int, seed: int) -> int:
    """Raise one column of each row, and count the probabilities that move the wrong way.

    The rows are real ones with a third of their cells taken from others. The steps run from a
    millionth of the column's spread to a hundred times it.
    """
    rng = np.random.default_rng(seed)
    wrong = 0
    for name, sign in signs.items():
        size = -(-rows // len(signs))
        base = rng.integers(len(X), size=size)
        cells = {}
        for column in X:
            source = np.where(rng.random(size) < 1 / 3, rng.integers(len(X), size=size), base)
            cells[column] = X[column].array[source]
        before = pd.DataFrame(cells)
        steps = X[name].std() * 10 ** rng.uniform(-6, 2, size)
        after = before.assign(**{name: before[name] + steps})
        change = model.predict_proba(after)[:, 1] - model.predict_proba(before)[:, 1]
        wrong += int(np.sum(sign * change < 0))
    return wrong


def compare(
    name: str, table: pd.DataFrame, constrained: bool, seeds: list[int], perturbed: int
) -> None:
    task = TASKS[name]
    y = (table[task.target] == task.positive).to_numpy(int)
    X = table.drop(columns=task.target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    signs = task.signs if constrained else {}
    methods = {"errbound": certified, **BOOSTERS}
    if not constrained:
        methods["logistic"] = logistic
    areas: dict[str, list[float]] = {method: [] for method in methods}
    seconds = violations = 0.0
    each = -(-perturbed // (PARTS * len(seeds)))
    for seed in seeds:
        for fitted, untouched in KFold(PARTS, shuffle=True, random_state=seed).split(X):
            for method, fit in methods.items():
                start = time.process_time()
                model = fit(X.iloc[fitted], y[fitted], signs, seed)
                if method == "errbound":
                    seconds += time.process_time() - start
                    violations += count_violations(model, X, signs, each, seed)
                scores = model.predict_proba(X.iloc[untouched])[:, 1]
                areas[method].append(roc_auc_score(y[untouched], scores))
    means = {method: np.mean(values) for method, values in areas.items()}
    lead = means["errbound"] - max(means[method] for method in list(methods)[1:])
    met = lead >= -ALLOWANCE and not violations
    cells = [f"{mean:.4f}" for mean in means.values()]
    if constrained:
        cells.append(f"{violations:,.0f}")
    cells += [f"{lead:+.4f}", f"{seconds / len(areas['errbound']):.1f} s", "yes" if met else "NO"]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with a CSV file for each table")
    parser.add_argument("--tables", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--perturbed", type=int, default=PERTURBED)
    options = parser.parse_args()
    tables = read_tables(options.folder, options.tables)
    print(describe_machine())
    warm_up()
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for constrained in (False, True):
            last = "violations" if constrained else "logistic"
            heads = ["monotone" if constrained else "free", "errbound", *BOOSTERS, last]
            heads += ["lead on the best", "CPU time", "met"]
            print(f"\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
            for name, table in tables.items():
                compare(name, table, constrained, options.seeds, options.perturbed)


if __name__ == "__main__":
    main()
