"""The second peer: FLAML's search on 80% of the rows, then an exact bound on the other 20%."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from usual_practice import held_out_bound


def flaml_search(X: pd.DataFrame, y: np.ndarray, seed: int, seconds: float) -> tuple[Any, float]:
    """Search FLAML's default learners for accuracy. Its final refit is not charged to it."""
    from flaml import AutoML

    X_fit, X_test, y_fit, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    search = AutoML(task="classification", metric="accuracy", n_jobs=1, verbose=0, seed=seed)
    search.fit(_numbered(X_fit), y_fit, time_budget=seconds)
    model = SimpleNamespace(predict=lambda X: search.predict(_numbered(X)))
    return model, held_out_bound(model, X_test, y_test)


def _numbered(X: pd.DataFrame) -> pd.DataFrame:
    """LightGBM refuses some names."""
    return X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1)
