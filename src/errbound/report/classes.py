"""The section on each class: its bounds, and the confusion matrix."""

from collections.abc import Sequence

from errbound.guarantee.breakdown import Breakdown
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.mean import Mean
from errbound.report.blocks import (
    Beside,
    Block,
    Bullets,
    Picture,
    Section,
    Simple,
    TableBlock,
    plot,
)
from errbound.report.certificates import MOST_DRAWN
from errbound.report.text import chance, observed_in
from errbound.wording import confidence, counted, listed


def class_section(
    breakdown: Breakdown, stated: Sequence[Certificate], rows: str, more: Sequence[str] = ()
) -> Section:
    """Return the section for a report that opens with the `stated` certificates.

    A rate that one of those bounds gets no second bound here. `rows` says which rows were
    counted, and `more` adds sentences.
    """
    caption = f"Counts on {rows}, shaded by their share of the true class. They are no bounds."
    height = 2.8 if len(breakdown.classes) < 5 else 4.0
    pictures: list[Simple] = [Picture(plot("confusion", breakdown), caption, height)]
    if not breakdown.recall:
        return Section("Class by class", [*more, Beside(pictures)])
    names = list(breakdown.recall)
    if len(names) > MOST_DRAWN:
        names.sort(key=lambda name: breakdown.recall[name].lower)
    if not any(_is_stated(recall, stated) for recall in breakdown.recall.values()):
        drawn = {name: breakdown.recall[name] for name in names[:MOST_DRAWN]}
        which = "each class" if len(drawn) == len(names) else f"the {len(drawn)} weakest classes"
        height = 1.1 + 0.3 * len(drawn)
        pictures.insert(0, Picture(plot("intervals", drawn), f"Recall of {which}.", height))
    return Section("Class by class", [*_bounds(breakdown, names, stated), *more, Beside(pictures)])


def _is_stated(rate: Certificate, stated: Sequence[Certificate]) -> bool:
    return any((c.quantity, c.subject) == (rate.quantity, rate.subject) for c in stated)


def _bounds(
    breakdown: Breakdown, names: Sequence[str], stated: Sequence[Certificate]
) -> list[Block]:
    main = stated[0]
    first = breakdown.certificates[0]
    heads = ["class", f"{first.unit}s"]
    heads += ["observed recall", "true recall", "observed precision", "true precision"]
    rows = []
    for name in names:
        row = [name, f"{breakdown.recall[name].n:,}"]
        for rate in (breakdown.recall[name], breakdown.precision[name]):
            row.append(observed_in(rate))
            row.append("see the top" if _is_stated(rate, stated) else rate.bounds_in_words)
        rows.append(row)
    shown = sum(not _is_stated(rate, stated) for rate in breakdown.certificates)
    blocks: list[Block] = [_explanation(first, shown, main), TableBlock(heads, rows)]
    unbounded = [name for name in breakdown.classes if name not in breakdown.recall]
    if unbounded:
        why = "the model never predicts" if main.model_digest else "no row truly has"
        blocks.append(f"There are no bounds for {listed(unbounded)}, which {why}.")
    further = [line for line in first.assumptions if line not in main.assumptions]
    return [*blocks, Bullets(further, "These bounds also assume:")]


def _explanation(first: Certificate, bounds: int, main: Certificate) -> str:
    words = (
        "Recall is the share of a class that is found. Precision is the share of its predictions "
        f"that are right. These {counted(bounds, 'bound')} hold together with "
        f"{confidence(first.delta)} confidence, from a separate delta of {chance(first.delta)}."
    )
    choices = Mean.of(first).candidates
    if main.model_digest and choices > len(main.delta_split):
        words += f" They are corrected for the choice among {choices:,} folds and thresholds too."
        words += " If a row's score became the threshold, that row is not counted."
    elif choices > 1:
        among = "folds" if main.model_digest else "candidates"
        words += f" They are corrected for the choice among {choices:,} {among} too."
    if main.on_last_period:
        words += " They too are for the last period."
    return words
