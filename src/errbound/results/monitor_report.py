"""What a monitor says: its running bound, or its drift alarm."""

from collections.abc import Sequence
from decimal import Decimal

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.change import Change
from errbound.report.blocks import Facts, Report
from errbound.report.certificates import certificate_report
from errbound.results.monitor import Monitor
from errbound.wording import confidence, counted, in_unit


def monitor_report(monitor: Monitor, claim: Certificate, more: Sequence[tuple[str, str]]) -> Report:
    """`claim` is the monitor's certificate, narrowed to the rows kept. `more` adds figures."""
    if claim.n == 0:
        return Report(
            "Monitor", "No row is counted yet.", [claim], (), [Facts(more)] if more else []
        )
    if not monitor.detect_change:
        return certificate_report(claim, more)
    rows = [(f"Observed {claim.quantity}", f"{claim.figure(claim.observed)} over all rows"), *more]
    onset = monitor.estimated_change
    if onset is not None:
        since = f"{claim.figure(onset.observed)} observed since"
        rows.append(("Estimated start", f"row {onset.row:,}, with {since} (not certified)"))
    rows.append(("Watched", f"{counted(claim.n, 'row')}, by the {claim.theorem}"))
    return Report("Drift alarm", change_headline(claim), [claim], claim.notices, [Facts(rows)])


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


def describe_look(claim: Certificate, detect_change: bool) -> str:
    """Say in one line where a monitor stands."""
    if not detect_change:
        state = claim.bounds_in_words + claim.condition
    elif Change.of(claim).rings(claim.delta):
        state = "alarm"
    else:
        state = "no alarm"
    return f"After {counted(claim.n, 'row')}: {state}."


def beyond_limit(claim: Certificate) -> str:
    """Write the limit in full, since to round it would change the claim."""
    limit = Decimal(repr(float(Change.of(claim).limit)))
    unit = claim.measure
    if claim.is_share:
        limit *= 100
        unit = "%"
    side = "below" if claim.higher_is_better else "above"
    return f"{side} {in_unit(f'{limit.normalize():f}', unit)}"
