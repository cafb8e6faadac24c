"""What `errbound fit` says."""

import textwrap
from collections.abc import Sequence
from typing import Any

from errbound.data.rungs import Rung
from errbound.data.schema import Schema
from errbound.data.table import Table
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.report.summary import lines_of
from errbound.report.text import bullets, facts
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.families import TITLES
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.reporting.goal_summary import goal_facts, pointers, recall_facts
from errbound.tabular.reporting.readable import describe_model, is_constant
from errbound.tabular.reporting.sign_off import further_sections
from errbound.wording import counted, held_out, listed, percent, printable

_GLOSSES = {
    "mdl": " (bits for the model and labels)",
    "prequential": " (bits for unseen labels)",
}


def shown_columns(schema: Schema) -> dict[str, str]:
    """Return each column's type. A group that was found and emptied is no column of the model."""
    emptied = [column.name for column in schema.columns if column.empty]
    return {
        name: shown
        for name, shown in schema.shown_as.items()
        if name != schema.group or name not in emptied
    }


def describe_table(table: Any, schema: Schema) -> str:
    """Say how the columns were read, since their types count as declared."""
    if not isinstance(table, Table):
        return f"Read {counted(table.shape[0], 'row')}. Columns: {table.shape[1]:,} sparse numeric."
    kinds = [
        f"{len(names):,} {kind} ({listed(names, 10)})"
        for kind in ("numeric", "categorical", "text")
        if (names := [name for name, shown in shown_columns(schema).items() if shown == kind])
    ]
    found = " and ".join(filter(None, [", ".join(kinds[:-1]), *kinds[-1:]]))
    return f"Read {counted(len(table), 'row')}. Columns: {found}."


def chosen(ladder: Sequence[Rung], fold: int) -> list[Rung]:
    """Return the members of a fold's model, the weightiest first."""
    return sorted((r for r in ladder if r.fold == fold and r.weight), key=lambda r: -r.weight)


def family_title(family: str) -> str:
    return TITLES.get(family, family)


def how_chosen(model: FittedTable) -> str:
    criterion = CRITERIA.get(model.state.criterion)
    by = criterion.title if criterion else "how well each predicts unseen rows"
    gloss = _GLOSSES.get(model.state.criterion, "")
    return f"from {counted(len(model.rungs), 'candidate')} tried, by {by}{gloss}"


def fit_facts(model: FittedClassifier) -> list[tuple[str, str]]:
    certificate = model.certificate
    n, unit, units = certificate.n, certificate.unit, model.evidence.units
    if model.estimated_error is None:
        error = (
            "Training error",
            f"{percent(certificate.observed)} (flattering; no estimate is held out)",
        )
        counted_on = f"all {n:,} {unit}s outside a pilot slice of {units - n:,}"
    else:
        folds = len(certificate.delta_split)
        where = held_out(folds)
        error = "Estimated error", f"{percent(model.estimated_error)} ({where})"
        counted_on = f"{n:,} held-out {unit}s of {units:,}"
    seen = [
        error,
        ("Always guessing", f"{percent(certificate.guessing or 0)} (the commonest class)"),
    ]
    if model.state.core.decision and isinstance(model.evidence, BestFold):
        seen, fold = goal_facts(model), model.evidence.sizes[model.fold]
        counted_on = f"{fold:,} held-out {unit}s of {units:,}"
        counted_on = f"{n:,} of the {counted_on}" if n < fold else counted_on
    return [
        *seen,
        *recall_facts(model),
        ("Certified on", counted_on),
        ("Theorem", certificate.theorem),
        ("Chosen", how_chosen(model)),
    ]


def model_title(model: FittedClassifier) -> str:
    return "The model, before the goal's rule" if model.state.core.decision else "The model"


def describe_fit(model: FittedClassifier) -> str:
    readable = describe_model(model.state.core)
    more = ["", f"{model_title(model)}:", *(f"  {line}" for line in readable)] if readable else []
    if not isinstance(model.evidence, AllRows):
        return screen(model, fit_facts(model), "the commonest class", pointers(model), more)
    return screen(model, fit_facts(model), "the commonest class", if_constant(model), first=more)


def if_constant(model: FittedClassifier) -> list[str]:
    """Say what to try where the lowest bound on all rows is that of a constant answer."""
    if not isinstance(model.evidence, AllRows) or not is_constant(model.state.core):
        return []
    return [
        f"The model is a constant: on {counted(model.certificate.n, model.certificate.unit)}, no "
        "rule gained as much as its complexity cost. That does not show that the columns say "
        "nothing. Try without --all-rows, where held-out rows charge nothing for complexity; add "
        "--family tree there for a readable model, or --metric balanced-error if one class is rare."
    ]


def screen(
    model: FittedTable,
    figures: Sequence[tuple[str, str]],
    fallback: str,
    paragraphs: Sequence[str],
    more: Sequence[str] = (),
    first: Sequence[str] = (),
) -> str:
    """Lay out the claim, its figures and the members. `fallback` is the model if it has none."""
    certificate, single = model.certificate, model.state.criterion in CRITERIA
    members = [
        ("" if single else f"{rung.weight:4.0%} ") + f"{family_title(rung.family)}: {rung.name}"
        for rung in chosen(model.state.ladder, model.fold)
    ]
    rows = [*figures, *(("", member) for member in members or [fallback])]
    lines = [str(certificate), *first, "", *facts(rows)]
    for paragraph in paragraphs:
        lines += ["", textwrap.fill(printable(paragraph), 100, break_on_hyphens=False)]
    lines += more
    for section in further_sections(model):
        lines += ["", f"{section.title}:", *lines_of(section.blocks)]
        lines = lines[: len(lines) - (not lines[-1])]
    return "\n".join(
        [*lines, *bullets("Assumptions, which you vouch for:", certificate.assumptions)]
    )
