"""What is said of a model's goal, or of the goals that a model without one might want."""

from errbound.goals.decision import figure_words
from errbound.goals.least_loss import LeastLoss
from errbound.report.blocks import Beside, Section, TableBlock
from errbound.tabular.fitted import FittedClassifier
from errbound.wording import held_out, percent, quoted

_UNEQUAL = 2  # times the rows of the smallest class, in the largest
_MOST_LISTED = 8
TO_GOALS = (
    "The classes are unequal, and the least error may mean missing most of a rare one. If that "
    "matters, give a goal: --metric balanced-error, --costs FILE, or --positive LABEL with "
    "--target-recall R (in Python, goal=)."
)


def goal_facts(model: FittedClassifier) -> list[tuple[str, str]]:
    """Return the goal's figures, of which the first is the one that was certified, and its rule."""
    decision = model.state.core.decision
    assert decision is not None
    certificate, folds = model.certificate, len(model.certificate.delta_split)
    if isinstance(decision.goal, LeastLoss) and folds > 1:
        verb, where = "Estimated", held_out(folds)
    else:
        verb, where = "Observed", held_out(folds, "on the best of")
    figures = sorted(model.figures.items(), key=lambda pair: pair[0] != certificate.quantity)
    rows = [
        (
            f"{verb} {name}",
            f"{figure_words(name, value)} ({'same rows; not certified' if k else where})",
        )
        for k, (name, value) in enumerate(figures)
    ]
    if certificate.guessing is not None:
        guess = figure_words(certificate.quantity, certificate.guessing)
        rows.append(("Always guessing", f"{guess} (the best constant answer)"))
    return [*rows, ("Rule", decision.rule.words(model.state.core.labels, "probability"))]


def is_unequal(model: FittedClassifier) -> bool:
    sizes = [rows for _, rows in model.state.observed.by_class.values()]
    return bool(sizes) and max(sizes) >= _UNEQUAL * min(sizes)


def recall_facts(model: FittedClassifier) -> list[tuple[str, str]]:
    """Return each class's estimated recall, the lowest first, where the error would hide it."""
    decision, counts = model.state.core.decision, model.state.observed.by_class
    if not (isinstance(decision.goal, LeastLoss) if decision else is_unequal(model)):
        return []
    recalls = sorted(model.recalls.items(), key=lambda pair: pair[1])
    lines = [
        f"{percent(recall)} of {quoted(name)} ({counts[name][0]:,} of {counts[name][1]:,} rows)"
        for name, recall in recalls[:_MOST_LISTED]
    ]
    if (more := len(recalls) - len(lines)) > 0:
        lines.append(f"no lower for the other {more:,}")
    return [("" if k else "Estimated recall", line) for k, line in enumerate(lines)]


def pointers(model: FittedClassifier) -> list[str]:
    return [TO_GOALS] * (model.state.core.decision is None and is_unequal(model))


def goal_folds(model: FittedClassifier, sizes: list[int]) -> Section:
    by_fold, unit = model.state.observed.by_fold, model.certificate.unit
    names = list(model.figures)
    rows = [
        (
            f"{k + 1}" + (" (kept)" if k == model.fold else "" if figures else " (not proven)"),
            f"{size:,}",
            *(figure_words(name, figures[name]) if name in figures else "" for name in names),
        )
        for k, (size, figures) in enumerate(zip(sizes, by_fold, strict=True))
    ]
    words = (
        f"The {unit}s were shuffled into {len(sizes)} parts, or folds. "
        "For each, a model was built without "
        "it, and the goal was tested on it. The one that served the goal best was kept as it is. "
        "The certificate pays for that choice. These figures do not, so they flatter the one kept."
    )
    marked = [k == model.fold for k in range(len(sizes))]
    table = TableBlock(("fold", f"{unit}s", *names), rows, marked, slim=True)
    return Section("Why this fold", [Beside([words, table])])
