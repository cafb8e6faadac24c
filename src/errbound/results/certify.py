"""The `certify_*` functions. Each is a short way to ask `evaluate` for one kind of figure."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from errbound import metrics
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.files import PathLike
from errbound.metrics.classification import LabelMetric
from errbound.metrics.custom import function_name
from errbound.metrics.regression import NEEDS_CAP, CappedError
from errbound.metrics.values import losses_or_scores
from errbound.report.blocks import Report
from errbound.results.evaluation import evaluate
from errbound.wording import counted, one_line, quoted, suggestion


def certify(
    losses: Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Any = None,
    binary: bool = False,
    range: Span | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
    unit: str | None = None,
) -> Certificate:
    """Bound a model's true mean loss from above, or its true mean score from below.

    Parameters
    ----------
    losses, scores
        One or the other, of shape (rows,), on rows that the model has not seen.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie rows together. Each group counts once.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.
    bound
        The theorem for graded values and groups: "gaffke", which ignores order and seed; or
        "betting", "mixture" or "bentkus", whose proofs are older.
    seed
        With the values, keys the shuffle before betting. With that bound, keeping the best of
        several seeds, or of several orders of the rows, voids the claim.
    unit
        What the values are written in, such as "ms", "$" or "%". Without it, only outcomes of 0 or
        1 are written as percentages.

    Returns
    -------
    Certificate
        The bound is its `upper` for losses, and its `lower` for scores.

    Examples
    --------
    >>> from errbound import certify
    >>> print(certify([True] * 3 + [False] * 97))
    True error is at most 7.58%, with 95% confidence.
    """
    options: dict[str, Any] = {
        "two_sided": two_sided,
        "candidates": candidates,
        "bound": bound,
        "seed": seed,
    }
    metric, values = _mean_of(losses, scores, range, binary)
    return evaluate(metric, values, delta=delta, groups=groups, unit=unit, **options).main


def certify_slices(
    losses: Any = None,
    by: Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Any = None,
    binary: bool = False,
    range: Span | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
    unit: str | None = None,
) -> dict[str, Certificate]:
    """Bound a model's true mean loss or score in each slice, such as a language or a region.

    Parameters
    ----------
    losses, scores
        One or the other, of shape (rows,), on rows that the model has not seen.
    by
        Each row's slice, of shape (rows,).
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie together the rows of one patient, user or document. Each
        group counts once.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.
    bound
        The theorem for graded values and groups, as in `certify`.
    seed
        Keys the shuffle of a theorem that has one, as in `certify`.
    unit
        What the values are written in, such as "ms" or "$".

    Returns
    -------
    dict[str, Certificate]
        One for each value of `by`. They hold together.

    Examples
    --------
    >>> from errbound import certify_slices
    >>> certificates = certify_slices([True] * 4 + [False] * 196, by=["en", "fr"] * 100)
    >>> round(certificates["fr"].upper, 3)
    0.07
    """
    if by is None:
        raise InputError("certify_slices needs by=, with each row's slice")
    options: dict[str, Any] = {
        "two_sided": two_sided,
        "candidates": candidates,
        "bound": bound,
        "seed": seed,
    }
    metric, values = _mean_of(losses, scores, range, binary)
    results = evaluate(metric, values, delta=delta, groups=groups, by=by, unit=unit, **options)
    return {str(key.slice): results[key] for key in results.keys}


def _mean_of(
    losses: Any, scores: Any, span: Span | None, binary: bool
) -> tuple[metrics.Metric, Any]:
    higher_is_better, values = losses_or_scores(losses, scores)
    kind = metrics.Score if higher_is_better else metrics.Loss
    return kind(span, binary), values


class CertifiedRun(NamedTuple):
    """The result of `certify_run`: certificates that hold together.

    Attributes
    ----------
    overall
        For the weighted average.
    tasks
        For each task, by name.

    Examples
    --------
    >>> from errbound import certify_run
    >>> list(certify_run(scores=[True] * 90 + [False] * 10, tasks=["a", "b"] * 50).tasks)
    ['a', 'b']
    """

    overall: Certificate
    tasks: dict[str, Certificate]

    def __repr__(self) -> str:
        return one_line(self, f"{counted(len(self.tasks), 'task')}. {self.overall}")

    def describe(self) -> Report:
        from errbound.report.certificates import joint_report

        return joint_report([self.overall, *self.tasks.values()])


def certify_run(
    losses: Any = None,
    tasks: Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Any = None,
    weighting: str = "equal",
    overall_only: bool = False,
    independent_tasks: bool = False,
    binary: bool = False,
    range: Span | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    unit: str | None = None,
) -> CertifiedRun:
    """Bound each task's true mean, and a weighted average of them.

    Parameters
    ----------
    losses, scores
        One or the other, of shape (rows,).
    tasks
        Each row's task, of shape (rows,). Their sizes may have been fixed.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie rows together. Give an item that several tasks share one
        group.
    weighting
        "equal" counts each task alike, and "size" in proportion to its units.
    overall_only
        Spend all of delta on the average, and leave `tasks` empty.
    independent_tasks
        Declares that each task has items and groups of its own, even if their ids recur in others.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.
    unit
        What the values are written in, such as "ms" or "$".

    Returns
    -------
    CertifiedRun
        The `overall` certificate, and one for each of the `tasks`.

    Examples
    --------
    >>> from errbound import certify_run
    >>> print(certify_run(scores=[True] * 90 + [False] * 10, tasks=["a", "b"] * 50).overall)
    True score over 2 tasks of equal weight is at least 81.6%, with 95% confidence.
    """
    if tasks is None:
        raise InputError("certify_run needs tasks=, with each row's task")
    options: dict[str, Any] = {"two_sided": two_sided, "candidates": candidates, "unit": unit}
    overall: dict[str, Any] = {"overall": weighting, "overall_only": overall_only}
    overall["independent_tasks"] = independent_tasks
    metric, values = _mean_of(losses, scores, range, binary)
    results = evaluate(
        metric, values, delta=delta, groups=groups, tasks=tasks, **overall, **options
    )
    return CertifiedRun(results[0], {str(key.slice): results[key] for key in results.keys[1:]})


def certify_predictions(
    truth: Any,
    prediction: Any,
    delta: float = 0.05,
    groups: Any = None,
    *,
    metric: str | Sequence[str] | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    costs: Mapping[Any, Mapping[Any, float]] | None = None,
    by: Any = None,
    two_sided: bool = False,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
    unit: str | None = None,
) -> list[Certificate]:
    """Return certificates that hold together: one for each slice, metric and class, in order.

    Parameters
    ----------
    truth, prediction
        Labels of shape (rows,).
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie together the rows of one patient, user or document. Each
        group counts once.
    metric
        One or more of error (the default), accuracy, recall, precision, f1, fpr, macro-f1,
        balanced-error and cost.
    positive
        The one class that recall, precision, f1 and fpr are about. Otherwise, each class.
    classes
        Every class there is, if some may be absent from these rows.
    costs
        `costs[true label][predicted label]`, for the metric cost.
    by
        Each row's slice, of shape (rows,).
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.
    bound
        The theorem for graded values and groups, as in `certify`.
    seed
        Keys the shuffle of a theorem that has one, as in `certify`.
    unit
        What the costs are written in.

    Returns
    -------
    list[Certificate]
        One for each slice, metric and class. They hold together.

    Examples
    --------
    >>> from errbound import certify_predictions
    >>> labels = ["a", "b"] * 50
    >>> print(*certify_predictions(labels, labels, metric="recall", positive="a"))
    True recall of class 'a' is at least 94.1%, with 95% confidence.
    """
    if not metric:
        metric = "error" if costs is None else "cost"
    names = [metric] if isinstance(metric, str) else [str(name) for name in metric]
    for name in names:
        if not issubclass(metrics.require_kind(name), LabelMetric):
            raise InputError(
                f"{quoted(name)} is no metric of predicted labels, and is certified on its own; "
                "call evaluate, or for AUC certify_auc"
            )
    options: dict[str, Any] = {
        "two_sided": two_sided,
        "candidates": candidates,
        "bound": bound,
        "seed": seed,
    }
    options |= {"positive": positive, "classes": classes, "costs": costs, "unit": unit}
    return list(evaluate(names, truth, prediction, delta=delta, groups=groups, by=by, **options))


def certify_auc(
    truth: Any,
    scores: Any,
    delta: float = 0.05,
    groups: Any = None,
    *,
    positive: Any = None,
    two_sided: bool = False,
    candidates: int = 1,
) -> Certificate:
    """Bound the area under the ROC curve of one class against all others.

    Parameters
    ----------
    truth
        Labels of shape (rows,). The rows may have been sampled by label, if there are two.
    scores
        Of shape (rows,), with no range. A higher one speaks for `positive`.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie rows together. The area is then between random rows of two
        different groups.
    positive
        It may be left out if the labels are 0 and 1, -1 and 1, or true and false.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.

    Returns
    -------
    Certificate
        A lower bound on the true area, or with `two_sided` an interval.

    Examples
    --------
    >>> from errbound import certify_auc
    >>> print(certify_auc([0] * 100 + [1] * 100, range(200)))
    True AUC of class '1' is at least 0.9704, with 95% confidence.
    """
    options: dict[str, Any] = {"two_sided": two_sided, "candidates": candidates}
    return evaluate(
        metrics.AUC(positive), truth, scores, groups=groups, delta=delta, **options
    ).main


def certify_quantile(
    losses: Any = None,
    quantile: float = 0.95,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Any = None,
    two_sided: bool = False,
    candidates: int = 1,
    unit: str | None = None,
) -> Certificate:
    """Bound a true quantile of losses from above, or of scores from below. It needs no range.

    Parameters
    ----------
    losses, scores
        One or the other, of shape (rows,).
    quantile
        The share of rows at or below the value: 0.95 for the slowest twentieth of latencies, and
        0.05 for the worst twentieth of scores.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie together the rows of one patient, user or document. Each
        group counts once.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.
    unit
        What the values are written in, such as "ms" or "$".

    Returns
    -------
    Certificate
        The bound, in the values' own unit.

    Examples
    --------
    >>> from errbound import certify_quantile
    >>> print(certify_quantile(range(1, 1001), 0.95, unit="ms"))
    True 95th-percentile loss is at most 962 ms, with 95% confidence.
    """
    options: dict[str, Any] = {"two_sided": two_sided, "candidates": candidates, "unit": unit}
    higher_is_better, values = losses_or_scores(losses, scores)
    metric = metrics.Quantile(quantile, higher_is_better)
    return evaluate(metric, values, delta=delta, groups=groups, **options).main


def certify_regression(
    truth: Any,
    prediction: Any,
    delta: float = 0.05,
    groups: Any = None,
    *,
    metric: str | Callable[..., Any] | None = None,
    cap: float | None = None,
    coverage: float | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    unit: str | None = None,
) -> Certificate:
    """Bound a capped mean error, or find how far around the predictions the true values lie.

    Parameters
    ----------
    truth, prediction
        Numbers of shape (rows,).
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie rows together. Each group counts once.
    metric
        "mae" (the default), "mse", "rmse" or "mape"; or a scikit-learn metric that is a mean over
        rows, such as `mean_pinball_loss`.
    cap
        The most that one row counts for, in the metric's own unit, fixed beforehand.
    coverage
        In place of those, the share of true values that an interval must hold. It reaches
        `certificate.inputs["reach"]` on either side of each prediction.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.
    unit
        What the values are written in, such as "ms" or "$".

    Returns
    -------
    Certificate
        A bound on the capped error, or on the coverage.

    Examples
    --------
    >>> from errbound import certify_regression
    >>> print(certify_regression(range(100), [50] * 100, coverage=0.8))
    True coverage of each prediction plus or minus 43 is at least 80.0%, with 95% confidence.
    """
    chosen: metrics.Metric
    if coverage is None:
        chosen = _capped_error(metric or "mae", cap)
    elif cap is None and metric is None and not two_sided and unit is None:
        chosen = metrics.Coverage(coverage)
    else:
        raise InputError("a coverage takes no metric, cap, unit or second side; drop it")
    options: dict[str, Any] = {"two_sided": two_sided, "candidates": candidates, "unit": unit}
    return evaluate(chosen, truth, prediction, delta=delta, groups=groups, **options).main


def _capped_error(metric: str | Callable[..., Any], cap: float | None) -> metrics.Metric:
    """Return the regression error with a name. One of scikit-learn's is known by its name too."""
    name = function_name(metric) if callable(metric) else str(metric)
    kind = metrics.find_kind(name)
    is_users = callable(metric) and not str(getattr(metric, "__module__", "")).startswith(
        "sklearn."
    )
    if kind is not None and issubclass(kind, CappedError) and not is_users:
        return kind(cap)
    if not callable(metric):
        known = [kind.names[0] for kind in metrics.METRICS if issubclass(kind, CappedError)]
        raise InputError(
            f"{quoted(name)} is no mean of each row's error; {suggestion(name, known)}"
        )
    if cap is None:
        raise InputError(NEEDS_CAP)
    return metrics.make_metric(metric, cap=cap)


def certify_pass_at(
    passed: Any,
    items: Any,
    k: int,
    delta: float = 0.05,
    groups: Any = None,
    *,
    two_sided: bool = False,
    candidates: int = 1,
) -> Certificate:
    """Bound the chance that at least one of `k` samples of a new item is right.

    Parameters
    ----------
    passed
        1 or 0 for each sample, of shape (rows,).
    items
        The item that each sample is for. Each needs at least `k` samples.
    k
        How many tries an item gets.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie items together. An item belongs to one group.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.

    Returns
    -------
    Certificate
        A lower bound on the true pass@k, or with `two_sided` an interval.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound import certify_pass_at
    >>> print(certify_pass_at([1, 0, 0, 0] * 100, np.arange(400) // 4, k=2))
    True pass@2 is at least 48.5%, with 95% confidence.
    """
    options: dict[str, Any] = {"two_sided": two_sided, "candidates": candidates}
    return evaluate(metrics.PassAt(k), passed, items, delta=delta, groups=groups, **options).main


def certify_judged(
    scores: Any = None,
    judge: Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    losses: Any = None,
    range: Span | None = None,
    judge_range: Span | None = None,
    weight: float | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    seed: int = 0,
    unit: str | None = None,
) -> Certificate:
    """Bound the true mean of scores that are known on a random few rows, with a judge's help.

    It holds however biased the judge is. `estimates` has the judge's own mean and its bias, and
    a notice says if the judge did not help.

    Parameters
    ----------
    scores, losses
        One or the other: true values of shape (rows,), with NaN or None elsewhere.
    judge
        The judge's value for every row, in the same direction.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie rows together. A group is labelled wholly or not at all.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    judge_range
        The judge's own scale, if that is not `range`.
    weight
        The judge's weight, from 0 to 1, fixed beforehand. By default it is at most a half.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.
    seed
        Keys the dealing of rows. Keeping the best of several seeds or orders voids the claim.
    unit
        What the values are written in, such as "ms" or "$".

    Returns
    -------
    Certificate
        A bound on the mean that full labelling would give.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound import certify_judged
    >>> judge = np.tile([0.0, 1.0], 1000)
    >>> judged = certify_judged(np.where(np.arange(2000) < 100, judge, np.nan), judge)
    >>> judged.n, judged.estimates["judge's bias"], round(judged.lower, 2)
    (100, 0.0, 0.44)
    """
    if judge is None:
        raise InputError("certify_judged needs judge=, with the judge's value for every row")
    options: dict[str, Any] = {
        "two_sided": two_sided,
        "candidates": candidates,
        "seed": seed,
        "unit": unit,
    }
    higher_is_better, labels = losses_or_scores(losses, scores)
    metric = metrics.Judged(higher_is_better, range, judge_range, weight)
    return evaluate(metric, labels, judge, delta=delta, groups=groups, **options).main


def certify_topics(
    run: PathLike,
    qrels: PathLike,
    delta: float = 0.05,
    *,
    metric: str | Sequence[str] = "ndcg@10",
    relevance_level: int = 1,
    two_sided: bool = False,
    candidates: int = 1,
) -> list[Certificate]:
    r"""Bound a TREC run's true mean over topics, for each metric. It needs the extra `trec`.

    Parameters
    ----------
    run
        The run file, with the documents that the system ranked for each topic.
    qrels
        The file of relevance judgements, in TREC's layout or BEIR's.
    delta
        The chance of a false certificate.
    metric
        One or more of ndcg, map and mrr, each with or without @K, and p@K, recall@K, success@K,
        rprec and bpref.
    relevance_level
        The least grade that is relevant, as trec_eval's -l. NDCG takes the grades as they are.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.

    Returns
    -------
    list[Certificate]
        One for each metric. They hold together.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from errbound import certify_topics
    >>> with TemporaryDirectory() as folder:
    ...     run, qrels = Path(folder, "run.txt"), Path(folder, "qrels.txt")
    ...     _ = run.write_text("\n".join(f"{t} Q0 doc 1 9.5 mine" for t in range(50)))
    ...     _ = qrels.write_text("\n".join(f"{t} 0 doc 1" for t in range(50)))
    ...     print(*certify_topics(run, qrels, metric="mrr"))
    True MRR is at least 0.9418, with 95% confidence.
    """
    from errbound.io.trec import score_topics
    from errbound.results.files.of_metrics import certify_scored_topics

    options = BoundOptions.checked(delta, candidates, two_sided)
    names = [metric] if isinstance(metric, str) else metric
    topics = score_topics(Path(run), Path(qrels), names, relevance_level=relevance_level)
    return list(certify_scored_topics(topics, options))
