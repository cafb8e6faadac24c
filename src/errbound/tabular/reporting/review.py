"""What a model's review asks of a classifier: its ranking, its calibration and its fairness."""

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.disparity import Disparity
from errbound.metrics.evaluation import Certificates
from errbound.metrics.fairness import RATES
from errbound.metrics.probabilities import BRIER
from errbound.report.blocks import Block, Bullets, Section, TableBlock
from errbound.report.text import observed_in
from errbound.tabular.fitted import FittedClassifier
from errbound.tabular.segments import listed_bounds, listed_rates
from errbound.wording import counted, percent, quoted


def ranking_facts(model: FittedClassifier) -> list[tuple[str, str]]:
    """Return the estimates for two classes, but for one that the certificate is about."""
    ranking = model.state.observed.ranking
    if ranking is None:
        return []
    weighted = model.evidence.is_weighted or model.evidence.unweighted
    remark = ", weighted" if weighted else ""
    rate = ranking.rate
    figures = {
        "AUC": f"{ranking.auc:.3f} (0.5 by chance{remark})",
        BRIER: f"{ranking.brier:.4f} ({rate * (1 - rate):.4f} by the overall rate{remark})",
    }
    figures.pop(model.certificate.quantity, None)
    calibration = (
        f"{100 * ranking.calibration_error:.1f} points off on average; {quoted(ranking.positive)} "
        f"is given {percent(ranking.mean_probability)}, and is {percent(rate)} of the rows{remark}"
    )
    rows = [(f"Estimated {name}", figure) for name, figure in figures.items()]
    return [*rows, ("Estimated calibration", calibration)]


def fairness_sections(model: FittedClassifier) -> list[Section]:
    if not model.fairness:
        return []
    words = (
        f"How often {quoted(model.state.selected)} is predicted: among all rows, among those of "
        "that class, and among the others. Each figure is observed, with its certified range in "
        "brackets. These hold together with the bounds by segment."
    )
    blocks: list[Block] = [words]
    for column, bounds in model.fairness.items():
        if bounds:
            blocks += [_rates_table(column, bounds), *_without_rates(column, bounds)]
    first = next(iter(listed_rates(model.fairness)), model.certificate)
    said = {line for bound in listed_bounds(model.segments) for line in bound.assumptions}
    further = [line for line in first.assumptions if line not in said]
    if further:
        blocks.append(Bullets(further, "These bounds also assume:"))
    return [Section("Fairness", blocks, "summary")]


def _without_rates(column: str, bounds: Certificates) -> list[Block]:
    evidence = evidence_of(bounds[0])
    if not isinstance(evidence, Disparity) or not evidence.unbounded:
        return []
    return [
        f"The gaps and ratios allow any rate for {counted(evidence.unbounded, 'further segment')} "
        f"of {quoted(column)}, too rare to name or absent from the certifying rows. To narrow "
        "them, merge such segments with others."
    ]


def _rates_table(column: str, bounds: Certificates) -> TableBlock:
    names = [rate.quantity for rate in RATES]
    cells = {
        (key.slice, key.label): _cell(bound) for key, bound in zip(bounds.keys, bounds, strict=True)
    }
    segments = sorted({key.slice for key in bounds.keys if key.slice is not None})
    rows = [(segment, *(cells[segment, name] for name in names)) for segment in segments]
    if len(segments) > 1:
        rows.append(("largest gap", *(cells[None, f"gap in {name}"] for name in names)))
        rows.append(("least ratio", *(cells[None, f"ratio of {name}"] for name in names)))
    return TableBlock((column, *names), rows)


def _cell(bound: Certificate) -> str:
    lower = bound.figure(bound.lower, "down")
    upper = bound.figure(bound.upper, "up")
    return f"{observed_in(bound)} ({lower} to {upper})"
