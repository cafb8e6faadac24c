"""`errbound compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from errbound.cli import output, reporting
from errbound.cli.options import (
    AS_FOUND,
    BettingSeed,
    Bound,
    Categorical,
    Filter,
    Independent,
    IndependentTasks,
    Input,
    Json,
    Range,
    Reading,
    RecordOut,
    Sealed,
    Several,
    Unit,
    Where,
    in_panels,
)
from errbound.wording import quoted

if TYPE_CHECKING:
    from errbound.results.standings import Comparison


@in_panels(
    {
        "What to compare": "losses scores value truth item model ignore",
        "Metrics, weights and judges": (
            "metric positive cap probabilities weight max_weight judge judge_range judge_weight"
        ),
        "Release gate": "baseline margin allow_undecided holdout require",
        "Values": "binary range unit missing",
        "Groups, slices and tasks": (
            "group independent categorical by tasks overall independent_tasks"
        ),
        "Logs and search runs": "where filter pass_at qrels relevance_level",
        "The certificates": "delta candidates bound seed",
        "Output": "out report json markdown all",
    }
)
def compare(
    *files: Input,
    losses: bool = False,
    scores: bool = False,
    baseline: str | None = None,
    margin: float = 0.0,
    allow_undecided: bool = False,
    by: str | None = None,
    tasks: str | None = None,
    overall: str | None = None,
    binary: bool = False,
    range: Range = None,
    unit: Unit = None,
    missing: Literal["worst", "common"] | None = None,
    item: str | None = None,
    model: str | None = None,
    value: str | None = None,
    truth: str | None = None,
    group: str | None = None,
    independent: Independent = False,
    independent_tasks: IndependentTasks = False,
    categorical: Categorical = None,
    pass_at: int | None = None,
    qrels: Path | None = None,
    metric: str | None = None,
    positive: str | None = None,
    cap: float | None = None,
    probabilities: str | None = None,
    weight: str | None = None,
    max_weight: float | None = None,
    judge: str | None = None,
    judge_range: Range = None,
    judge_weight: float | None = None,
    candidates: int = 1,
    relevance_level: int | None = None,
    ignore: Several = None,
    where: Where = None,
    filter: Filter = None,
    bound: Bound = "gaffke",
    seed: BettingSeed = 0,
    delta: float = 0.05,
    require: float | None = None,
    holdout: Sealed = None,
    all: bool = False,
    out: RecordOut = None,
    report: reporting.Option = None,
    json: Json = False,
    markdown: bool = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Compare models on the same items, and say which of them may be the best.

    Parameters
    ----------
    files
        A table of items by models, wide or long, or for each model one table, its evaluation
        logs or the folder of its run.
    losses
        Lower values are better.
    scores
        Higher values are better.
    baseline
        A model's name or its file. Exit with status 3 unless every other model is proven no more
        than --margin worse, and none is proven worse than that in any task.
    margin
        How much worse than the baseline is allowed, in the values' units: 0.02 for two points.
    allow_undecided
        Exit with status 3 only if a model is proven worse. Status 0 then proves nothing.
    by
        A column of slices. The models are compared in each, and a gate must pass in each.
    tasks
        A column of tasks. A gate judges their average, and fails if one is proven worse.
    overall
        How the overall figures weigh tasks, or slices of fixed sizes: equal, size, or a file with
        each one's share of the population. Tasks have equal.
    binary
        Declare that the values can only be 0 or 1, and refuse any other.
    missing
        Fill gaps against each claim, so that it holds whatever they hid, or keep only the items
        common to all models.
    item
        The column that names the items.
    model
        In a long table, the column that names the models.
    value
        In a long table, a log or a file for one model, the column of results.
    truth
        A column of true labels. The results are then what --metric reads, or else predicted
        labels, whose errors are compared.
    group
        A column that ties items together. Each group counts once. By default, one that names a
        source of rows and repeats, such as question_id.
    pass_at
        Compare pass@K. An item has K or more rows or epochs, each a sample that scores 0 or 1.
    qrels
        Relevance judgements. Each file is then a TREC run, and a topic is an item.
    metric
        With --truth: auc, brier, top-K-error, error, accuracy, mae, mse or mape. With --qrels, the
        search metric, as in `certify`; by default ndcg@10.
    positive
        For auc and brier, the class that a high score speaks for.
    cap
        For mae, mse and mape, the most that one row's error counts for.
    probabilities
        For top-K-error, what each class's column has before its label.
    weight
        A column of the items' weights. Weighted means are then compared.
    max_weight
        The most that a weight could be, known beforehand.
    judge
        A column of a judge's scores on every item. The results are then true labels on a random
        few items, the same for every model, and empty elsewhere.
    judge_range
        The judge's own scale, if that is not --range.
    judge_weight
        The judge's weight, from 0 to 1, fixed beforehand. By default at most a half.
    candidates
        How many models these were picked from, on these items, not counting the baseline. It covers
        only candidates that were fixed beforehand. For edits made after seeing a score, use
        --holdout.
    relevance_level
        With --qrels, the least grade that is relevant, as trec_eval's -l. By default 1.
    ignore
        A column that is not a model. May be repeated.
    delta
        The chance that a statement is false, for each on its own: the intervals, the differences
        with the ranks, who may be best, and the gate's verdict.
    require
        Exit with status 3 unless the leader's loss is proven at most this, or its score at least.
        The leader is the best model observed, which may be the baseline.
    all
        List every model and slice, and how delta was spent.
    markdown
        Print a summary in Markdown, for a pull request.
    """
    output.check_format(json, markdown)

    from errbound.io.folders import files_of
    from errbound.results.files.comparing import compare_files, range_of
    from errbound.results.files.request import ComparisonRequest

    shares_file = None if overall in (None, "equal", "size") else Path(str(overall))
    shares = None
    if shares_file is not None:
        from errbound.io.shares import read_share_table

        shares = read_share_table(shares_file, "equal, size")
    request = ComparisonRequest(
        losses=losses,
        scores=scores,
        baseline=baseline,
        margin=margin,
        by=by,
        tasks=tasks,
        overall=overall if shares is None else None,
        shares=shares,
        allow_undecided=allow_undecided,
        positive=positive,
        cap=cap,
        probabilities=probabilities,
        weight=weight,
        max_weight=max_weight,
        judge=judge,
        judge_range=judge_range,
        judge_weight=judge_weight,
        candidates=candidates,
        binary=binary,
        range=range,
        unit=unit,
        missing=missing,
        item=item,
        model=model,
        value=value,
        truth=truth,
        group=group,
        independent=independent,
        independent_tasks=independent_tasks,
        categorical=tuple(categorical or ()),
        pass_at=pass_at,
        qrels=qrels is not None,
        metric=metric,
        relevance_level=relevance_level,
        ignore=tuple(ignore or ()),
        where=tuple(where or ()),
        filter=filter,
        bound=bound,
        seed=seed,
        delta=delta,
        reading=read_options.declared() or None,
    )
    if files and require is not None:
        output.check_requirement(require, range_of(request))
    inputs = [*files_of(files)[0], qrels, shares_file]
    output.check_output(out, inputs)
    reporting.check(report, inputs, out)
    if holdout is not None:
        from errbound.cli.holdout import answer

        return answer(holdout, files, request, delta, require, out, report, json, markdown)
    result = compare_files(files, request, qrels=qrels)
    text = output.text_of(result.describe(all), markdown, require, full=all)
    output.deliver(result.to_dict() if json or out else {}, text, json, out)
    reporting.write(
        report, result, data=files[0] if len(files) == 1 else None, out=out, require=require
    )
    return max(_leader_gate(result, require), _baseline_gate(result))


def _leader_gate(result: "Comparison", require: float | None) -> int:
    if require is not None:
        judged = f"--require judges {quoted(result.standings[0].name)}, the best model observed"
        if result.has_gaps:
            judged += " if every gap counts as the worst"
        if result.gate is None:
            judged += "; to gate a new model against an old one, pass --baseline"
        output.say(f"{judged}.")
    return output.gate([result.certificate], require)


def _baseline_gate(result: "Comparison") -> int:
    return output.DONE if result else output.NOT_MET
