"""The peer: a 5-fold grid search on 80% of the rows, then an exact bound on the other 20%.

The peer is given its best showing on time: the table is encoded once rather than in each
of the 130 fits, and callers hold it to one thread, since idle OpenMP threads burn CPU.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import beta
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC


def _encoder(X: pd.DataFrame) -> ColumnTransformer:
    numeric = list(X.select_dtypes("number"))
    scale = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer([("numeric", scale, numeric)], remainder=one_hot)


def _grid(columns: int, seed: int, with_svc: bool) -> list[dict[str, list[Any]]]:
    logistic = {
        "model": [LogisticRegression(max_iter=1000)],
        "model__C": [1e-3, 1e-2, 0.1, 1, 10, 100],
    }
    svc = {
        "model": [SVC()],
        "model__C": [0.1, 1, 10, 100],
        "model__gamma": [g / columns for g in (0.03, 0.2, 1, 5)],
    }
    boosting = {
        "model": [HistGradientBoostingClassifier(random_state=seed)],
        "model__learning_rate": [0.05, 0.15],
        "model__max_leaf_nodes": [8, 31],
    }
    return [logistic, svc, boosting] if with_svc else [logistic, boosting]


def usual_practice(
    X: pd.DataFrame, y: np.ndarray, seed: int, with_svc: bool = True, delta: float = 0.05
) -> tuple[Pipeline, float]:
    """Return the tuned model and its certificate."""
    X_fit, X_test, y_fit, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rare classes, empty columns, slow convergence
        encoder = _encoder(X_fit)
        encoded = encoder.fit_transform(X_fit)
        search = GridSearchCV(
            Pipeline([("model", LogisticRegression())]),
            _grid(encoded.shape[1], seed, with_svc),
            cv=5,
        ).fit(encoded, y_fit)
        model = make_pipeline(encoder, search.best_estimator_)
        return model, held_out_bound(model, X_test, y_test, delta)


def held_out_bound(model: Any, X: pd.DataFrame, y: np.ndarray, delta: float = 0.05) -> float:
    errors, n = int(np.sum(model.predict(X) != y)), len(y)
    return float(beta.isf(delta, errors + 1, n - errors)) if errors < n else 1.0
