"""What the page says of a fitted classifier: why this model, and how it did."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from errbound.data.rungs import Rung, comparable
from errbound.guarantee.breakdown import MOST_CLASSES, count_classes
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.report.blocks import (
    Beside,
    Block,
    Code,
    Facts,
    Picture,
    Section,
    Story,
    TableBlock,
    plot,
)
from errbound.report.classes import class_section
from errbound.report.stories import at_a_glance
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.reporting.goal_summary import goal_folds, pointers
from errbound.tabular.reporting.readable import describe_model
from errbound.tabular.reporting.summary import (
    chosen,
    family_title,
    fit_facts,
    if_constant,
    model_title,
)
from errbound.tabular.verifying.certifying_rows import certifying_rows
from errbound.wording import counted, listed, percent

_TERMS = {
    "mdl": "Fit is the bits for the labels given the model, and the penalty the model's own bits.",
    "evidence": "Fit is the bits for the labels, and the penalty what the weights' prior adds.",
    "prequential": "The sum is the bits for rows not yet seen, and fit those for training rows.",
}
_BOUND = "Fit is the error on the training rows, and the penalty what the bound adds to it."


def classifier_story(model: FittedClassifier) -> Story:
    certificate, sections = model.certificate, [Section("Why this model", _why(model))]
    if readable := describe_model(model.state.core):
        sections.append(Section(model_title(model), [Code(readable)]))
    glance = at_a_glance(certificate, [*fit_facts(model), *_inputs(model)])
    opening: list[Block] = [glance, *pointers(model), *if_constant(model)]
    return Story(
        "Certified classifier",
        str(certificate),
        [certificate],
        certificate.notices,
        opening,
        [*sections, *_folds(model)],
        needs_model=True,
    )


def with_rows(story: Story, model: FittedClassifier, X: Any, y: Any, groups: Any) -> Story:
    """Add what takes the data: the margins, the confusion matrix and the bounds by class."""
    from errbound.report.plots.classes import histogram

    found, held_out = certifying_rows(model, X, y, groups), model.held_out
    margins, count = found.margins(), len(found.labels.truth)
    rows = f"the {count:,} {'held-out rows' if held_out else 'rows that it was fitted to'}"
    some = rows if len(margins.values) == count else f"{len(margins.values):,} of {rows}"
    words = (
        "A row's margin is how far its true class leads the best rival. Below zero the model is "
        "wrong, and near zero it could have gone either way."
    ) + " This is before the goal's rule." * bool(model.state.core.decision)
    picture = Picture(lambda ax: histogram(margins, ax=ax), f"Margins on {some}.", 2.6)
    sections = [*story.sections, Section("Margins", [Beside([picture, words])])]
    if len(found.labels.names) > MOST_CLASSES:
        return replace(story, sections=sections)
    breakdown = found.certify() if held_out else count_classes(found.labels)
    more = [] if held_out else ["No rows were held out, so there are no bounds by class."]
    sections.append(class_section(breakdown, model.certificate, rows, more))
    return replace(story, sections=sections, further=breakdown.certificates)


def _inputs(model: FittedClassifier) -> list[tuple[str, str]]:
    fitted = model.state
    target = f"{listed([fitted.schema.target])}: " if fitted.schema.target else ""
    return [("Predicts", f"{target}{listed(fitted.texts)}")]


def why_mixture(model: FittedTable, fallback: str) -> list[Block]:
    """`fallback` is what the model predicts if it has no member."""
    rungs = model.ladder_view().rungs
    if not (members := chosen(rungs, model.fold)):
        return [
            f"There was nothing to learn from, so the model predicts {fallback}.",
            _columns(model),
        ]
    words = (
        "Each family of models was tried at several settings. A candidate's score is "
        "the bits that it needs for the label of a row that it was not fitted to, so lower is "
        "better. The model is the mixture that needs the fewest. Scores only choose: they "
        "are no certificates."
    )
    rows = [(_name(rung), f"{rung.score:.3f}", f"{rung.weight:.0%}") for rung in members]
    drawn = comparable(rungs)
    caption = f"The {counted(len(drawn), 'candidate')} scored on the same {drawn[0].rows:,} rows."
    if screened := len(rungs) - len(drawn):
        caption += f" Not drawn: {screened:,} only screened on other rows, so not comparable."
    picture = Picture(plot("ladder", model), caption, 1.5 + 0.35 * len({r.family for r in drawn}))
    return [
        words,
        Beside([picture, TableBlock(("member", "bits a label", "weight"), rows)]),
        _columns(model),
    ]


def _why(model: FittedClassifier) -> list[Block]:
    criterion, rungs = CRITERIA.get(model.state.criterion), model.ladder_view().rungs
    if criterion is None or not (members := chosen(rungs, model.fold)):
        return why_mixture(model, "the commonest class")
    is_bound = criterion.unit == "error" and model.estimated_error is None
    words = (
        "Each family of models is a ladder of candidates, or rungs, from simple to complex. "
        f"{_TERMS.get(model.state.criterion, _BOUND)} The lowest sum won: {_name(members[0])}. "
        + (
            "That sum is the bound."
            if is_bound
            else "The sums only choose: they are no certificates."
        )
    )
    families = dict.fromkeys(rung.family for rung in (*members, *rungs))
    pictures = [
        Picture(plot("ladder", model, family), f"{_best(rungs, family, criterion.unit)}.", 3.2)
        for family in families
    ]
    if model.state.criterion == "mdl":
        caption = "Model bits against data bits. No candidate lies below the dotted line."
        pictures.append(Picture(plot("bits", model), caption, 3.2))
    return [words, Beside(pictures), _columns(model)]


def _name(rung: Rung) -> str:
    return f"{family_title(rung.family)}, {rung.name}"


def _best(rungs: Sequence[Rung], family: str, unit: str) -> str:
    best = min((r for r in rungs if r.family == family), key=lambda r: (r.score, -r.weight))
    total = percent(best.score or 0, "up") if unit == "error" else f"{best.score:.3f} bits a label"
    return f"{'Chosen' if best.weight else 'Best here'}: {_name(best)}, with a sum of {total}"


def _columns(model: FittedTable) -> Facts:
    """Say how the columns were read, since their types count as declared."""
    kinds: dict[str, list[str]] = {}
    texts = {text.column for text in model.state.core.encoder.texts}
    for name, kind in model.state.core.columns:
        shown = "ignored" if name in model.state.ignored else "text" if name in texts else kind
        is_group = shown == "ignored" and name == model.evidence.group_column
        kinds.setdefault("group" if is_group else shown, []).append(name)
    return Facts(
        [
            (counted(len(names), f"{kind} column"), listed(names, 12))
            for kind, names in kinds.items()
        ]
    )


def _folds(model: FittedClassifier) -> list[Section]:
    folds, kept = model.evidence, model.fold
    if not isinstance(folds, BestFold):
        return []
    if (count := len(folds.sizes)) == 1:
        return []
    if model.state.core.decision:
        return [goal_folds(model, folds.sizes)]
    columns = zip(folds.sizes, folds.losses, folds.uppers(model.certificate.delta), strict=True)
    rows = [
        (
            f"{k + 1} (kept)" if k == kept else f"{k + 1}",
            f"{n:,}",
            percent(loss / n),
            percent(upper, "up"),
        )
        for k, (n, loss, upper) in enumerate(columns)
    ]
    words = (
        f"The {folds.unit}s were shuffled into {count} parts, or folds. "
        "For each, a model was built without "
        "it and then tested on it. The one with the lowest bound was kept as it is. Its own "
        f"error is flattering, so the better estimate is the pooled {percent(folds.estimate)}."
    )
    table = TableBlock(
        ("fold", f"{folds.unit}s", "error", "bound"),
        rows,
        [k == kept for k in range(count)],
        slim=True,
    )
    return [Section("Why this fold", [Beside([words, table])])]
