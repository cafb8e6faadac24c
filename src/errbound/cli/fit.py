"""`errbound fit`."""

from typing import Literal

from errbound.cli import output, reporting
from errbound.cli.goal_options import NO_GOAL, GoalOptions
from errbound.cli.options import (
    AS_FOUND,
    Delta,
    Group,
    Independent,
    Input,
    Json,
    ModelGate,
    ModelOut,
    Reading,
    RequireGap,
    Several,
    in_panels,
)
from errbound.errors import InputError
from errbound.wording import quoted


@in_panels(
    {
        "What to predict": "target task predict cap",
        "The columns": "ignore categorical numeric text increasing decreasing",
        "Groups, time and segments": "group independent time by",
        "Weights": "weight max_weight",
        "The certificate": "delta require require_gap folds all_rows seed",
        "The search": "family exclude criterion time_limit jobs scheduler",
        "Output": "out report json ladder",
    }
)
def fit(
    data: Input,
    /,
    *,
    target: str | None = None,
    task: Literal["classification", "regression"] | None = None,
    predict: Literal["mean", "median"] | None = None,
    out: ModelOut = None,
    report: reporting.Option = None,
    group: Group = None,
    independent: Independent = False,
    time: str | None = None,
    by: Several = None,
    ignore: Several = None,
    categorical: Several = None,
    numeric: Several = None,
    text: Several = None,
    increasing: Several = None,
    decreasing: Several = None,
    weight: str | None = None,
    max_weight: float | None = None,
    family: Several = None,
    exclude: Several = None,
    criterion: str = "auto",
    all_rows: bool = False,
    folds: int | None = None,
    cap: float | None = None,
    delta: Delta = 0.05,
    require: ModelGate = None,
    require_gap: RequireGap = None,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
    time_limit: float | None = None,
    ladder: bool = False,
    json: Json = False,
    aim: GoalOptions = NO_GOAL,
    read_options: Reading = AS_FOUND,
) -> int:
    """Choose a model for a table, and certify its true error, another goal, or its intervals.

    Parameters
    ----------
    data
        A table as delimited text, Parquet, JSON lines, xlsx, ARFF or LIBSVM; - is stdin.
    target
        The column of class labels, or of numbers to predict. Only ARFF and LIBSVM have a default.
    task
        Whether the target is classes or numbers. By default, amounts and counts are numbers.
    predict
        For numbers: the mean, whose predictions add up to the total, or the median, which has the
        least absolute error. By default the mean, or with --cap the median.
    time
        A column of dates, months, quarters, weeks or numbers. Train on the earlier rows, and
        certify on the latest quarter.
    by
        Also bound the certified quantity for each value of this column, and with two classes each
        value's selection rate, recall and false-positive rate. May be repeated.
    ignore
        A column not to learn from, even if --time or --by names it. May be repeated.
    categorical
        A column to read as categories even if it holds numbers, and never as the group. May be
        repeated.
    numeric
        A column to read as numbers even if they look like codes or dates. May be repeated.
    text
        A column to read as free text even if it is short or repeats. May be repeated.
    increasing
        A column of numbers whose rise never lowers the prediction, or the probability of the
        class --positive. May be repeated.
    decreasing
        Likewise, one whose rise never raises it. May be repeated.
    weight
        A column of weights, such as exposures, that steer the training. It is no feature.
    max_weight
        The most that a weight could be, known beforehand. The claim is then weighted too.
    family
        Try only this family: kernel, forest, boosting, bayes, discriminant, network or additive;
        or the classical polynomial, rbf, linear, stumps or tree. For numbers: kernel, forest,
        boosting, ridge or additive. May be repeated. For a readable model, printed whole with any
        goal's rule, use linear, stumps or tree.
    exclude
        A family not to try. May be repeated.
    criterion
        How to choose. auto mixes the candidates that best predict unseen rows. vc, occam, margin,
        mdl, evidence and prequential each pick one candidate of a classical family.
    all_rows
        Hold out no rows. A small model is chosen by its bound, which is looser. With mdl it is
        chosen by the bits for it and the labels, and certified by its own bits. A readable model
        needs only --family.
    folds
        How many parts to cut the rows into, each held out from one model to certify it. More
        folds train on more rows, for a looser bound and a longer fit. 1 holds out a quarter.
        By default there are 3, or 1 from 10,000 rows or groups on.
    cap
        For numbers, certify the mean absolute error, with each row's counted as at most this.
    seed
        Seeds the folds and the learners. Keeping the best of several voids the certificate.
    jobs
        How many cores to use; -1 is all. The model does not depend on it.
    scheduler
        The address of a Dask scheduler whose workers are to fit the candidates.
    time_limit
        Trim the search to about this many seconds. The certificate stays valid.
    ladder
        Also list every candidate that the kept model was chosen from.
    """
    from errbound.bounds import checks

    checks.delta(delta)
    if aim.costs is None and cap is None:
        output.check_requirement(require)
    inputs = [data, aim.costs] if aim.costs else [data]
    output.check_output(out, inputs)
    reporting.check(report, inputs, out)
    goal = aim.goal(read_options, positive_is_used=bool(increasing or decreasing or by))
    if require_gap is not None:
        from errbound.metrics.fairness import read_gap

        read_gap(require_gap)
        if not by:
            raise InputError("--require-gap compares segments; name their column with --by")

    from errbound.data.table import Categories
    from errbound.models import save
    from errbound.report.text import as_text
    from errbound.tabular.files.fit import (
        TargetOptions,
        estimator_for,
        fit_to_file,
        record_of_fit,
        require_selected_class,
    )
    from errbound.tabular.files.training import Roles, read_to_fit
    from errbound.tabular.reporting.shared import describe_ladder, describe_table
    from errbound.workers import on_cluster

    options = TargetOptions(task, cap, goal, criterion, all_rows, aim.positive, predict)
    roles = Roles(
        target=target,
        group=group,
        ignore=ignore or (),
        categorical=categorical or (),
        numeric=numeric or (),
        text=text or (),
        time=time,
        by=by or (),
        weight=weight,
        independent=independent,
        increasing=increasing or (),
        decreasing=decreasing or (),
    )
    rows = read_to_fit(data, roles, read_options, options.is_numeric())
    output.tell_guesses(data, rows.guesses)
    if options.is_numeric() is None and not isinstance(rows.labels, Categories):
        output.say(
            f"The target {quoted(rows.source.target)} is an amount or a count, so this is "
            "regression. For classes, pass --task classification."
        )

    model = estimator_for(
        rows,
        options,
        delta=delta,
        random_state=seed,
        family=family,
        exclude=exclude,
        time_limit=time_limit,
        folds=folds,
        max_weight=max_weight,
    )
    if require_gap is not None:
        require_selected_class(rows, options)
    with on_cluster(scheduler, jobs) as workers, output.progress_bar("Fitting") as progress:
        rows = fit_to_file(model.set_params(n_jobs=workers), rows, options, progress)
    model.set_params(n_jobs=jobs)
    output.say(describe_table(rows.table, model.state_.schema, model.state_.ignored))

    output.check_requirement(require, model.certificate_.range)
    met = output.meets(model.certificate_, require)
    if require_gap is not None and not model.fairness_:
        output.say("Not met: the model never predicts the positive class, so no gap is bounded.")
        met = False
    for bounds in model.fairness_.values():
        if output.gate_gaps(bounds, require_gap) != output.DONE:
            met = False
    stored_in = out if met else None
    if stored_in is not None:
        save(model, stored_in)
    if json:
        record = record_of_fit(model, rows.labels)
        output.print_json(record | {"model": None if stored_in is None else str(stored_in)})
    else:
        print(as_text(model.describe()), flush=True)
        if ladder or (criterion != "auto" and not all_rows):
            print(f"\n{describe_ladder(model.fitted_)}", flush=True)
    reporting.write(
        report,
        model,
        require=require,
        X=rows.table,
        y=rows.labels,
        groups=rows.groups,
        data=data,
        out=stored_in,
    )
    return output.stored_or_not(out, met)
