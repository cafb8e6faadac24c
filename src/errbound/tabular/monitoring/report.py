"""What a watch on a model says."""

from collections.abc import Sequence
from typing import Any

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.shift import Breach, Shift
from errbound.report.blocks import Block, Facts, Picture, Report, Section, TableBlock, plot
from errbound.report.text import chance
from errbound.tabular.monitoring.events import certified_rate
from errbound.tabular.monitoring.streams import Stream
from errbound.tabular.monitoring.watch import ALL_ROWS, Alarm, ModelWatch
from errbound.wording import confidence, counted, percent, quoted

_MOST_SHOWN = 12
_MOST_DRAWN = 40
_SHIFT_ALONE = "That is a shift. It proves no loss of accuracy, which only labels can show."


def alarm_headline(claim: Certificate) -> str:
    """State one alarm, or that the test behind a certificate has not rung."""
    test = evidence_of(claim)
    assert isinstance(test, Shift | Breach)
    if not test.rings(claim.delta):
        return "No alarm: no change is proven. That does not show that there is none."
    sure = f"with {confidence(claim.delta)} confidence"
    where = _where(test)
    moved = "fell below" if test.higher_is_better else "rose above"
    if isinstance(test, Shift):
        limit = claim.figure(test.limit, "up" if test.higher_is_better else "down")
        return f"Shift alarm: {sure}, the chance that {test.event}{where} {moved} {limit}."
    limit = claim.figure(test.limit, "down" if test.higher_is_better else "up")  # as certified
    what = f"{test.quantity} {test.subject}".strip()
    return f"Limit alarm: {sure}, the expected {what}{where} {moved} its certified limit, {limit}."


def _where(test: Shift | Breach) -> str:
    return (
        f", where {quoted(test.segment[0])} is {quoted(test.segment[1])}," if test.segment else ""
    )


def watch_report(watch: ModelWatch, more: Sequence[tuple[str, str]] = ()) -> Report:
    """`more` adds figures."""
    certificates = watch.certificates()
    alarms = watch.alarms()
    opening: list[Block] = []
    if alarms:
        heads = ("what moved", "certified", "since then", "from about row", "proven at row")
        rows = [_row(alarm, stream.tests[place]) for alarm, stream, place in alarms]
        opening.append(TableBlock(heads, rows, most=_MOST_SHOWN, to_see_all="--json has them all"))
        opening.append(_meaning(watch, [alarm for alarm, _, _ in alarms]))
    opening.append(Facts([*_facts(watch), *more]))
    pictures = [_picture(*entry) for entry in alarms[:_MOST_DRAWN]]
    return Report(
        "Monitor",
        alarm_headline(certificates[0]),
        certificates,
        list(watch.notices_by_topic().values()),
        opening,
        [Section("Each alarm through time", pictures)] if pictures else [],
        spending=[_spending(watch)],
    )


def _row(alarm: Alarm, test: Shift | Breach) -> list[str]:
    claim = alarm.certificate
    if isinstance(test, Shift):
        before = certified_rate(test.certified_count, test.certified_units)
    elif test.higher_is_better:
        before = f"at least {claim.figure(test.limit, 'down')}"
    else:
        before = f"at most {claim.figure(test.limit, 'up')}"
    what = alarm.what + _where(test).removesuffix(",")
    return [what, before, claim.figure(alarm.observed), f"{alarm.since:,}", f"{alarm.row:,}"]


def _meaning(watch: ModelWatch, alarms: Sequence[Alarm]) -> str:
    sentences = []
    if any(alarm.kind != "limit" for alarm in alarms):
        points = f"{100 * watch.tolerance:g} points"
        sentences.append(f"Each rate moved by more than {points} from the certified population's.")
    if all(alarm.kind != "limit" for alarm in alarms):
        sentences.append(_SHIFT_ALONE)
    sentences.append("The start and the figure since then are estimates.")
    return " ".join(sentences)


def _facts(watch: ModelWatch) -> list[tuple[str, str]]:
    rows = [("Rows", f"{watch.shifts.rows:,}")]
    if watch.shifts.repeats:
        groups = counted(watch.shifts.rows - watch.shifts.repeats, "group")
        rows = [("Rows", f"{watch.shifts.rows:,}, in {groups}")]
    if watch.reference:
        inputs = counted(len(set(watch.reference.columns) - set(watch.ignore)), "input")
        points = f"{100 * watch.tolerance:g} points"
        rows.append(("Shifts watched", f"{inputs} and the answers, for a move of over {points}"))
    if watch.slices:
        rows.append(("Slices", f"{len(watch.slices):,}, by {quoted(watch.by)}"))
    if watch.has_labels:
        claim = watch.fitted.certificate
        rows.append(("Limit watched", f"{claim.title}, {claim.bounds_in_words}"))
        observed = observed_quantity(watch)
        seen = "" if observed is None else f", with {claim.figure(observed)} observed"
        rows.append(("Labelled rows", f"{watch.limit.rows:,}{seen}"))
    if watch.waiting:
        rows.append(("Waiting for labels", f"{watch.waiting:,}"))
    rows.append(("Chance of a false alarm", f"at most {chance(watch.delta)}, however long it runs"))
    if watch.has_labels:
        unchanged = chance(*deltas_if_unchanged(watch))
        rows.append(
            ("", f"{unchanged} of an alarm with no change, as the certificate may be false")
        )
    return rows


def deltas_if_unchanged(watch: ModelWatch) -> list[float]:
    """Return the chances that add up to that of an alarm on the certified population itself."""
    deltas = [watch.delta]
    if watch.has_labels:
        deltas.append(watch.fitted.certificate.delta)
        if watch.by in watch.fitted.segments:  # whose bounds have a delta of their own
            deltas.append(watch.fitted.certificate.delta)
    return deltas


def observed_quantity(watch: ModelWatch) -> float | None:
    """Return the certified quantity on all the labelled rows that count. It is an estimate."""
    stream = watch.limit.streams.get(ALL_ROWS)
    if stream is None or not stream.latest.n:
        return None
    return stream.tests[0].unscaled(stream.latest.totals[0] / stream.latest.n)


def _picture(alarm: Alarm, stream: Stream, place: int) -> Picture:
    test = stream.tests[place]
    edges, means = stream.means(place)
    where = _where(test).removesuffix(",")
    if isinstance(test, Shift):
        caption = f"The share of rows in which {alarm.what}{where}."
        certified = alarm.certified
    else:
        caption = f"The observed {alarm.what}{where}."
        certified = None
    draw = plot("alarm", edges, means, certified, test.limit, alarm.row, alarm.certificate.is_share)
    return Picture(draw, f"{caption} Each step is a stretch of rows.", 2.4)


def _spending(watch: ModelWatch) -> str:
    slices = " Slices share each half with all rows." if watch.by else ""
    return (
        f"Delta is the chance of any false alarm, here {percent(watch.delta, 'up')}. Half is kept "
        "for the certified limit. The other half is shared among all the events and both "
        f"directions, and covers their rates on the certifying rows too.{slices}"
    )


def watch_record(watch: ModelWatch) -> dict[str, Any]:
    alarms = [alarm for alarm, _, _ in watch.alarms()]
    return {
        "certificate": watch.certificates()[0].to_dict(),
        "alarm": bool(alarms),
        "alarms": [a._asdict() | {"certificate": a.certificate.to_dict()} for a in alarms],
        "rows": watch.shifts.rows,
        "repeated_group_rows": watch.shifts.repeats,
        "labelled_rows": watch.limit.rows,
        "waiting_rows": watch.waiting,
        "observed": observed_quantity(watch),
        "tolerance": watch.tolerance,
        "delta_if_unchanged": min(sum(deltas_if_unchanged(watch)), 1.0),
        "notices": list(watch.notices_by_topic().values()),
    }
