"""`evaluate`: any metric on any columns, with groups, slices and an overall figure."""

from collections.abc import Callable, Sequence
from typing import Any

from errbound.alignment import require_aligned
from errbound.data import vectors
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.slices import straddles
from errbound.metrics import METRICS, Data, Metric, get_metric, make_metric, require_kind
from errbound.metrics.evaluation import (
    Certificates,
    OverallRequest,
    certify_data,
    read_averaging,
    require_alike,
)
from errbound.metrics.measures import require_no_amount, with_range, with_unit
from errbound.wording import counted, listed

AnyMetric = str | Metric | Callable[..., Any]


def evaluate(
    metric: AnyMetric | Sequence[AnyMetric],
    *columns: Any,
    groups: Any = None,
    by: Any = None,
    tasks: Any = None,
    overall: str | None = None,
    overall_only: bool = False,
    delta: float = 0.05,
    two_sided: bool = False,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
    unit: str | None = None,
    classes: Sequence[Any] | None = None,
    **metric_options: Any,
) -> Certificates:
    """Bound the true value of a metric, from a model's results on rows that it has not seen.

    Parameters
    ----------
    metric
        A name such as "recall", an object from `errbound.metrics`, a function of `y_true` and
        `y_pred` as `metrics.make_metric` takes, or a list of metrics that read the same columns.
    *columns
        What the metric reads, each of shape (rows,): usually `y_true` and `y_pred`, or one column
        of losses or scores.
    groups
        Labels of shape (rows,) that tie together the rows of one patient, user or document. Each
        group counts once.
    by
        Each row's slice, such as its language. Each slice gets its own bounds.
    tasks
        In place of `by`, each row's task. The tasks' average is then bounded as well.
    overall
        Also bound the average over the slices: "equal" counts each alike, and "size" in
        proportion to its rows or groups.
    overall_only
        Bound only that average, which makes it tighter.
    delta
        The chance that any of the certificates is false.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows.
    bound
        The theorem for graded values and groups: "gaffke", which ignores order and seed; or
        "betting", "mixture" or "bentkus", whose proofs are older.
    seed
        Keys the shuffle of a theorem that has one. Keeping the best of several voids the claim.
    unit
        What the values are written in, such as "ms" or "$".
    classes
        Every class there is, if some may be absent from these rows.
    **metric_options
        For a metric given by name or as a function, its own options, such as `positive` or `cap`.

    Returns
    -------
    Certificates
        One for each slice, metric and class. They hold together, and `main` is the headline.

    Examples
    --------
    >>> from errbound import evaluate
    >>> y_true, y_pred = ["spam", "ham"] * 100, ["spam", "ham"] * 95 + ["ham", "ham"] * 5
    >>> print(evaluate("recall", y_true, y_pred, positive="spam"))
    True recall of class 'spam' is at least 89.7%, with 95% confidence.
    >>> language = ["en"] * 120 + ["fr"] * 80
    >>> print(evaluate("error", y_true, y_pred, by=language)["fr"])
    True error in slice 'fr' is at most 14.0%, with 95% confidence.
    """
    metrics = read_metrics(metric, metric_options)
    if by is not None and tasks is not None:
        raise InputError("by and tasks both slice the rows; give one")
    wants_overall = overall is not None or overall_only or tasks is not None
    asked = {
        "overall": wants_overall,
        "two_sided": two_sided,
        "bound": bound != "gaffke",
        "seed": seed != 0,
        "unit": unit is not None,
        "classes": classes is not None,
    }
    if tasks is not None and overall is None and not overall_only:
        del asked["overall"]  # tasks are averaged if they can be
    _require_accepted(metrics, [option for option, is_asked in asked.items() if is_asked])

    options = with_unit(BoundOptions.checked(delta, candidates, two_sided, bound, seed), unit)
    slices = {"by": by} if tasks is None else {"tasks": tasks}
    data = _read_data(metrics[0], columns, groups, slices, classes)
    if any(each.assumes_range for each in metrics):
        options, _ = with_range(options, None, binary=False)
        if metrics[0].columns[0].flag in ("loss", "score"):
            require_no_amount(getattr(columns[0], "name", None), data.columns[0])
    average = None
    if wants_overall:
        noun = "slice" if tasks is None else "task"
        shared = _share_units(metrics[0], data)
        averaging = read_averaging("equal" if overall is None else overall, shared, noun)
        average = OverallRequest(averaging, overall_only, optional="overall" not in asked)
    return certify_data(metrics, data, options, overall=average)


def read_metrics(asked: AnyMetric | Sequence[AnyMetric], options: dict[str, Any]) -> list[Metric]:
    """Return each distinct metric. An option goes to every one that takes it."""
    options = {name: value for name, value in options.items() if value is not None}
    unused = set(options)
    metrics: list[Metric] = []
    for one in asked if isinstance(asked, list | tuple) else [asked]:
        if isinstance(one, type) and issubclass(one, Metric) and one.names:
            one = one.names[0]
        if isinstance(one, Metric):
            metric = one
        elif isinstance(one, str):
            taken = set(options) & set(require_kind(one).__struct_fields__)
            metric = get_metric(one, **{name: options[name] for name in taken})
            unused -= taken
        elif callable(one):
            taken = set(options) & {"range", "cap", "higher_is_better", "name"}
            metric = make_metric(one, **{name: options[name] for name in taken})
            unused -= taken
        else:
            raise InputError(
                f"a {type(one).__name__} is no metric; give the metric first, and then its columns"
            )
        if metric not in metrics:
            metrics.append(metric)
    if not metrics:
        raise InputError("the list of metrics is empty; name at least one")
    if unused:
        raise _not_taken(min(unused), metrics)
    require_alike(metrics)
    return metrics


def _require_accepted(metrics: Sequence[Metric], options: Sequence[str]) -> None:
    for option in options:
        if not any(option in metric.accepts for metric in metrics):
            raise _not_taken(option, metrics)


def _not_taken(option: str, metrics: Sequence[Metric]) -> InputError:
    names = listed(metric.name for metric in metrics)
    takers = [
        kind.names[0]
        for kind in METRICS
        if option in kind.__struct_fields__ or option in kind.accepts
    ]
    cure = f"it needs the metric {' or '.join(takers)}" if 0 < len(takers) < 6 else "drop it"
    return InputError(f"{option}= does not go with the metric {names} as it was given; {cure}")


def _read_data(
    metric: Metric,
    given: Sequence[Any],
    groups: Any,
    slices: dict[str, Any],
    classes: Sequence[Any] | None,
) -> Data:
    names = [column.name for column in metric.columns]
    if len(given) != len(names):
        raise InputError(
            f"the metric {listed([metric.name])} reads {counted(len(names), 'column')} "
            f"({', '.join(names)}), and was given {len(given)}"
        )
    require_aligned(**dict(zip(names, given, strict=True)), groups=groups, **slices)
    columns, rows = [], None
    for column, values in zip(metric.columns, given, strict=True):
        columns.append(column.read(values, rows))
        rows = len(columns[-1])
    assert rows is not None
    [(slices_name, by)] = slices.items()
    groups = vectors.optional_names(groups, "groups", rows)
    return Data(tuple(columns), groups, vectors.optional_names(by, slices_name, rows), classes)


def _share_units(metric: Metric, data: Data) -> bool:
    """Tell whether a group or an item occurs in two slices."""
    if data.by is None:
        return False
    ties: list[Categories | None] = [data.groups]
    for column, values in zip(metric.columns, data.columns, strict=True):
        if column.flag == "item":
            ties.append(values)
    return any(straddles(tie, data.by) for tie in ties)
