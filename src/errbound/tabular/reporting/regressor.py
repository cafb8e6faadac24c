"""The report of a fitted regressor: its errors and intervals, and why this model."""

from functools import partial
from typing import Any

from errbound.guarantee.evidence.goal_fold import UNCAPPED
from errbound.report.blocks import Beside, Picture, Report, Section
from errbound.report.certificates import at_a_glance
from errbound.report.text import significant
from errbound.report.views import IntervalView
from errbound.tabular.fitted import FittedRegressor
from errbound.tabular.reporting import shared
from errbound.tabular.reporting.diagnostics import estimated_sections
from errbound.tabular.segments import listed_bounds
from errbound.tabular.verifying.certifying_rows import interval_view
from errbound.wording import held_out, percent, quoted

_NO_MEMBER = "one constant"
_AVERAGE = "Coverage is an average over rows, and no promise for each one."
_TO_CAP = "Declare the most that one row's error counts for, with --cap X (in Python, cap=)."


def regressor_report(model: FittedRegressor, X: Any, y: Any, groups: Any) -> Report:
    """The data that certified the model, if given, add the estimates that take rows."""
    certificate = model.certificate
    sections = shared.periods_and_segments(model)
    if any(part is not None for part in (X, y, groups)):
        sections += _interval_sections(model, interval_view(model, X, y, groups))
        sections += estimated_sections(model, X, y, groups)
    sections.append(Section("Why this model", shared.why_mixture(model, _NO_MEMBER), "appendix"))
    sections += _folds(model)
    return Report(
        "Certified regressor",
        str(certificate),
        [certificate],
        certificate.notices,
        [at_a_glance(certificate, _facts(model)), *_explanations(model)],
        sections,
        segments=listed_bounds(model.segments),
        needs_model=True,
    )


def _facts(model: FittedRegressor) -> list[tuple[str, str]]:
    certificate = model.certificate
    evidence = model.evidence
    figures = model.figures
    guessing = model.state.observed.guessing

    def against_guessing(value: float, guess: str, its_value: float) -> str:
        return f"{significant(value)} (always guessing the {guess}: {significant(its_value)})"

    rows = []
    status = "on the held-out rows"
    if "capped_mae" in figures:
        capped = against_guessing(figures["capped_mae"], "median", certificate.guessing or 0)
        rows.append(("Estimated capped MAE", capped))
        status = "not certified"
    where = held_out(len(evidence.sizes))
    on_logarithm = model.rule.transform.logarithm and model.rule.point is None
    remark = ", on the target's logarithm" if on_logarithm else ""
    return [
        *rows,
        ("Observed coverage", f"{percent(figures['coverage'])} ({status})"),
        ("Mean interval width", significant(figures["width"])),
        ("Estimated MAE", against_guessing(figures["mae"], "median", guessing["mae"])),
        ("Estimated RMSE", against_guessing(figures["rmse"], "mean", guessing["rmse"])),
        ("Estimated R²", f"{figures['r2']:.3f} (always guessing the mean: 0; all {where})"),
        *_total(model),
        ("Certified on", f"{certificate.n:,} held-out {evidence.unit}s of {evidence.units:,}"),
        ("Theorem", certificate.theorem),
        *shared.choice_facts(model, _NO_MEMBER, remark),
    ]


def _total(model: FittedRegressor) -> list[tuple[str, str]]:
    """Set the held-out rows' predictions beside their true values, if the file has their means."""
    figures = model.figures
    if "true_mean" not in figures:
        return []
    predicted, true = significant(figures["predicted_mean"]), significant(figures["true_mean"])
    words = f"predicted {model.rule.prediction}s average {predicted}, true values {true}"
    if "total_ratio" not in figures:
        return [("Estimated total", words)]
    return [("Estimated total", f"{figures['total_ratio']:.3f} of the true total ({words})")]


def _explanations(model: FittedRegressor) -> list[str]:
    lines = _of_the_claim(model)
    if "outside" in model.figures:
        lines.append(
            f"For {percent(model.figures['outside'])} of the held-out rows the mean lies outside "
            "the interval, since rare, extreme values make up much of it. A higher --coverage "
            "reaches further, and --predict median gives a typical value."
        )
    return lines


def _of_the_claim(model: FittedRegressor) -> list[str]:
    if model.cap is not None:
        return [f"{UNCAPPED} The claim says nothing of how far errors pass the cap."]
    target = model.state.schema.target
    share = percent(model.certificate.lower, "down")
    values = f"true values of {quoted(target)}" if target else "true values"
    if model.period:
        values += " in the last period's population"
    return [
        f"At least {share} of {values} lie within the predicted intervals. {_AVERAGE}",
        f"The errors are estimates. {UNCAPPED} {_TO_CAP}",
    ]


def _interval_sections(model: FittedRegressor, view: IntervalView) -> list[Section]:
    """Draw predicted against true, and the intervals along the predictions."""
    from errbound.report.plots import estimates

    rows = f"the {len(view.truth):,} held-out rows"
    some = (
        rows if len(view.truth) <= estimates.MOST_POINTS else f"{estimates.MOST_POINTS:,} of {rows}"
    )
    share = model.certificate.lower if model.cap is None else None
    points = Picture(
        partial(estimates.predicted_against_true, view), f"Predicted against true, on {some}."
    )
    words = (
        "On the line a prediction is exact. The intervals are narrow where the model expects to be "
        "right, and may lean to one side."
    )
    bands = (
        "The rows are cut into equal bands by their prediction. These figures are observed, and no "
        "band has a certificate of its own."
    )
    along = [
        Picture(partial(estimates.widths, view), "Mean width along the predictions."),
        Picture(partial(estimates.coverages, view, share), "Coverage along them."),
    ]
    return [
        Section("Predicted against true", [Beside([points, words])]),
        Section("Width and coverage", [bands, Beside(along)]),
    ]


def _folds(model: FittedRegressor) -> list[Section]:
    sizes = model.evidence.sizes
    if len(sizes) == 1:
        return []
    cells = [
        (significant(figures["width"]), significant(figures["mae"]))
        for figures in model.state.observed.by_fold
    ]
    best = "narrowest intervals" if model.cap is None else "lowest bound"
    why_kept = (
        f"Its intervals were sized there too. The one with the {best} was kept as it is, and the "
        "bound is corrected for that choice."
    )
    return [shared.fold_section(model, sizes, ("mean width", "MAE"), cells, why_kept)]
