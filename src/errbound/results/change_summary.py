"""A drift alarm as text."""

from decimal import Decimal

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.change import Change
from errbound.report.summary import as_page
from errbound.report.text import facts
from errbound.results.monitor import Monitor
from errbound.wording import confidence, counted, in_unit


def describe_change(monitor: Monitor, more: list[tuple[str, str]]) -> str:
    claim, onset = monitor.certificate, monitor.estimated_change
    rows = [(f"Observed {claim.quantity}", f"{claim.figure(claim.observed)} over all rows"), *more]
    if onset is not None:
        since = f"{claim.figure(onset.observed)} observed since"
        rows.append(("Estimated start", f"row {onset.row:,}, with {since} (not certified)"))
    rows.append(("Watched", f"{counted(claim.n, 'row')}, by the {claim.theorem}"))
    return as_page(change_headline(claim), facts(rows), claim)


def change_headline(claim: Certificate) -> str:
    what = f"expected {claim.quantity}, given the rows before it, was {beyond_limit(claim)}"
    if Change.of(claim).rings(claim.delta):
        return (
            f"Alarm at row {claim.n:,}: with {confidence(claim.delta)} confidence, at least one "
            f"row's {what}{claim.condition}."
        )
    return (
        f"No alarm in {counted(claim.n, 'row')}: it is not proven that any row's {what}. "
        "That does not show that the limit is met."
    )


def describe_change_look(claim: Certificate) -> str:
    verdict = "alarm" if Change.of(claim).rings(claim.delta) else "no alarm"
    return f"After {counted(claim.n, 'row')}: {verdict}."


def beyond_limit(claim: Certificate) -> str:
    """Write the limit in full, since to round it would change the claim."""
    limit = Decimal(repr(float(claim.inputs["limit"])))
    limit, unit = (100 * limit, "%") if claim.is_share else (limit, claim.measure)
    figure = in_unit(f"{limit.normalize():f}", unit)
    return f"{'below' if claim.higher_is_better else 'above'} {figure}"
