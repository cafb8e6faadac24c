"""What the screen and the page say of a fitted regressor."""

from dataclasses import replace
from functools import partial

from errbound.guarantee.evidence.goal_fold import UNCAPPED
from errbound.report.blocks import Beside, Block, Picture, Section, Story, TableBlock
from errbound.report.stories import at_a_glance
from errbound.report.text import significant
from errbound.report.views import IntervalView
from errbound.tabular.fitted_regressor import FittedRegressor
from errbound.tabular.reporting.story import why_mixture
from errbound.tabular.reporting.summary import how_chosen, screen
from errbound.wording import held_out, percent, quoted

_NO_MEMBER = "one constant"
_AVERAGE = "Coverage is an average over rows, and no promise for each one."
_TO_CAP = "Declare the most that one row's error counts for, with --cap X (in Python, cap=)."


def regressor_facts(model: FittedRegressor) -> list[tuple[str, str]]:
    found, guess, evidence = model.figures, model.state.observed.guessing, model.evidence
    certificate, folds = model.certificate, len(evidence.sizes)
    where = held_out(folds)
    capped = []
    if "capped_mae" in found:
        rival = f"always guessing the median: {significant(certificate.guessing or 0)}"
        capped = [("Estimated capped MAE", f"{significant(found['capped_mae'])} ({rival})")]
    status = "not certified" if capped else "on the held-out rows"
    logarithm = ", on the target's logarithm" * model.rule.transform.logarithm
    return [
        *capped,
        ("Observed coverage", f"{percent(found['coverage'])} ({status})"),
        ("Mean interval width", significant(found["width"])),
        (
            "Estimated MAE",
            f"{significant(found['mae'])} "
            f"(always guessing the median: {significant(guess['mae'])})",
        ),
        (
            "Estimated RMSE",
            f"{significant(found['rmse'])} "
            f"(always guessing the mean: {significant(guess['rmse'])})",
        ),
        ("Estimated R²", f"{found['r2']:.3f} (always guessing the mean: 0; all {where})"),
        ("Certified on", f"{certificate.n:,} held-out {evidence.unit}s of {evidence.units:,}"),
        ("Theorem", certificate.theorem),
        ("Chosen", how_chosen(model) + logarithm),
    ]


def _explanations(model: FittedRegressor) -> list[str]:
    if model.cap is not None:
        return [f"{UNCAPPED} The claim says nothing of how far errors pass the cap."]
    target, share = model.state.schema.target, percent(model.certificate.lower, "down")
    values = f"true values of {quoted(target)}" if target else "true values"
    values += " in the last period's population" * bool(model.period)
    return [
        f"At least {share} of {values} lie within the predicted intervals. {_AVERAGE}",
        f"The errors are estimates. {UNCAPPED} {_TO_CAP}",
    ]


def describe_regressor(model: FittedRegressor) -> str:
    return screen(model, regressor_facts(model), _NO_MEMBER, _explanations(model))


def regressor_story(model: FittedRegressor) -> Story:
    certificate = model.certificate
    opening: list[Block] = [at_a_glance(certificate, regressor_facts(model)), *_explanations(model)]
    return Story(
        "Certified regressor",
        str(certificate),
        [certificate],
        certificate.notices,
        opening,
        [Section("Why this model", why_mixture(model, _NO_MEMBER)), *_folds(model)],
        needs_model=True,
    )


def with_intervals(story: Story, model: FittedRegressor, view: IntervalView) -> Story:
    """Add what takes the data: predicted against true, and the intervals along the predictions."""
    from errbound.report.plots import numbers

    rows = f"the {len(view.truth):,} held-out rows"
    some = rows if len(view.truth) <= numbers.MOST_POINTS else f"{numbers.MOST_POINTS:,} of {rows}"
    share = model.certificate.lower if model.cap is None else None
    points = Picture(
        partial(numbers.predicted_against_true, view), f"Predicted against true, on {some}."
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
        Picture(partial(numbers.widths, view), "Mean width along the predictions."),
        Picture(partial(numbers.coverages, view, share), "Coverage along them."),
    ]
    sections = [
        Section("Predicted against true", [Beside([points, words])]),
        Section("Width and coverage", [bands, Beside(along)]),
    ]
    return replace(story, sections=[*sections, *story.sections])


def _folds(model: FittedRegressor) -> list[Section]:
    sizes, unit = model.evidence.sizes, model.evidence.unit
    if len(sizes) == 1:
        return []
    rows = [
        (
            f"{k + 1}" + " (kept)" * (k == model.fold),
            f"{n:,}",
            *map(significant, (f["width"], f["mae"])),
        )
        for k, (n, f) in enumerate(zip(sizes, model.state.observed.by_fold, strict=True))
    ]
    best = "narrowest intervals" if model.cap is None else "lowest bound"
    words = (
        f"The {unit}s were shuffled into {len(sizes)} parts, or folds. "
        "For each, a model was built without "
        f"it, and its intervals were sized on it. The one with the {best} was kept as it is, and "
        "that choice is paid for."
    )
    marked = [k == model.fold for k in range(len(sizes))]
    table = TableBlock(("fold", f"{unit}s", "mean width", "MAE"), rows, marked, slim=True)
    return [Section("Why this fold", [Beside([words, table])])]
