"""The figures period by period and the bounds by segment, for the screen and the page alike."""

from errbound.goals.decision import figure_words
from errbound.report.blocks import Beside, Block, Bullets, Picture, Section, TableBlock, plot
from errbound.report.stories import MOST_DRAWN
from errbound.report.text import chance, observed_in, significant
from errbound.report.views import Series
from errbound.tabular.fitted import FittedTable
from errbound.tabular.fitting.notices import LEAST_NAMED
from errbound.tabular.segments import listed_bounds
from errbound.wording import confidence, counted

_AMOUNTS = ("MAE", "mean width")


def further_sections(model: FittedTable) -> list[Section]:
    return [*_by_period(model), *_by_segment(model)]


def _by_period(model: FittedTable) -> list[Section]:
    parts, period, unit = model.state.observed.by_period, model.period, model.certificate.unit
    if period is None or len(parts) < 2:
        return []
    names = list(dict.fromkeys(name for part in parts for name in part.figures))
    rows = [
        (
            period.span(part.first, part.last),
            f"{part.units:,}",
            *(_figure(name, part.figures[name]) if name in part.figures else "" for name in names),
        )
        for part in parts
    ]
    words = (
        f"The model was trained on the earlier {unit}s alone. These are its figures through the "
        "last period. They are estimates and no bounds."
    )
    if model.certificate.inputs.get("kept", {}).get("threshold") is not None:
        words += " Its threshold was set on this period as a whole, which flatters them."
    shown = "MAE" if model.cap is not None else model.certificate.quantity
    points = {period.span(p.first, p.first): p.figures[shown] for p in parts if shown in p.figures}
    series = Series(points, shown, model.certificate.is_share)
    picture = Picture(plot("through_time", series), "Each part, by when it starts. Estimates.", 2.4)
    table = TableBlock((period.column, f"{unit}s", *names), rows)
    return [Section("Period by period", [Beside([words, picture]), table])]


def _figure(name: str, value: float) -> str:
    return significant(value) if name in _AMOUNTS else figure_words(name, value)


def _by_segment(model: FittedTable) -> list[Section]:
    if not (found := listed_bounds(model.segments)):
        return []
    first, folds = found[0], len(model.certificate.delta_split)
    paid = ["the choice of fold"] * (folds > 1)
    paid += ["a threshold found on the same rows"] * (first.inputs["candidates"] > folds)
    words = (
        f"These {counted(len(found), 'bound')} hold together with {confidence(first.delta)} "
        f"confidence, from a separate delta of {chance(first.delta)}."
        + f" They pay for {' and for '.join(paid)}." * bool(paid)
        + " Nothing is claimed for a segment that the certifying rows lack."
    )
    if any(model.state.unnamed_segments.values()):
        words += f" One that fewer than {LEAST_NAMED} {first.unit}s share is not shown."
    blocks: list[Block] = [words]
    for name, own in model.segments.items():
        if not own:
            continue
        heads = (name, f"{first.unit}s", f"observed {first.quantity}", f"true {first.quantity}")
        rows = [(value, f"{c.n:,}", observed_in(c), c.bounds_in_words) for value, c in own.items()]
        weakest = sorted(own, key=lambda v: own[v].worst, reverse=not first.higher_is_better)
        drawn = {value: c for value, c in own.items() if value in weakest[:MOST_DRAWN]}
        caption = "Each segment." if drawn == own else f"The {len(drawn)} weakest segments."
        picture = Picture(plot("intervals", drawn), caption, 1.1 + 0.3 * len(drawn))
        blocks.append(Beside([TableBlock(heads, rows, slim=True), picture]))
    further = [line for line in first.assumptions if line not in model.certificate.assumptions]
    return [Section("Segment by segment", [*blocks, Bullets(further, "These bounds also assume:")])]
