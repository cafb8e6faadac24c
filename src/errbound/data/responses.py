"""Reading what any fitted scikit-learn estimator says of some rows."""

from typing import Any

import numpy as np

from errbound.arrays import Array, Floats, Ints


def places(classes: Array, values: Any) -> Ints:
    """Return where each predicted label stands in `classes`, which are sorted."""
    values = np.ravel(values)
    positions = np.minimum(np.searchsorted(classes, values), len(classes) - 1)
    if (classes[positions] != values).any():
        raise ValueError("it predicts a value that is none of the classes")
    return np.asarray(positions)


def numbers_from(model: Any, inputs: Any, rows: int) -> Floats:
    """Return a regressor's predictions, which must be finite."""
    predictions = np.asarray(model.predict(inputs), np.float64).reshape(rows)
    if not np.isfinite(predictions).all():
        raise ValueError("its predict returns NaN or infinity")
    return predictions


def class_scores(
    model: Any, inputs: Any, classes: Array, response: str = "auto"
) -> tuple[Floats, str]:
    """Return a score for each row and class, and the method that gave them."""
    method = _richest_response(model) if response == "auto" else response
    raw = getattr(model, method)(inputs)
    if method == "predict":
        return (places(classes, raw)[:, None] == np.arange(len(classes))).astype(float), method
    raw = np.asarray(raw, dtype=np.float64)
    known = places(classes, model.classes_)
    if raw.ndim == 1:
        raw = np.column_stack([np.zeros(len(raw)), raw])
    if raw.shape[1:] != known.shape:
        raise ValueError(f"its {method} has no column for each class; set response_method")
    if not np.isfinite(raw.max(axis=1)).all():
        raise ValueError(f"its {method} returns NaN or infinity")
    are_probabilities = method == "predict_proba"
    if are_probabilities:
        if raw.min() < -1e-9 or np.abs(raw.sum(axis=1) - 1).max() > 1e-3:
            raise ValueError("its predict_proba returns rows that are no distributions")
        raw = np.maximum(raw, 0) / np.maximum(raw, 0).sum(axis=1, keepdims=True)
    scores = np.full((len(raw), len(classes)), 0.0 if are_probabilities else -np.inf)
    scores[:, known] = raw
    return scores, method


def _richest_response(model: Any) -> str:
    """Prefer probabilities, then scores, unless the top one is known not to be the prediction."""
    from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

    parts = (model, *model.get_params().values())
    if any(isinstance(p, FixedThresholdClassifier | TunedThresholdClassifierCV) for p in parts):
        return "predict"
    if hasattr(model, "predict_proba"):
        return "predict_proba"
    by_pairs = any(getattr(part, "decision_function_shape", None) == "ovo" for part in parts)
    if hasattr(model, "decision_function") and not (by_pairs and len(model.classes_) > 2):
        return "decision_function"
    return "predict"
