"""What can be certified of any model's results. Give one to `evaluate`, or give its name.

`make_metric` makes one from a function, and `Metric` is the base of them all.
"""

import re
from typing import Any

import msgspec

from errbound.errors import InputError
from errbound.metrics.auc import AUC as AUC
from errbound.metrics.base import (
    Column as Column,
    Data as Data,
    Figure as Figure,
    Metric as Metric,
    Slice as Slice,
)
from errbound.metrics.classification import (
    F1 as F1,
    Accuracy as Accuracy,
    BalancedError as BalancedError,
    Cost as Cost,
    Error as Error,
    FalsePositiveRate as FalsePositiveRate,
    MacroF1 as MacroF1,
    Precision as Precision,
    Recall as Recall,
    SelectionRate as SelectionRate,
)
from errbound.metrics.custom import make_metric as make_metric
from errbound.metrics.evaluation import Key as Key
from errbound.metrics.fairness import Fairness as Fairness
from errbound.metrics.judged import Judged as Judged
from errbound.metrics.pass_at import PassAt as PassAt
from errbound.metrics.probabilities import Brier as Brier, TopKError as TopKError
from errbound.metrics.quantile import Quantile as Quantile
from errbound.metrics.regression import (
    MAE as MAE,
    MAPE as MAPE,
    MSE as MSE,
    RMSE as RMSE,
    Coverage as Coverage,
)
from errbound.metrics.values import Loss as Loss, Score as Score
from errbound.wording import quoted, suggestion

# The table of metrics. `evaluate`, `--metric`, the manual and the tests all know those listed here.
METRICS: tuple[type[Metric], ...] = (
    Error,
    Accuracy,
    Recall,
    Precision,
    F1,
    FalsePositiveRate,
    MacroF1,
    BalancedError,
    Cost,
    SelectionRate,
    Fairness,
    AUC,
    Brier,
    TopKError,
    MAE,
    MSE,
    RMSE,
    MAPE,
    Coverage,
    Loss,
    Score,
    Quantile,
    PassAt,
    Judged,
)

__all__ = ["Column", "Data", "Figure", "Key", "Metric", "Slice", "get_metric", "make_metric"]
__all__ += [kind.__name__ for kind in METRICS]


def _usual_spelling(name: str) -> str:
    """Return a name in lower case with hyphens, and "top-5-error" as "top@5"."""
    spelt = name.strip().lower().replace("_", "-").replace(" ", "-")
    return re.sub(r"^top-?(\d+)(-error)?$", r"top@\1", spelt)


def find_kind(name: str) -> type[Metric] | None:
    """Look a name up in the table, in any spelling, scikit-learn's "neg_" names included."""
    key = _usual_spelling(name).partition("@")[0]
    for kind in METRICS:
        if key.removeprefix("neg-") in kind.names:
            return kind
    return None


def require_kind(name: str) -> type[Metric]:
    kind = find_kind(name)
    if kind is None:
        hint = suggestion(name, [kind.names[0] for kind in METRICS])
        raise InputError(f"there is no metric {quoted(name)}; {hint}")
    return kind


def get_metric(name: str, **options: Any) -> Metric:
    """Return the metric that has a name.

    Parameters
    ----------
    name
        Such as "recall", "mae" or "roc_auc". A number after an @ is its first option, as in
        "pass@10".
    **options
        The metric's own, such as `positive` or `cap`.

    Returns
    -------
    Metric
        For `evaluate`.

    Examples
    --------
    >>> from errbound.metrics import get_metric
    >>> get_metric("mae", cap=10), get_metric("pass@5")
    (MAE(cap=10), PassAt(k=5))
    """
    kind = require_kind(name)
    fields = kind.__struct_fields__
    for option in options:
        if option not in fields:
            raise InputError(f"the metric {quoted(name)} takes no {option}=; drop it")
    _, sign, number = _usual_spelling(name).partition("@")
    if sign:
        if not fields or fields[0] in options or not number.replace(".", "", 1).isdecimal():
            raise InputError(f"the metric {quoted(name)} cannot take what follows its @; drop that")
        options[fields[0]] = int(number) if number.isdecimal() else float(number)
    for field in msgspec.structs.fields(kind):
        if field.required and field.name not in options:
            flag = kind.flags.get(field.name, field.name).replace("_", "-")
            raise InputError(f"the metric {quoted(name)} needs {field.name}= (--{flag}); give it")
    return kind(**options)
