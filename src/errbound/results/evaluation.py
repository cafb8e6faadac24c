"""`evaluate`: any metric on any columns, with groups, slices and an overall figure."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from errbound.alignment import require_aligned
from errbound.data import vectors
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.provenance import with_units
from errbound.guarantee.slices import straddles
from errbound.metrics import METRICS, Data, Metric, get_metric, make_metric, require_kind
from errbound.metrics.evaluation import (
    Certificates,
    OverallRequest,
    certify_data,
    read_averaging,
    read_max_weight,
    read_row_weights,
    read_shares,
    require_alike,
)
from errbound.metrics.measures import require_no_amount, with_range, with_unit
from errbound.results.reading import (
    Results,
    as_names,
    label_text,
    naming_keywords,
    require_column_names,
    require_no_options,
)
from errbound.results.sampling import PoolSample
from errbound.wording import counted, listed, quoted

if TYPE_CHECKING:
    from errbound.results.files.request import Request

_BY_INDEX = (
    "Grouped by the index {}, which repeats. If the rows are independent draws, pass .to_numpy()."
)
AnyMetric = str | Metric | Callable[..., Any]


def evaluate(
    metric: AnyMetric | Sequence[AnyMetric],
    *columns: Any,
    groups: Any = None,
    by: Any = None,
    tasks: Any = None,
    overall: str | Mapping[Any, float] | None = None,
    overall_only: bool = False,
    sample_weight: Any = None,
    max_weight: float | None = None,
    delta: float = 0.05,
    two_sided: bool = False,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
    unit: str | None = None,
    classes: Sequence[Any] | None = None,
    independent: bool = False,
    independent_tasks: bool = False,
    categorical: str | Sequence[str] = (),
    item: str | None = None,
    missing: str | None = None,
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
        of losses or scores. Or what `read_results` returns, and then the names of those columns;
        `groups`, `by` and `tasks` are then names too. A log's only score needs no name.
    groups
        Labels of shape (rows,) that tie together the rows of one patient, user or document. Each
        group counts once.
    by
        Each row's slice, such as its language. Each slice gets its own bounds.
    tasks
        In place of `by`, each row's task. The tasks' average is then bounded as well.
    overall
        Also bound the average over the slices: "equal" counts each alike, and "size" in
        proportion to its rows or groups. A mapping gives each slice's share of the population.
    overall_only
        Bound only that average, which makes it tighter.
    sample_weight
        Of shape (rows,), or with `read_results` a column's name. The claim is then for the
        weighted mean. Or what `sample` returned, for a claim about its pool.
    max_weight
        The most that a weight could be, known beforehand. `sample_weight` needs it.
    delta
        The chance that any of the certificates is false.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.
    bound
        The theorem for graded values and groups: "gaffke", which ignores order and seed; or
        "betting", "mixture" or "bentkus", whose proofs are older.
    seed
        Keys the shuffle of a theorem that has one. Keeping the best of several voids the claim.
    unit
        What the values are written in, such as "ms" or "$".
    classes
        Every class there is, if some may be absent from these rows.
    independent
        Declares that the rows are independent draws. Otherwise a pandas index, or a column of
        `read_results`, that names a source of rows and repeats is the group, and copied rows of a
        file count once.
    independent_tasks
        Declares that each task has items and groups of its own, even if their ids recur in others.
    categorical
        With `read_results`, columns that are plain categories, and never the group.
    item
        With `read_results`, the column that names the items, none of which may be listed twice.
    missing
        With `read_results`, "worst" counts a missing loss or score as the worst value.
    **metric_options
        For a metric given by name or as a function, its own options, such as `positive` or `cap`.
        For a TREC run, `relevance_level`.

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
    if by is not None and tasks is not None:
        raise InputError("by and tasks both slice the rows; give one")
    if columns and isinstance(columns[0], Results):
        from errbound.results.files.request import Request

        require_column_names(
            groups=groups, by=by, tasks=tasks, item=item, sample_weight=sample_weight
        )
        shares = None if overall is None or isinstance(overall, str) else read_shares(overall)
        checked = BoundOptions.checked(delta, candidates, two_sided, bound, seed)
        request = Request(
            group=groups,
            by=tasks if by is None else by,
            item=item,
            missing=missing,
            classes=tuple(map(label_text, () if classes is None else classes)),
            two_sided=bool(two_sided),
            candidates=checked.candidates,
            bound=bound,
            seed=checked.seed,
            unit=unit,
            overall=overall if isinstance(overall, str) else None,
            shares=shares,
            weight=sample_weight,
            max_weight=None if max_weight is None else read_max_weight(max_weight),
            overall_only=bool(overall_only),
            independent=bool(independent),
            independent_tasks=bool(independent_tasks),
            categorical=as_names(categorical),
        )
        return _evaluate_results(metric, metric_options, columns, request, delta, tasks is not None)

    require_no_options(categorical=categorical or None)
    require_no_options(item=item, missing=missing)
    metrics = read_metrics(metric, metric_options)
    wants_overall = overall is not None or overall_only or tasks is not None
    if independent_tasks and not wants_overall:
        raise InputError("independent_tasks= is for an average over tasks; give tasks=, or drop it")
    asked = {
        "overall": wants_overall,
        "two_sided": two_sided,
        "bound": bound != "gaffke",
        "seed": seed != 0,
        "unit": unit is not None,
        "classes": classes is not None,
        "sample_weight": sample_weight is not None,
    }
    if tasks is not None and overall is None and not overall_only:
        del asked["overall"]  # tasks are averaged if they can be
    _require_accepted(metrics, [option for option, is_asked in asked.items() if is_asked])

    options = with_unit(BoundOptions.checked(delta, candidates, two_sided, bound, seed), unit)
    slices = {"by": by} if tasks is None else {"tasks": tasks}
    data = _read_data(metrics[0], columns, groups, slices, classes)
    if isinstance(sample_weight, PoolSample):
        if groups is not None or max_weight is not None:
            raise InputError("a sample from a pool needs no groups= or max_weight=; drop them")
        vectors.require_rows("the sample", len(sample_weight.rows), len(data.columns[0]))
        data = dataclasses.replace(data, weights=sample_weight.row_weights())
        independent = True
    elif sample_weight is not None:
        require_aligned(y=columns[0], sample_weight=sample_weight)
        weights = vectors.as_numbers(sample_weight, "sample_weight", len(data.columns[0])) + 0.0
        data = dataclasses.replace(data, weights=read_row_weights(weights, max_weight))
    elif max_weight is not None:
        raise InputError("max_weight is the limit of sample_weight; give that, or drop it")
    group_column = None
    if groups is None and not independent:
        data, group_column = _grouped_by_index(metrics[0], data, columns[0])
    if any(each.assumes_range for each in metrics):
        options, _ = with_range(options, None, binary=False)
        if metrics[0].columns[0].flag in ("loss", "score"):
            require_no_amount(getattr(columns[0], "name", None), data.columns[0])
    average = None
    if wants_overall:
        noun = "slice" if tasks is None else "task"
        shared = not independent_tasks and _share_units(metrics[0], data)
        averaging = read_averaging("equal" if overall is None else overall, shared, noun)
        average = OverallRequest(averaging, overall_only, optional="overall" not in asked)
    notices = [] if group_column is None else [_BY_INDEX.format(quoted(group_column))]
    certificates = certify_data(metrics, data, options, overall=average, notices=notices)
    return certificates.map(lambda certificate: with_units(certificate, group_column))


def _grouped_by_index(metric: Metric, data: Data, column: Any) -> tuple[Data, str | None]:
    """Group by the index of a pandas column, if it names a source of rows and repeats."""
    name = getattr(getattr(column, "index", None), "name", None)
    if not isinstance(name, str) or any(each.flag == "item" for each in metric.columns):
        return data, None
    from errbound.data import frames, grouping

    index = frames.to_categories(column.index.to_numpy()).renumbered()
    if grouping.find_group({name: index}) is None:
        return data, None
    return dataclasses.replace(data, groups=index), name


@naming_keywords(group="groups", weight="sample_weight")
def _evaluate_results(
    metric: AnyMetric | Sequence[AnyMetric],
    metric_options: dict[str, Any],
    columns: Sequence[Any],
    request: "Request",
    delta: float,
    by_task: bool,
) -> Certificates:
    """Certify files as `errbound certify` does. The `request` lacks the metrics and the columns."""
    from errbound.results.files.certifying import certify_file
    from errbound.results.files.of_metrics import request_for

    results, *names = columns
    asked = list(metric) if isinstance(metric, list | tuple) else [metric]
    request = replace(
        request,
        where=results.where,
        filter=results.filter,
        reading=results.read_options.declared() or None,
    )
    unnamed: Sequence[Metric] = ()
    if results.qrels is not None:
        request = replace(request, relevance_level=metric_options.pop("relevance_level", None))
        if names or metric_options or not all(isinstance(each, str) for each in asked):
            raise InputError("a TREC run takes only the names of search metrics, such as 'ndcg@10'")
        request = replace(request, qrels=True, metric=() if asked == ["score"] else tuple(asked))
    else:
        metrics = read_metrics(metric, metric_options)
        if by_task and not (request.overall or request.shares) and "overall" in metrics[0].accepts:
            request = replace(request, overall="equal")
        spellings = [each for each in asked if isinstance(each, str)]
        request, unnamed = request_for(metrics, names, request, spellings)
    paths = results._unchanged_paths()
    findings = certify_file(paths, request, delta, qrels=results.qrels, metrics=unnamed)
    assert isinstance(findings.certificates, Certificates)
    return findings.certificates


def read_metrics(asked: AnyMetric | Sequence[AnyMetric], options: dict[str, Any]) -> list[Metric]:
    """Return each distinct metric. An option goes to every one that takes it."""
    options = {name: value for name, value in options.items() if value is not None}
    unused = set(options)
    metrics: list[Metric] = []
    for given in asked if isinstance(asked, list | tuple) else [asked]:
        if isinstance(given, type) and issubclass(given, Metric) and given.names:
            given = given.names[0]
        if isinstance(given, Metric):
            metric = given
        elif isinstance(given, str):
            taken = set(options) & set(require_kind(given).__struct_fields__)
            metric = get_metric(given, **{name: options[name] for name in taken})
            unused -= taken
        elif callable(given):
            taken = set(options) & {"range", "cap", "higher_is_better", "name"}
            metric = make_metric(given, **{name: options[name] for name in taken})
            unused -= taken
        else:
            raise InputError(
                f"a {type(given).__name__} is no metric; give the metric first, and then its "
                "columns"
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
        hint = "; for one column of results, use 'loss' or 'score'" if len(given) == 1 else ""
        raise InputError(
            f"the metric {listed([metric.name])} reads {counted(len(names), 'column')} "
            f"({', '.join(names)}), and was given {len(given)}{hint}"
        )
    require_aligned(**dict(zip(names, given, strict=True)), groups=groups, **slices)
    columns = []
    rows = None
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
