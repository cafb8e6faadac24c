"""What a report adds from the certifying rows: the columns that matter, trade-off and calibration.

All of it is estimated, after the model is fixed, so it costs no delta and certifies nothing.
"""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve

from errbound.arrays import Bools, Floats
from errbound.data.sample import InputRows, Sample
from errbound.goals import Abstain, Sets
from errbound.goals.goal import Scored
from errbound.goals.one_class import OneClass
from errbound.goals.rules import LikelyClasses
from errbound.report.blocks import Beside, Block, Picture, Section, Simple, plot
from errbound.report.views import Curve, Series
from errbound.tabular.answers import Answers, ClassAnswers, NumberAnswers, answers_of
from errbound.tabular.fitted import FittedTable
from errbound.tabular.fold_model import FoldModel
from errbound.tabular.reasons.dependence import AVERAGED, partial_dependence
from errbound.tabular.verifying.certifying_rows import certified_sample, certifying_part
from errbound.wording import quoted

_MOST_ROWS = 50_000
_SHUFFLED_ROWS = 2000
_SHUFFLED_CELLS = 100_000
_MOST_COLUMNS = 500
_MOST_DRAWN = 15  # columns
_LEADING = 6  # columns that get a plot of their own
_POINTS = 200  # on a curve
_BANDS = 10
_ROWS_IN_A_BAND = 25
_NO_BOUND = "The curve is no certificate: to work at another point, fit for that goal."
_UNLIKELIEST = 2.0**-16  # so that one surprise does not outweigh all other rows


def estimated_sections(model: FittedTable, X: Any, y: Any, groups: Any) -> list[Section]:
    """Return the sections that are estimated from the data that certified the model."""
    sample = certified_sample(model, X, y, groups)
    rows = sample.part(certifying_part(model, sample).rows[:_MOST_ROWS])
    answers = answers_of(model.model, rows)
    source = (
        "held-out rows" if model.held_out else "rows that it was fitted to, so it is optimistic"
    )
    caption = f"Estimates, on {rows.rows:,} {source}."
    if model.held_out and len(model.certificate.delta_split) > 1:
        caption += " They are optimistic on the kept fold."
    sections = [Section("Which columns matter", _columns(model, rows, source))]
    curve, words = trade_off(answers)
    pictures: list[Simple] = [Picture(plot("trade_off", curve), caption), f"{words} {_NO_BOUND}"]
    sections.append(Section("The trade-off", [Beside(pictures)]))
    if isinstance(answers, ClassAnswers):
        words = (
            "The rows are cut into bands by the model's probability. On the line, a probability "
            "means what it says, and below it the model's is too high. The certificate is not "
            "about probabilities."
        )
        picture = Picture(plot("calibration", calibration(answers)), caption)
        sections.append(Section("Calibration", [Beside([picture, words])]))
    return sections


def _columns(model: FittedTable, rows: Sample, source: str) -> list[Block]:
    core = model.state.core
    if rows.table is None or len(rows.table.columns) > _MOST_COLUMNS:
        return [f"This is estimated only for dense tables of up to {_MOST_COLUMNS} columns."]
    width = len(rows.table.columns)
    few = rows.part(np.arange(min(rows.rows, _SHUFFLED_ROWS, _SHUFFLED_CELLS // width)))
    rises = importances(model.model, few)
    order = sorted((name for name in rises if rises[name] > 0), key=lambda name: -rises[name])
    if not order:
        return [f"Shuffling any one column left the model no worse, on {few.rows:,} {source}."]
    what = "mean absolute error" if core.numeric else "bits a label"
    series = Series({name: rises[name] for name in order[:_MOST_DRAWN]}, f"rise in {what}")
    caption = (
        f"Estimates, on {few.rows:,} {source}: {len(series.values):,} of {len(rises):,} columns."
    )
    words = (
        "Each column in turn was shuffled among the rows, and its bar is how much worse the model "
        "then does. That shows what this model leans on, and not what causes the outcome. Columns "
        "that say the same thing hide each other."
    )
    height = 0.9 + 0.26 * len(series.values)
    bars = Beside([Picture(plot("importances", series), caption, height), words])
    return [bars, *_leading_columns(model, rows, order)]


def _leading_columns(model: FittedTable, rows: Sample, names: list[str]) -> list[Block]:
    """Draw how the first of these columns move the prediction, all on one scale."""
    try:
        views = list(islice(partial_dependence(model, rows, names), _LEADING))
    except Exception:  # the user's own steps may refuse a made-up row in any way
        if not model.model.takes_raw:
            raise
        return ["The columns' effects are not drawn, since your own steps refused made-up rows."]
    if not views:
        return []
    outputs = np.concatenate([line for view in views for line in view.lines.values()])
    span = (float(outputs.min()), float(outputs.max()))
    words = (
        "How the leading columns move the prediction: each plot sets one column to a value in "
        f"{min(rows.rows, AVERAGED):,} of those rows, and shows the model's mean output. For one "
        "row's own reasons, use predict --reasons."
    )
    pictures = [
        Picture(plot("dependence", view, span), f"The effect of {quoted(view.column)}.", 2.2)
        for view in views
    ]
    return [words, Beside(pictures)]


def importances(model: FoldModel, rows: Sample) -> dict[str, float]:
    """Return the rise in the loss when each column is shuffled."""
    assert rows.table is not None
    order = np.random.default_rng(0).permutation(rows.rows)

    def loss(changed: InputRows) -> float:
        answers = answers_of(model, replace(rows, X=changed))
        if isinstance(answers, NumberAnswers):
            return answers.mean(answers.errors)
        scored = answers.scored
        chances = scored.scores[np.arange(rows.rows), scored.column]
        chances = np.where(scored.column < 0, 0, chances)
        return scored.mean(-np.log2(np.maximum(chances, _UNLIKELIEST))) or 0.0

    usual = loss(rows.X)
    return {
        name: loss(rows.X.with_column_taken(place, order)) - usual
        for place, name in enumerate(rows.table.columns)
    }


def trade_off(answers: Answers) -> tuple[Curve, str]:
    """Return what moving the model's threshold would trade, with words that explain it."""
    if isinstance(answers, NumberAnswers):
        return _widths(answers), "Wider intervals hold more of the true values."
    rows = answers.scored
    decision = answers.decision
    goal = decision.goal if decision else None
    if isinstance(goal, Sets):
        return _set_sizes(answers), "Larger sets hold the true class more often."
    place = _class_of_interest(answers)
    if isinstance(goal, Abstain) or place is None:
        return _abstaining(answers), "Answering only the surest rows lowers the error among them."

    name = quoted(rows.classes[place])
    actual = rows.column == place
    predicted = decision.rule.decide(rows.scores) == place if decision else actual ^ answers.wrong
    precisions, recalls, _ = precision_recall_curve(
        actual, rows.scores[:, place], sample_weight=rows.weights
    )
    x, y = _thinned(recalls[-2::-1], precisions[-2::-1])
    recall = rows.mean(predicted, actual)
    precision = rows.mean(actual, predicted)
    chosen = None if recall is None or precision is None else (recall, precision)
    words = f"A lower threshold finds more of {name} (recall), at the price of precision."
    if chosen is None:
        words += f" The model predicted {name} for none of these rows."
    return Curve(x, y, f"recall of {name}", "precision", chosen), words


def _class_of_interest(answers: ClassAnswers) -> int | None:
    """Return the goal's own class, or else the rarer of two, if these rows have any of it."""
    rows = answers.scored
    counts = np.bincount(rows.column + 1, minlength=len(rows.classes) + 1)
    goal = answers.decision.goal if answers.decision else None
    if isinstance(goal, OneClass):
        place = rows.classes.index(goal.positive)
    elif len(rows.classes) == 2 and not counts[0]:
        place = int(counts[1:].argmin())
    else:
        return None
    return place if counts[place + 1] else None


def _abstaining(answers: ClassAnswers) -> Curve:
    rows = answers.scored
    confidence = rows.scores.max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    wrong = rows.scores.argmax(axis=1) != rows.column
    answered = rows.weights[order].cumsum()
    errors = (rows.weights * wrong)[order].cumsum() / answered
    ends = np.flatnonzero(np.diff(confidence[order], append=-np.inf))
    x, y = _thinned(answered[ends] / answered[-1], errors[ends])
    figures = answers.figures()
    chosen = (figures.get("share answered", 1.0), figures["error"]) if "error" in figures else None
    return Curve(x, y, "share answered", "error among them", chosen)


def _set_sizes(answers: ClassAnswers) -> Curve:
    assert answers.decision is not None
    rules = [LikelyClasses(cut) for cut in np.geomspace(0.5, 1e-3, 30)]
    points = [answers.decision.goal.figures(rule, answers.scored) for rule in rules]
    points.append(answers.figures())  # the model's own
    x = np.array([point["coverage"] for point in points])
    y = np.array([point["mean set size"] for point in points])
    order = np.lexsort((y, x))
    return Curve(x[order], y[order], "coverage", "mean set size", (x[-1], y[-1]), shares=False)


def _widths(answers: NumberAnswers) -> Curve:
    radii = np.quantile(
        answers.estimates.radii(answers.truth), np.linspace(0.3, 0.99, 40), method="lower"
    )
    radii = np.unique([*radii[np.isfinite(radii)], answers.radius])
    views = map(answers.view, radii)
    points = [(answers.mean(v.covered), answers.mean(v.upper - v.lower)) for v in views]
    x, y = np.array(points).T
    chosen = np.searchsorted(radii, answers.radius)
    return Curve(x, y, "coverage", "mean width", (x[chosen], y[chosen]), shares=False)


def calibration(answers: ClassAnswers) -> Curve:
    """Return each band's mean probability and the share that came true. Ties share a band."""
    rows = answers.scored
    place = _class_of_interest(answers)
    if place is None:
        true = rows.scores.argmax(axis=1) == rows.column
        return _bands(rows, rows.scores.max(axis=1), true, "the likeliest class")
    return _bands(rows, rows.scores[:, place], rows.column == place, quoted(rows.classes[place]))


def _bands(rows: Scored, chances: Floats, true: Bools, name: str) -> Curve:
    count = min(max(len(rows) // _ROWS_IN_A_BAND, 1), _BANDS)
    band = np.searchsorted(np.quantile(chances, np.arange(1, count) / count), chances)
    x, y = np.array(
        [[rows.mean(values, band == k) for k in np.unique(band)] for values in (chances, true)]
    )
    return Curve(x, y, f"probability given to {name}", "share that came true")


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Keep the first of the points at about each x, which rises."""
    kept = np.unique(np.round(x * _POINTS), return_index=True)[1]
    return x[kept], y[kept]
