"""CatBoost and AutoGluon, each fitted to 80% of the rows, with an exact bound on the other 20%."""

from functools import cache
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from usual_practice import held_out_bound

AUTOGLUON_SECONDS = 45
BAGS = 8


def catboost_defaults(X: pd.DataFrame, y: np.ndarray, seed: int) -> tuple[Any, float]:
    """Categories are declared as such, so that CatBoost codes them in its own way."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    X_fit, X_test, y_fit, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    categories = list(X.select_dtypes(exclude="number"))

    def filled(rows: pd.DataFrame) -> pd.DataFrame:  # it refuses a missing category
        return rows.astype(dict.fromkeys(categories, object)).fillna(
            dict.fromkeys(categories, "(missing)")
        )

    kind = CatBoostRegressor if y.dtype == float else CatBoostClassifier
    booster = kind(random_seed=seed, thread_count=1, verbose=False, allow_writing_files=False)
    booster.fit(filled(X_fit), y_fit, cat_features=categories)
    model = SimpleNamespace(predict=lambda X: booster.predict(filled(X), thread_count=1).ravel())
    if y.dtype == float:
        return model, np.nan
    return model, held_out_bound(model, X_test, y_test)


def autogluon_bagged(X: pd.DataFrame, y: np.ndarray, seed: int) -> tuple[Any, float]:
    """Its default learners, each bagged, and their weighted ensemble, chosen for accuracy."""
    X_fit, X_test, y_fit, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    model = _autogluon(X_fit, y_fit, num_bag_folds=BAGS, time_limit=AUTOGLUON_SECONDS)
    return model, held_out_bound(model, X_test, y_test)


@cache
def warm_up_autogluon() -> None:
    """Fit once, so that importing its learners takes nothing from its time limit."""
    _autogluon(*load_iris(as_frame=True, return_X_y=True))


def _autogluon(X: pd.DataFrame, y: np.ndarray, **options: Any) -> Any:
    from autogluon.tabular import TabularPredictor

    folder = TemporaryDirectory()  # kept for as long as the model is
    predictor = TabularPredictor(
        "target",
        "binary" if len(set(y)) == 2 else "multiclass",
        eval_metric="accuracy",
        path=folder.name,
        verbosity=0,
    )
    one_process = {"fold_fitting_strategy": "sequential_local"}
    predictor.fit(X.assign(target=y), num_cpus=1, ag_args_ensemble=one_process, **options)
    return SimpleNamespace(predict=lambda X: predictor.predict(X).to_numpy(), folder=folder)
