"""What the reports of a classifier and of a regressor share.

That is the columns, how the model was chosen, its folds, and its periods and segments.
"""

import math
from collections.abc import Sequence
from typing import Any

from errbound.data.rungs import Rung, comparable
from errbound.data.schema import Schema
from errbound.data.table import Table
from errbound.goals.decision import figure_words
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.report.blocks import (
    Beside,
    Block,
    Bullets,
    Facts,
    Picture,
    Section,
    TableBlock,
    plot,
)
from errbound.report.certificates import MOST_DRAWN
from errbound.report.text import chance, observed_in, significant, table
from errbound.report.views import Series
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.families import TITLES
from errbound.tabular.fitted import FittedTable
from errbound.tabular.learners.rarity import SHARED_BY
from errbound.tabular.segments import listed_bounds
from errbound.wording import confidence, counted, listed, printable, quoted

_GLOSSES = {
    "mdl": " (bits for the model and labels)",
    "prequential": " (bits for unseen labels)",
}
_AMOUNTS = ("MAE", "mean width")


def shown_columns(schema: Schema) -> dict[str, str]:
    """Return each column's type. A group that was found and emptied is no column of the model."""
    emptied = [column.name for column in schema.columns if column.empty]
    return {
        name: shown
        for name, shown in schema.shown_as.items()
        if name != schema.group or name not in emptied
    }


def describe_table(rows: Any, schema: Schema, ignored: Sequence[str]) -> str:
    """Say how the columns were read, since their types count as declared."""
    if not isinstance(rows, Table):
        return f"Read {counted(rows.shape[0], 'row')}. Columns: {rows.shape[1]:,} sparse numeric."
    types = shown_columns(schema)
    kinds = []
    for kind in ("numeric", "categorical", "text"):
        names = [name for name in types if types[name] == kind and name not in ignored]
        if names:
            kinds.append(f"{len(names):,} {kind} ({listed(names, 10)})")
    if len(kinds) > 1:
        kinds = [", ".join(kinds[:-1]), kinds[-1]]
    line = f"Read {counted(len(rows), 'row')}. Columns: {' and '.join(kinds)}."
    kept_out = [name for name in types if name in ignored]
    if kept_out:
        line += f" Not learnt from: {listed(kept_out, 10)}."
    return line


def column_facts(model: FittedTable) -> Facts:
    """List the columns by the way in which the model takes them."""
    texts = {text.column for text in model.state.core.encoder.texts}
    by_role: dict[str, list[str]] = {}
    for name, kind in model.state.core.columns:
        role: str = kind
        if name in model.state.ignored:
            role = "group" if name == model.evidence.group_column else "ignored"
        elif name in texts:
            role = "text"
        by_role.setdefault(role, []).append(name)
    rows = []
    for role, names in by_role.items():
        rows.append((counted(len(names), f"{role} column"), listed(names, 12)))
    return Facts(rows)


def chosen(ladder: Sequence[Rung], fold: int) -> list[Rung]:
    """Return the members of a fold's model, the weightiest first."""
    return sorted((r for r in ladder if r.fold == fold and r.weight), key=lambda r: -r.weight)


def _family_title(rung: Rung) -> str:
    return TITLES.get(rung.family, rung.family)


def candidate_name(rung: Rung) -> str:
    return f"{_family_title(rung)}, {rung.name}"


def choice_facts(model: FittedTable, fallback: str, remark: str = "") -> list[tuple[str, str]]:
    """Say how the model was chosen, and list its members. `fallback` is the model without any."""
    criterion = CRITERIA.get(model.state.criterion)
    by = criterion.title if criterion else "how well each predicts unseen rows"
    gloss = _GLOSSES.get(model.state.criterion, "")
    tried = counted(len(model.rungs), "candidate")
    rows = [*_monotone_facts(model), ("Chosen", f"from {tried} tried, by {by}{gloss}{remark}")]
    members = chosen(model.state.ladder, model.fold)
    for rung in members:
        weight = "" if criterion else f"{rung.weight:4.0%} "
        rows.append(("", f"{weight}{_family_title(rung)}: {rung.name}"))
    if not members:
        rows.append(("", fallback))
    return rows


def _monotone_facts(model: FittedTable) -> list[tuple[str, str]]:
    monotone = model.state.core.monotone
    if monotone is None:
        return []
    output = "the prediction"
    if monotone.label is not None:
        output = f"the probability of {quoted(monotone.label)}"
    rows: list[tuple[str, str]] = []
    for verb, names in (("falls", monotone.increasing), ("rises", monotone.decreasing)):
        if names:
            words = f"{output} never {verb} with a rise in {' or '.join(map(quoted, names))}"
            rows.append(("" if rows else "Monotone", words))
    return rows


def why_mixture(model: FittedTable, fallback: str) -> list[Block]:
    """`fallback` is what the model predicts if it has no member."""
    rungs = model.ladder_view().rungs
    members = chosen(rungs, model.fold)
    if not members:
        words = f"There was nothing to learn from, so the model predicts {fallback}."
        return [words, column_facts(model)]
    words = (
        "Each family of models was tried at several settings. A candidate's score is "
        "the bits that it needs for the label of a row that it was not fitted to, so lower is "
        "better. The model is the mixture that needs the fewest. Scores only choose: they "
        "are no certificates."
    )
    drawn = comparable(rungs)
    caption = f"The {counted(len(drawn), 'candidate')} scored on the same {drawn[0].rows:,} rows."
    screened = len(rungs) - len(drawn)
    if screened:
        caption += f" Not drawn: {screened:,} only screened on other rows, so not comparable."
    families = {rung.family for rung in drawn}
    picture = Picture(plot("ladder", model), caption, 1.5 + 0.35 * len(families))
    rows = [(candidate_name(r), f"{r.score:.3f}", f"{r.weight:.0%}") for r in members]
    weights = TableBlock(("member", "bits a label", "weight"), rows)
    return [words, Beside([picture, weights]), column_facts(model)]


def fold_section(
    model: FittedTable,
    sizes: Sequence[int],
    heads: Sequence[str],
    figures: Sequence[Sequence[str]],
    why_kept: str,
) -> Section:
    """Return the table of folds, with each one's `figures` under `heads`."""
    units = f"{model.certificate.unit}s"
    rows = []
    for fold, (size, cells) in enumerate(zip(sizes, figures, strict=True)):
        name = f"{fold + 1} (kept)" if fold == model.fold else f"{fold + 1}"
        rows.append((name, f"{size:,}", *cells))
    words = (
        f"The {units} were shuffled into {len(sizes)} parts, or folds. For each, a model was built "
        f"without it and then tested on it. {why_kept}"
    )
    marked = [fold == model.fold for fold in range(len(sizes))]
    folds = TableBlock(("fold", units, *heads), rows, marked, slim=True)
    return Section("Why this fold", [Beside([words, folds])], "appendix")


def periods_and_segments(model: FittedTable) -> list[Section]:
    """Return the sections that `time` and `by` add."""
    return [*_by_period(model), *_by_segment(model)]


def _by_period(model: FittedTable) -> list[Section]:
    parts = model.state.observed.by_period
    period = model.period
    if period is None or len(parts) < 2:
        return []
    units = f"{model.certificate.unit}s"
    names = list(dict.fromkeys(name for part in parts for name in part.figures))
    rows = []
    for part in parts:
        cells = [_figure(name, part.figures.get(name)) for name in names]
        rows.append((period.span(part.first, part.last), f"{part.units:,}", *cells))
    words = (
        f"The model was trained on the earlier {units} alone. These are its figures through the "
        "last period. They are estimates and no bounds."
    )
    evidence = model.evidence
    kept = evidence.kept if isinstance(evidence, GoalFold) else None
    if isinstance(kept, FixedSequence) and kept.threshold is not None:
        words += " Its threshold was set on this period as a whole, so they are optimistic."
    shown = "MAE" if model.cap is not None else model.certificate.quantity
    points = {period.span(p.first, p.first): p.figures[shown] for p in parts if shown in p.figures}
    series = Series(points, shown, model.certificate.is_share)
    picture = Picture(plot("through_time", series), "Each part, by when it starts. Estimates.", 2.4)
    blocks: list[Block] = [Beside([words, picture])]
    blocks.append(TableBlock((period.column, units, *names), rows))
    return [Section("Period by period", blocks, "summary")]


def _figure(name: str, value: float | None) -> str:
    if value is None:
        return ""
    return significant(value) if name in _AMOUNTS else figure_words(name, value)


def _by_segment(model: FittedTable) -> list[Section]:
    bounds = listed_bounds(model.segments)
    if not bounds:
        return []
    first = bounds[0]
    words = (
        f"These {counted(len(bounds), 'bound')} hold together with {confidence(first.delta)} "
        f"confidence, from a separate delta of {chance(first.delta)}."
    )
    folds = len(model.certificate.delta_split)
    paid_for = []
    if folds > 1:
        paid_for.append("the choice of fold")
    evidence = evidence_of(first)
    if isinstance(evidence, Mean) and evidence.candidates > folds:
        paid_for.append("a threshold found on the same rows")
    if paid_for:
        words += f" They are corrected for {' and for '.join(paid_for)}."
    words += " Nothing is claimed for a segment that the certifying rows lack."
    if any(model.state.unnamed_segments.values()):
        words += f" One that fewer than {SHARED_BY} {first.unit}s share is not shown."
    blocks: list[Block] = [words]
    for column, segments in model.segments.items():
        if segments:
            blocks.append(_segments_of(column, segments))
    further = [line for line in first.assumptions if line not in model.certificate.assumptions]
    blocks.append(Bullets(further, "These bounds also assume:"))
    return [Section("Segment by segment", blocks, "summary")]


def _segments_of(column: str, segments: dict[str, Certificate]) -> Beside:
    first = next(iter(segments.values()))
    heads = (column, f"{first.unit}s", f"observed {first.quantity}", f"true {first.quantity}")
    rows = [(name, f"{c.n:,}", observed_in(c), c.bounds_in_words) for name, c in segments.items()]
    ranked = sorted(segments, key=lambda name: segments[name].worst)
    if not first.higher_is_better:
        ranked.reverse()
    drawn = {name: segments[name] for name in segments if name in ranked[:MOST_DRAWN]}
    caption = "Each segment." if drawn == segments else f"The {len(drawn)} weakest segments."
    picture = Picture(plot("intervals", drawn), caption, 1.1 + 0.3 * len(drawn))
    return Beside([TableBlock(heads, rows, slim=True), picture])


def describe_ladder(model: FittedTable) -> str:
    """List the candidates that the kept model was chosen from, for `fit --ladder`."""
    criterion = CRITERIA.get(model.state.criterion)
    if criterion is None:
        return _ladder_of_mixture(model.rungs)
    cells = []
    for rung in model.rungs:
        if rung.score is None:
            cells.append(("failed", "", ""))
        else:
            total = math.ceil(rung.score * 1e4) / 1e4
            cells.append((f"{rung.fit:.4f}", f"{rung.penalty:.4f}", f"{total:.4f}"))
    if criterion.unit == "error" and not isinstance(model.evidence, BestFold):
        title = "Candidates tried (bounds on the error):"
    else:
        title = f"Candidates tried (scores in {criterion.unit}, and no certificates):"
    return _listing(title, ("fit", "penalty", "total"), model.rungs, cells)


def _ladder_of_mixture(rungs: Sequence[Rung]) -> str:
    """A screening's scores are shown only against each other, since its rows may be easier."""
    rivals = set(comparable([rung for rung in rungs if rung.family in TITLES]))
    main = [rung for rung in rungs if rung in rivals or rung.score is None]
    cells = []
    for rung in main:
        if rung.score is None:
            cells.append(("failed", "", ""))
        else:
            weight = f"{rung.weight:.0%}" if rung.weight else ""
            cells.append((f"{rung.score:.4f}", f"{rung.rows:,}", weight))
    title = "Candidates tried (bits needed for an unseen label; fewer is better):"
    listing = _listing(title, ("score", "rows", "weight"), main, cells)
    screened = [rung for rung in rungs if rung not in rivals and rung.score is not None]
    if not screened:
        return listing
    gaps = []
    for rung in screened:
        peers = [r for r in screened if (r.family, r.rows) == (rung.family, rung.rows)]
        behind = (rung.score or 0) - min(peer.score or 0 for peer in peers)
        gaps.append((f"+{behind:.4f}", f"{rung.rows:,}"))
    title = "Screened on other rows (bits a label behind the family's best on those rows):"
    return f"{listing}\n\n{_listing(title, ('behind', 'rows'), screened, gaps)}"


def _listing(
    title: str, heads: Sequence[str], rungs: Sequence[Rung], cells: Sequence[Sequence[str]]
) -> str:
    rows = [
        (f"{'*' if rung.weight else ' '} {rung.family}", *figures, f"{rung.seconds:.3f}")
        for rung, figures in zip(rungs, cells, strict=True)
    ]
    names = ["candidate", *(printable(rung.name) for rung in rungs)]
    lines = zip(table([("  family", *heads, "seconds"), *rows], True), names, strict=True)
    return "\n".join([title, *(f"{line[2:]}  {name}" for line, name in lines)])
