"""What `errbound fit --ladder` says."""

import math
from collections.abc import Sequence

from errbound.data.rungs import Rung, comparable
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.report.text import table
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.families import TITLES
from errbound.tabular.fitted import FittedTable
from errbound.wording import printable


def describe_ladder(model: FittedTable) -> str:
    """List the rungs that the kept model was chosen from."""
    if (criterion := CRITERIA.get(model.state.criterion)) is None:
        return _mixed(model.rungs)
    is_bound = criterion.unit == "error" and not isinstance(model.evidence, BestFold)
    scores = f"scores in {criterion.unit}, and no certificates"
    cells = [
        ("failed", "", "")
        if rung.score is None
        else (f"{rung.fit:.4f}", f"{rung.penalty:.4f}", f"{math.ceil(rung.score * 1e4) / 1e4:.4f}")
        for rung in model.rungs
    ]
    title = f"Candidates tried ({'bounds on the error' if is_bound else scores}):"
    return _listing(title, ("fit", "penalty", "total"), model.rungs, cells)


def _mixed(rungs: Sequence[Rung]) -> str:
    """A screening's scores are shown only against each other, since its rows may be easier."""
    rivals = set(comparable([rung for rung in rungs if rung.family in TITLES]))
    main = [rung for rung in rungs if rung in rivals or rung.score is None]
    cells = [
        ("failed", "", "")
        if rung.score is None
        else (f"{rung.score:.4f}", f"{rung.rows:,}", f"{rung.weight:.0%}" if rung.weight else "")
        for rung in main
    ]
    title = "Candidates tried (bits needed for an unseen label; fewer is better):"
    listing = _listing(title, ("score", "rows", "weight"), main, cells)
    if not (rest := [rung for rung in rungs if rung not in rivals and rung.score is not None]):
        return listing

    def behind(rung: Rung) -> float:
        peers = (r.score or 0 for r in rest if (r.family, r.rows) == (rung.family, rung.rows))
        return (rung.score or 0) - min(peers)

    title = "Screened on other rows (bits a label behind the family's best on those rows):"
    gaps = [(f"+{behind(rung):.4f}", f"{rung.rows:,}") for rung in rest]
    return f"{listing}\n\n{_listing(title, ('behind', 'rows'), rest, gaps)}"


def _listing(
    title: str, heads: Sequence[str], rungs: Sequence[Rung], cells: Sequence[Sequence[str]]
) -> str:
    rows = [
        (f"{'*' if rung.weight else ' '} {rung.family}", *own, f"{rung.seconds:.3f}")
        for rung, own in zip(rungs, cells, strict=True)
    ]
    names = ["candidate", *(printable(rung.name) for rung in rungs)]
    lines = zip(table([("  family", *heads, "seconds"), *rows], True), names, strict=True)
    return "\n".join([title, *(f"{line[2:]}  {name}" for line, name in lines)])
