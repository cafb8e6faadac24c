"""Checking the comparisons that earlier releases stored.

Their verdicts have no digest, but their wording is fixed, so it is written out here. The earliest
also state no ranks, and their reports list only certificates.
"""

import ast
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, cast

import numpy as np

from errbound.certified import Check
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.comparison import Difference, PairedDifferences, set_nats
from errbound.guarantee.graded import scaled, scaling_error
from errbound.guarantee.slices import slice_words
from errbound.guarantee.tally import Values
from errbound.report.legacy import table_rows
from errbound.report.record import VisiblePage
from errbound.results.files.stated_comparison import (
    FaultError,
    StatedComparison,
    same,
    stated_standings,
)
from errbound.results.gate import Gate
from errbound.results.pairs import mean_of
from errbound.results.standings import Comparison, Standing
from errbound.wording import confidence, in_unit, listed, printable, quoted


def released_verdict(comparison: Comparison) -> str | None:
    """Return the verdict that a record without a digest must have, or None if it needs a digest."""
    leader = comparison.certificate
    if leader.assumed_range or leader.on_distinct_rows or leader.group_column is not None:
        return None
    if comparison.gate is None:
        return _ranking_verdict(comparison, _narrowing(leader.scope, leader))
    if comparison.gate.failed_guards:
        return None
    return _gate_verdict(comparison.gate)


def _narrowing(scope: str, certificate: Certificate) -> str:
    words = f" {scope}" if scope else ""
    if certificate.unit == "group":
        words += ", averaged over groups"
    return words


def _more_units(count: int, certificate: Certificate) -> str:
    units = "groups" if certificate.unit == "group" else "items"
    return f"About {count:,} more {units} would decide"


def _ranking_verdict(comparison: Comparison, scope: str) -> str:
    leader = comparison.certificate
    left = comparison.may_be_best
    n_models = len(comparison.standings)
    if comparison.best is not None:
        place = f"the best of {n_models:,} models"
        if n_models == 2:
            place = f"better than {quoted(comparison.standings[1].name)}"
        return f"{quoted(left[0])} is {place}{scope}, with {confidence(leader.delta)} confidence."
    if n_models == 2:
        verdict = f"Cannot tell whether {quoted(left[0])} or {quoted(left[1])} is better{scope}."
    else:
        verdict = (
            f"Cannot tell which of {n_models:,} models is best{scope}: "
            f"{len(left):,} may be ({listed(left, 3)})."
        )
    if comparison.more_items is not None:
        between = " between the top two" if n_models > 2 else ""
        return f"{verdict} {_more_units(comparison.more_items, leader)}{between}."
    if comparison.has_gaps:
        return f"{verdict} The gaps could hide either answer, so complete the results."
    return f"{verdict} The top two are level, so more items may never decide."


def _gate_verdict(gate: Gate) -> str:
    deciding = [check for check in gate.checks if check.outcome == gate.outcome]
    check = deciding[0]
    if gate.outcome == "undecided":
        check = max(deciding, key=lambda check: check.more_items or float("inf"))
    certificate = check.certificate
    margin = _margin(gate.margin, certificate)
    within = f"no more than {margin} worse than" if gate.margin else "no worse than"
    sure = f"with {confidence(gate.delta)} confidence"
    model = quoted(check.model)
    scope = certificate.scope
    n_slices = len({check.slice for check in deciding})
    if gate.passed and n_slices > 1:
        scope = f"in each of {n_slices:,} slices" + scope.removeprefix(slice_words(check.slice))
    baseline = quoted(gate.baseline) + _narrowing(scope, certificate)
    if gate.passed:
        n_models = len({check.model for check in deciding})
        who = f"{model} is" if n_models == 1 else f"all {n_models:,} challengers are"
        return f"Passed: {who} {within} {baseline}, {sure}."
    if gate.outcome == "worse":
        beyond = f"more than {margin} worse" if gate.margin else "worse"
        verdict = f"Failed: {model} is proven {beyond} than {baseline}, {sure}."
    else:
        verdict = f"Not passed: cannot tell whether {model} is {within} {baseline}."
        if check.more_items is not None:
            verdict += f" {_more_units(check.more_items, certificate)}."
        else:
            level = "It is right at the margin" if gate.margin else "They are level"
            verdict += f" {level}, so more items may never decide."
    if len(deciding) > 1:
        state = "failed" if gate.outcome == "worse" else "are undecided"
        verdict += f" In all, {len(deciding):,} of {len(gate.checks):,} checks {state}."
    return verdict


def _margin(margin: float, certificate: Certificate) -> str:
    exact = Decimal(repr(margin))
    if not certificate.is_share:
        return in_unit(f"{exact.normalize():f}", certificate.measure)
    points = f"{(100 * exact).normalize():f}"
    return "1 point" if points == "1" else f"{points} points"


def checks_without_units(stated: StatedComparison) -> tuple[list[Check], list[str]]:
    """Check a record that holds only the models' certificates and their gaps to the leader."""
    standings = stated_standings(stated)
    leads = [
        PairedDifferences.of(cast(Difference, evidence_of(s.difference)), first=False)
        for s in standings
        if s.difference
    ]
    if stated.gate or stated.slices or leads[0].method not in ("signs", "betting"):
        raise FaultError("the record lacks its ranks, and the values that they were drawn from")
    comparison = Comparison(standings, stated.more_items, stated.p_value, ())
    faults = []
    unknown = []
    for standing, stays in zip(standings, _who_stays(standings, leads), strict=True):
        if stays is None:
            unknown.append(standing.name)
        elif stays != standing.may_be_best:
            faults.append(
                f"{quoted(standing.name)} has may_be_best = {standing.may_be_best}, but the "
                f"evidence gives {stays}"
            )
    verdict = _ranking_verdict(comparison, "")
    if stated.verdict != verdict:
        faults.append(
            f"the record has verdict = {stated.verdict!r}, but its marks give {verdict!r}"
        )
    chance = leads[0].sign_test() if len(leads) == 1 else None
    if stated.p_value is not None and not same(stated.p_value, chance):
        faults.append(
            f"the record has p_value = {stated.p_value!r}, but its counts give {chance!r}"
        )
    unchecked = []
    if comparison.best is None:
        unchecked.append("the forecast of more items")
    if unknown:
        unchecked.append(
            f"whether {listed(unknown)} may be best, and so the verdict: this record holds too "
            "little to test every pair of models; run `errbound compare` again"
        )
    known = f"{len(standings) - len(unknown):,} of {len(standings):,}"
    done = (
        f"the marks of {known} models follow from the certificates, and the verdict from the marks"
    )
    return [Check(False, fault) for fault in faults] or [Check(True, done)], unchecked


def _who_stays(
    standings: Sequence[Standing], leads: Sequence[PairedDifferences]
) -> list[bool | None]:
    """Test the pairs as such a record's were tested. None stands for a model left in doubt."""
    main = standings[0].certificate
    nats = set_nats(len(standings), 1)
    tallies = [mean_of(standing.certificate).tallies[0] for standing in standings]
    observed = [standing.certificate.observed for standing in standings]
    if leads[0].method == "signs":  # only the leader's counts against each model are known
        stays: list[bool | None] = [True]
        for model, lead in enumerate(leads, 1):
            if lead.proves_better(main.delta, nats):
                stays.append(False)
            elif any(rival != observed[model] for rival in observed[1:model]):
                stays.append(None)
            else:
                stays.append(True)
        return stays
    kept = [tally for tally in tallies if isinstance(tally, Values) and tally.keyed]
    if len(kept) < len(tallies):
        return [True, *[None] * len(leads)]
    losses = np.array([scaled(t.unpack(), t.span, flip=main.higher_is_better) for t in kept])
    edge = 0.5 - 2 * scaling_error(main.range, kept[0].roundings)
    means = losses.mean(axis=1)

    def beats(rival: int, model: int) -> bool:
        shares = (1 + losses[rival] - losses[model]) / 2
        gaps = PairedDifferences(shares, np.ones(len(shares)), "betting", edge, kept[0].seed)
        return bool(means[rival] < means[model]) and gaps.proves_better(main.delta, nats)

    return [not any(beats(rival, model) for rival in range(model)) for model in range(len(kept))]


def leaderboard_on(
    page: VisiblePage, record: dict[str, Any]
) -> tuple[dict[str, Any], list[Check]] | None:
    """Return the record that the page amounts to and its rows' faults, if it is a comparison's."""
    listed = [record.get("certificate", record), *record.get("certificates", ())]
    certificates = list(map(Certificate.from_dict, listed))
    if not any(c.quantity.startswith("difference in") for c in certificates) or "verdict" in record:
        return None
    models = (len(certificates) + 1) // 2
    rows = [row for row in table_rows(page) if len(row) == 5]
    if len(rows) != models:
        return record, [Check(False, f"the page does not list the {models:,} models of its record")]
    entries = []
    faults = []
    for place, row in enumerate(rows):
        certificate = certificates[place]
        gap = certificates[models + place - 1] if place else None
        name = (
            row[0]
            if certificate.subject == f"of {quoted(row[0])}"
            else _name_in(certificate.subject)
        )
        cells = [
            certificate.figure(certificate.observed),
            _interval(certificate),
            _interval(gap) if gap else "",
        ]
        if row[1:4] != cells or not row[0].startswith(printable(name).removesuffix("...")):
            faults.append(Check(False, f"the page's row for {quoted(name)} is not its record's"))
        entries.append(
            {
                "name": name,
                "may_be_best": row[4] == "yes",
                "certificate": listed[place],
                "difference": gap.to_dict() if gap else None,
            }
        )
    left = [entry["name"] for entry in entries if entry["may_be_best"]]
    more = re.search(r"About (\d[\d,]*) more \w+ would decide[ a-z]*\.$", page.headline)
    return record | {
        "verdict": page.headline,
        "best": left[0] if len(left) == 1 else None,
        "may_be_best": left,
        "more_items": int(more[1].replace(",", "")) if more else None,
        "models": entries,
    }, faults


def _name_in(subject: str) -> str:
    """Undo the quoting of a name that the page shows in another way."""
    try:
        return str(ast.literal_eval(subject.removeprefix("of ")))
    except (ValueError, SyntaxError):
        return subject


def _interval(certificate: Certificate) -> str:
    lower = certificate.figure(certificate.lower, "down")
    return f"{lower} to {certificate.figure(certificate.upper, 'up')}"
