"""`errbound certify`."""

from pathlib import Path
from typing import Any

from errbound.cli import output, reporting
from errbound.cli.options import (
    AS_FOUND,
    BettingSeed,
    Bound,
    Categorical,
    Delta,
    Filter,
    Group,
    Independent,
    IndependentTasks,
    Input,
    Item,
    Json,
    Range,
    Reading,
    RecordOut,
    RequireGap,
    Sealed,
    Several,
    Unit,
    Where,
    in_panels,
)
from errbound.errors import InputError

_NOT_FOR_THE_FILE = {"file", "errors", "rows", "two_sided", "candidates", "bound", "seed", "delta"}
_NOT_FOR_THE_FILE |= {"more", "require", "out", "report", "json", "markdown", "read_options"}
_NOT_FOR_THE_FILE |= {"holdout", "require_gap"}


@in_panels(
    {
        "What to certify": "loss score truth prediction metric errors rows",
        "Labels": "positive classes costs",
        "Values": "binary range unit missing quantile cap",
        "Groups, slices and tasks": (
            "group independent categorical item by overall overall_only independent_tasks"
        ),
        "Weights": "weight max_weight",
        "Logs, judges and search runs": (
            "where filter pass_at judge judge_range judge_weight qrels relevance_level"
        ),
        "Finding a threshold or intervals": (
            "target_recall target_fpr target_precision target_error "
            "coverage confidence probabilities"
        ),
        "The certificate": "delta require require_gap holdout two_sided candidates bound seed",
        "Output": "out report json markdown",
    }
)
def certify(
    file: Input | None = None,
    /,
    *more: Path,
    errors: int | None = None,
    rows: int | None = None,
    truth: str | None = None,
    prediction: str | None = None,
    loss: str | None = None,
    score: str | None = None,
    binary: bool = False,
    range: Range = None,
    unit: Unit = None,
    group: Group = None,
    independent: Independent = False,
    independent_tasks: IndependentTasks = False,
    categorical: Categorical = None,
    by: str | None = None,
    item: Item = None,
    where: Where = None,
    filter: Filter = None,
    missing: str | None = None,
    metric: Several = None,
    positive: str | None = None,
    classes: Several = None,
    costs: Path | None = None,
    overall: str | None = None,
    overall_only: bool = False,
    weight: str | None = None,
    max_weight: float | None = None,
    pass_at: int | None = None,
    quantile: float | None = None,
    judge: str | None = None,
    judge_range: tuple[float, float] | None = None,
    judge_weight: float | None = None,
    qrels: Path | None = None,
    relevance_level: int | None = None,
    cap: float | None = None,
    coverage: float | None = None,
    target_recall: float | None = None,
    target_fpr: float | None = None,
    target_precision: float | None = None,
    target_error: float | None = None,
    confidence: str | None = None,
    probabilities: str | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    bound: Bound = "gaffke",
    seed: BettingSeed = 0,
    delta: Delta = 0.05,
    require: float | None = None,
    require_gap: RequireGap = None,
    holdout: Sealed = None,
    out: RecordOut = None,
    report: reporting.Option = None,
    json: Json = False,
    markdown: bool = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Certify any model from its results on rows that it has not seen.

    Parameters
    ----------
    file
        A table of results, or a log of lm-evaluation-harness, Inspect or promptfoo; - is stdin.
        A folder is a whole run, with a file for each task.
    more
        The run's other files or folders.
    errors
        In place of a file: how many rows were wrong.
    rows
        In place of a file: how many rows there were.
    truth
        The column of true labels or numbers.
    prediction
        The column of predicted labels or numbers.
    loss
        A column in which lower is better.
    score
        A column in which higher is better.
    binary
        Declare that the loss or score can only be 0 or 1, for the exact binomial bound.
    by
        A column of slices. Each gets a bound, and they hold together.
    missing
        "worst" counts a missing loss or score as the worst value.
    metric
        error, accuracy, recall, precision, f1, macro-f1, fpr, balanced-error, cost, selection-rate
        or fairness. May be repeated. With --score: auc or brier. With --probabilities: top-k-error,
        as in top-5-error. With --cap: mae, mse, rmse or mape. With --qrels: ndcg@10, map, mrr, p@5,
        recall@100 and the like.
    positive
        The one class to report on. Without it, every class is reported.
    classes
        Every class there is, one for each use of the option, if the file may lack some.
    costs
        A table of costs, with a row for each true label and a column for each predicted one.
    overall
        How the overall figure weighs the tasks or slices: equal, size, none, or a file with each
        one's name and its share of the population. A run has equal.
    overall_only
        Bound no task or slice, which makes the overall bound tighter.
    weight
        A column of weights. The claim is then for the weighted mean.
    max_weight
        The most that a weight could be, known beforehand.
    pass_at
        Certify pass@K, from a row for each sample of each item.
    quantile
        Bound this quantile, such as 0.95, in place of the mean. It needs no range.
    judge
        A column of a judge's scores for all rows. --score then has true labels on a random few.
    judge_range
        The judge's own scale, if it is not that of the labels.
    judge_weight
        The judge's weight from 0 to 1, fixed beforehand. By default it is at most a half.
    qrels
        The judgements for a TREC run, which the file then is. A topic is one unit.
    relevance_level
        With --qrels, the least grade that is relevant, as trec_eval's -l. By default 1.
    cap
        For predicted numbers: the most that one row's error counts for, fixed beforehand.
    coverage
        For predicted numbers: find an interval around them that holds this share of true values.
        For --probabilities: find sets of classes that do.
    target_recall
        Find the highest threshold on --score that provably has this recall.
    target_fpr
        Find the lowest threshold on --score that provably keeps to this false-positive rate.
    target_precision
        Find a low threshold on --score that provably has this precision.
    target_error
        Answer as many rows as possible, with the error among them provably at most this.
    confidence
        For --target-error, the column of the model's confidence in its --prediction.
    probabilities
        What each class's column of scores has before its label: p for p0, p1 and so on.
    two_sided
        Bound both sides, with half of --delta each.
    candidates
        How many models this one was picked from, on these rows. It covers only candidates that
        were all fixed beforehand. For edits made after seeing a score, use --holdout.
    require
        Exit with status 3 unless every loss is proven at most this, or every score at least.
    markdown
        Print a summary in Markdown, for a pull request.
    """
    options = {name: value for name, value in locals().items() if name not in _NOT_FOR_THE_FILE}
    options["reading"] = read_options.declared() or None
    given: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in options.items()
        if not (value is None or value is False or value == [])
    }
    from errbound.io.folders import files_of
    from errbound.report.certificates import joint_report, record_of
    from errbound.results.files.request import Findings, Request

    output.check_format(json, markdown)
    paths = [file, *more] if file else []
    shares = None if overall in (None, "equal", "size", "none") else Path(str(overall))
    inputs = [*files_of(paths)[0], costs, qrels, shares]
    if require_gap is not None:
        from errbound.metrics.fairness import read_gap

        read_gap(require_gap)
        given["metric"] = (*given.get("metric", ()), "fairness")
    output.check_output(out, inputs)
    reporting.check(report, inputs, out)
    if holdout is not None and (errors is not None or rows is not None):
        raise InputError("--holdout matches results to its items; give their file, not counts")
    if file is None and errors is not None and rows is not None:
        from errbound.results.counts import certify_counts

        for name in [*read_options.declared(), *given]:
            if name not in ("binary", "independent"):
                option = "--" + name.replace("_", "-")
                raise InputError(f"{option} needs a file; give one in place of --errors and --rows")
        counted = certify_counts(errors, rows, delta, two_sided=two_sided, candidates=candidates)
        findings = Findings([counted])
    elif file is not None and errors is None and rows is None:
        from errbound.io.costs import read_costs
        from errbound.results.files.certifying import certify_file

        if costs is not None:
            given["costs"] = read_costs(costs, read_options)
        if shares is not None:
            from errbound.io.shares import read_share_table

            given["shares"] = read_share_table(shares)
            del given["overall"]
        if qrels is not None:
            given["qrels"] = True
        request = Request(
            two_sided=two_sided, candidates=candidates, bound=bound, seed=seed, **given
        )
        if holdout is not None:
            from errbound.cli.holdout import answer

            return answer(holdout, paths, request, delta, require, out, report, json, markdown)
        findings = certify_file(paths, request, delta, either_way=True, qrels=qrels)
    else:
        raise InputError("give either a file of results, or both --errors and --rows")

    certificates = findings.certificates
    decision = findings.decision
    output.check_gate(certificates, require)
    text = output.text_of(
        decision.describe() if decision else joint_report(certificates), markdown, require
    )
    output.deliver({**record_of(certificates), **findings.record}, text, json, out)
    data = None if more else file
    reporting.write(
        report, decision or certificates, data=data, out=out, require=require, **findings.labels
    )
    return max(output.gate(certificates, require), output.gate_gaps(certificates, require_gap))
