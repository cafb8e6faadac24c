"""The report of a fitted classifier: how it did, what to try next, and why this model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from errbound.data.rungs import Rung
from errbound.goals.decision import figure_words
from errbound.goals.least_loss import LeastLoss
from errbound.guarantee.breakdown import MOST_CLASSES, count_classes
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.report.blocks import Beside, Block, Code, Picture, Report, Section, plot
from errbound.report.certificates import at_a_glance
from errbound.report.classes import class_section
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.fitted import FittedClassifier
from errbound.tabular.reporting import shared
from errbound.tabular.reporting.diagnostics import estimated_sections
from errbound.tabular.reporting.readable import describe_model, is_constant
from errbound.tabular.reporting.review import fairness_sections, ranking_facts
from errbound.tabular.segments import listed_bounds, listed_rates
from errbound.tabular.verifying.certifying_rows import certifying_rows
from errbound.wording import counted, held_out, listed, percent, quoted

_NO_MEMBER = "the commonest class"
_UNEQUAL = 2  # times the rows of the smallest class, in the largest
_MOST_LISTED = 8
_TO_GOALS = (
    "The classes are unequal, and the least error may mean missing most of a rare one. If that "
    "matters, give a goal: --metric auc, --metric balanced-error, --costs FILE, or "
    "--positive LABEL with --target-recall R (in Python, goal=)."
)
_TERMS = {
    "mdl": "Fit is the bits for the labels given the model, and the penalty the model's own bits.",
    "evidence": "Fit is the bits for the labels, and the penalty what the weights' prior adds.",
    "prequential": "The sum is the bits for rows not yet seen, and fit those for training rows.",
}
_BOUND = "Fit is the error on the training rows, and the penalty what the bound adds to it."


def classifier_report(model: FittedClassifier, X: Any, y: Any, groups: Any) -> Report:
    """The data that certified the model, if given, add the estimates that take rows."""
    certificate = model.certificate
    sections = []
    readable = describe_model(model.state.core)
    if readable:
        title = "The model" if model.preprocessor is None else "The model, after the preprocessor"
        sections.append(Section(title, [Code(readable)], "summary"))
    sections += shared.periods_and_segments(model)
    sections += fairness_sections(model)
    sections.append(Section("Why this model", _why(model), "appendix"))
    sections += _folds(model)
    report = Report(
        "Certified classifier",
        str(certificate),
        [certificate],
        certificate.notices,
        [at_a_glance(certificate, _facts(model)), *_advice(model)],
        sections,
        segments=[*listed_bounds(model.segments), *listed_rates(model.fairness)],
        needs_model=True,
    )
    if X is None and y is None and groups is None:
        return report
    return _with_rows(report, model, X, y, groups)


def _facts(model: FittedClassifier) -> list[tuple[str, str]]:
    certificate = model.certificate
    evidence = model.evidence
    n = certificate.n
    units = f"{certificate.unit}s"
    guessing = ("Always guessing", f"{percent(certificate.guessing or 0)} ({_NO_MEMBER})")
    if model.state.core.decision and isinstance(evidence, BestFold):
        rows = goal_facts(model)
        fold_size = evidence.sizes[model.fold]
        counted_on = f"{fold_size:,} held-out {units} of {evidence.units:,}"
        if n < fold_size:
            counted_on = f"{n:,} of the {counted_on}"
    elif model.estimated_error is None:
        error = f"{percent(certificate.observed)} (optimistic; no estimate is held out)"
        rows = [("Training error", error), guessing]
        counted_on = f"all {n:,} {units} outside a pilot slice of {evidence.units - n:,}"
    else:
        where = held_out(len(certificate.delta_split))
        rows = [("Estimated error", f"{percent(model.estimated_error)} ({where})"), guessing]
        counted_on = f"{n:,} held-out {units} of {evidence.units:,}"
    return [
        *rows,
        *ranking_facts(model),
        *_recall_facts(model),
        ("Certified on", counted_on),
        ("Theorem", certificate.theorem),
        *shared.choice_facts(model, _NO_MEMBER),
    ]


def goal_facts(model: FittedClassifier) -> list[tuple[str, str]]:
    """Return the goal's figures, of which the first is the one that was certified, and its rule."""
    decision = model.state.core.decision
    assert decision is not None
    certificate = model.certificate
    folds = len(certificate.delta_split)
    if isinstance(decision.goal, LeastLoss) and folds > 1:
        verb = "Estimated"
        where = held_out(folds)
    else:
        verb = "Observed"
        where = held_out(folds, "on the best of")
    rows = []
    for name in sorted(model.figures, key=lambda name: name != certificate.quantity):
        rows.append((f"{verb} {name}", f"{figure_words(name, model.figures[name])} ({where})"))
        where = "same rows; not certified"
    if certificate.guessing is not None:
        guess = figure_words(certificate.quantity, certificate.guessing)
        rows.append(("Always guessing", f"{guess} (the best constant answer)"))
    return [*rows, ("Rule", decision.rule.words(model.state.core.labels, "probability"))]


def _is_unequal(model: FittedClassifier) -> bool:
    sizes = [rows for _, rows in model.state.observed.by_class.values()]
    return bool(sizes) and max(sizes) >= _UNEQUAL * min(sizes)


def _recall_facts(model: FittedClassifier) -> list[tuple[str, str]]:
    """Return each class's estimated recall, the lowest first, where the error would hide it."""
    decision = model.state.core.decision
    wanted = isinstance(decision.goal, LeastLoss) if decision else _is_unequal(model)
    if not wanted:
        return []
    recalls = sorted(model.recalls.items(), key=lambda pair: pair[1])
    rows: list[tuple[str, str]] = []
    for name, recall in recalls[:_MOST_LISTED]:
        right, size = model.state.observed.by_class[name]
        figure = f"{percent(recall)} of {quoted(name)} ({right:,} of {size:,} rows)"
        rows.append(("" if rows else "Estimated recall", figure))
    if len(recalls) > _MOST_LISTED:
        rows.append(("", f"no lower for the other {len(recalls) - _MOST_LISTED:,}"))
    return rows


def _advice(model: FittedClassifier) -> list[str]:
    """Say what to try next, if the model may not be the one that was wanted."""
    if not isinstance(model.evidence, AllRows):
        return [_TO_GOALS] if model.state.core.decision is None and _is_unequal(model) else []
    if not is_constant(model.state.core):
        return []
    return [
        f"The model is a constant: on {counted(model.certificate.n, model.certificate.unit)}, no "
        "rule gained as much as its complexity cost. That does not show that the columns say "
        "nothing. Try without --all-rows, where held-out rows charge nothing for complexity; add "
        "--family linear, stumps or tree there for a readable model, and --metric balanced-error "
        "if one class is rare."
    ]


def _with_rows(report: Report, model: FittedClassifier, X: Any, y: Any, groups: Any) -> Report:
    """Add what takes the data: the estimates, the bounds by class and the margins."""
    from errbound.report.plots.classes import histogram

    sections = [*report.sections, *estimated_sections(model, X, y, groups)]
    certifying = certifying_rows(model, X, y, groups)
    margins = certifying.margins()
    count = len(certifying.labels.truth)
    rows = f"the {count:,} {'held-out rows' if model.held_out else 'rows that it was fitted to'}"
    drawn = rows if len(margins.values) == count else f"{len(margins.values):,} of {rows}"
    words = (
        "A row's margin is how far its true class leads the best rival. Below zero the model is "
        "wrong, and near zero it could have gone either way."
    )
    if model.state.core.decision:
        words += " This is before the goal's rule."
    picture = Picture(lambda ax: histogram(margins, ax=ax), f"Margins on {drawn}.", 2.6)
    sections.append(Section("Margins", [Beside([picture, words])], "appendix"))
    if len(certifying.labels.names) > MOST_CLASSES:
        return replace(report, sections=sections)
    if model.held_out:
        breakdown = certifying.certify()
        more = []
    else:
        breakdown = count_classes(certifying.labels)
        more = ["No rows were held out, so there are no bounds by class."]
    sections.append(class_section(breakdown, report.certificates, rows, more))
    return replace(report, sections=sections, further=breakdown.certificates)


def _why(model: FittedClassifier) -> list[Block]:
    predicts = f"It predicts {listed(model.state.texts)}."
    if model.state.schema.target:
        predicts = f"It predicts {quoted(model.state.schema.target)}: {listed(model.state.texts)}."
    criterion = CRITERIA.get(model.state.criterion)
    rungs = model.ladder_view().rungs
    members = shared.chosen(rungs, model.fold)
    if criterion is None or not members:
        return [*shared.why_mixture(model, _NO_MEMBER), predicts]
    words = (
        "Each family of models has several candidates, from simple to complex. "
        f"{_TERMS.get(model.state.criterion, _BOUND)} "
        f"The lowest sum won: {shared.candidate_name(members[0])}."
    )
    if criterion.unit == "error" and model.estimated_error is None:
        words += " That sum is the bound."
    else:
        words += " The sums only choose: they are no certificates."
    families = dict.fromkeys(rung.family for rung in (*members, *rungs))
    pictures = [
        Picture(plot("ladder", model, family), _best_of(rungs, family, criterion.unit), 3.2)
        for family in families
    ]
    if model.state.criterion == "mdl":
        caption = "Model bits against data bits. No candidate lies below the dotted line."
        pictures.append(Picture(plot("bits", model), caption, 3.2))
    return [words, Beside(pictures), shared.column_facts(model), predicts]


def _best_of(rungs: Sequence[Rung], family: str, unit: str) -> str:
    best = min((r for r in rungs if r.family == family), key=lambda r: (r.score, -r.weight))
    total = percent(best.score or 0, "up") if unit == "error" else f"{best.score:.3f} bits a label"
    which = "Chosen" if best.weight else "Best here"
    return f"{which}: {shared.candidate_name(best)}, with a sum of {total}."


def _folds(model: FittedClassifier) -> list[Section]:
    folds = model.evidence
    if not isinstance(folds, BestFold) or len(folds.sizes) == 1:
        return []
    if model.state.core.decision is None:
        errors = [[percent(loss / n)] for loss, n in zip(folds.losses, folds.sizes, strict=True)]
        why_kept = (
            "The one with the lowest bound was kept as it is. Its own error is optimistic, so the "
            f"better estimate is the pooled {percent(folds.estimate)}."
        )
        return [shared.fold_section(model, folds.sizes, ["error"], errors, why_kept)]
    names = list(model.figures)
    cells = []
    for figures in model.state.observed.by_fold:
        row = [figure_words(name, figures[name]) if name in figures else "" for name in names]
        cells.append(row if figures else ["not proven", *row[1:]])
    why_kept = (
        "The one that served the goal best was kept as it is. The certificate is corrected for "
        "that choice. These figures are not, so they are optimistic for the one kept."
    )
    return [shared.fold_section(model, folds.sizes, names, cells, why_kept)]
