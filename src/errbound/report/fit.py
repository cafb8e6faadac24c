"""What `errbound fit` says."""

from collections.abc import Sequence

from errbound.certificate import Certificate
from errbound.certify.holdout import inputs_of
from errbound.learners.ladder import Rung
from errbound.report.text import bullets, facts, printable
from errbound.selection.families import FAMILIES
from errbound.table import Table
from errbound.wording import counted, listed, percent


def describe_table(table: Table, guesses: Sequence[str]) -> str:
    """Say how the columns were read, since their types count as declared."""
    kinds = [
        f"{len(names):,} {kind} ({listed(names, 10)})"
        for kind in ("numeric", "categorical")
        if (names := [name for name, found in table.schema.items() if found == kind])
    ]
    how = f" ({'; '.join(guesses)})" if guesses else ""
    return f"Read {counted(len(table), 'row')}{how}. Columns: {' and '.join(kinds)}."


def chosen(ladder: Sequence[Rung], fold: int) -> list[Rung]:
    """Return the members of a fold's model, the weightiest first."""
    return sorted((r for r in ladder if r.fold == fold and r.weight), key=lambda r: -r.weight)


def describe_fit(certificate: Certificate, ladder: Sequence[Rung], fold: int) -> str:
    counts = inputs_of(certificate)
    folds, held = len(counts.sizes), f"{certificate.n:,} held-out {certificate.unit}s"
    members = [
        f"{rung.weight:4.0%} {FAMILIES[rung.family].title}: {rung.name}"
        for rung in chosen(ladder, fold)
    ] or ["the commonest class"]
    where = f"pooled over {folds} folds" if folds > 1 else "on the held-out fold"
    rows = [
        ("Estimated error", f"{percent(counts.estimate)} ({where})"),
        ("Always guessing", f"{percent(certificate.guessing or 0)} (the commonest class)"),
        ("Certified on", f"{held} of {counts.units:,}, by the {certificate.theorem}"),
        ("Chosen", f"by code length, from {counted(sum(r.fold == fold for r in ladder), 'rung')}"),
        *(("", member) for member in members),
    ]
    vouched = bullets("You vouch that:", certificate.assumptions)
    return "\n".join([str(certificate), "", *facts(rows), *vouched])


def describe_ladder(ladder: Sequence[Rung], fold: int) -> str:
    lines = [f"  {'family':<9} {'bits/label':>10} {'rows':>7} {'seconds':>8} {'weight':>6}  rung"]
    for rung in (rung for rung in ladder if rung.fold == fold):
        score = "failed" if rung.score is None else f"{rung.score:.4f}"
        weight = f"{rung.weight:.0%}" if rung.weight else ""
        figures = f"{score:>10} {rung.rows:>7,} {rung.seconds:>8.3f} {weight:>6}"
        lines.append(f"  {rung.family:<9} {figures}  {printable(rung.name)}")
    return "\n".join(lines)
