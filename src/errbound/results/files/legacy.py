"""Checking the comparisons and sets of certificates that earlier releases stored.

Their verdicts have the first wording, which is written out here, and they do not say how their
files were read. The earliest also state no ranks, and their reports list only certificates.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice, permutations
from typing import Any, cast

import msgspec
import numpy as np

from errbound.certified import Check, DataFile
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.comparison import Difference, PairedDifferences, set_nats
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.auc import RankedPairs
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.overall import Averaging, Overall
from errbound.guarantee.graded import scaled, scaling_error
from errbound.guarantee.slices import slice_words
from errbound.guarantee.tally import Ones, Values
from errbound.report.legacy import table_rows
from errbound.report.record import VisiblePage
from errbound.results.files.request import ComparisonRequest
from errbound.results.files.stated_comparison import (
    FaultError,
    StatedComparison,
    same,
    stated_standings,
)
from errbound.results.gate import Gate
from errbound.results.pairs import has_gaps, mean_of
from errbound.results.ranking import pooled_words
from errbound.results.standings import Comparison, Pooling, Standing
from errbound.wording import confidence, in_unit, listed, printable, quoted

_MOST_LAYOUTS = 30  # that a recount tries


def released_verdict(comparison: Comparison) -> str | None:
    """Return the verdict that a record must have in the first wording, or None if that has none."""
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


def has_shortened_name(certificate: Certificate) -> bool:
    """Tell whether a name was cut short in a certificate that does not store it whole."""
    if evidence_of(certificate).full_names:
        return False
    return "..." in certificate.subject.removesuffix(certificate.scope)


def pooling_in_scope(leader: Certificate, n_slices: int) -> Pooling:
    """Return what a record without a `pooling` holds of it in the words of its scope."""
    mean = mean_of(leader)
    if isinstance(mean, Overall):
        for noun in ("task", "slice"):
            start = Averaging(mean.weighting, mean.independent, noun).words(len(mean.tallies))
            if leader.scope.startswith(start):
                return Pooling(noun, leader.scope.removeprefix(start).strip())
    if not n_slices and leader.scope.startswith("over "):  # its slices were taken out
        return Pooling()
    start = pooled_words(n_slices, leader.unit == "group")
    return Pooling(kept=leader.scope.removeprefix(start).strip())


def possible_requests(
    stated: StatedComparison,
    certificates: Sequence[Certificate],
    options: BoundOptions,
    data: DataFile,
) -> Iterator[ComparisonRequest]:
    """Yield the options that a record without a `source` may have been made with.

    A wrong guess does no harm, since the digest and the counts must then be the record's.
    """
    leader = certificates[0]
    binary = isinstance(mean_of(leader).tallies[0], Ones)
    pass_at = re.fullmatch(r"pass@(\d+)", leader.quantity)
    plain = ComparisonRequest(
        losses=not leader.higher_is_better,
        scores=leader.higher_is_better,
        baseline=stated.gate.baseline if stated.gate else None,
        margin=stated.gate.margin if stated.gate else 0.0,
        overall=getattr(mean_of(leader), "weighting", None),
        binary=binary,
        range=None if binary else leader.range,
        missing="worst",
        truth=data.target,
        group=data.group,
        pass_at=int(pass_at[1]) if pass_at else None,
        qrels=data.qrels is not None,
        bound=options.bound,
        seed=options.seed,
        delta=leader.delta,
    )
    if plain.qrels:
        yield msgspec.structs.replace(plain, missing=None)
        return
    for layout in islice(_possible_layouts(stated, data), _MOST_LAYOUTS):
        for missing in ("worst", "common"):
            yield msgspec.structs.replace(plain, missing=missing, **layout)


def _possible_layouts(stated: StatedComparison, data: DataFile) -> Iterator[dict[str, Any]]:
    """Yield roles for a table's columns, beginning with none declared."""
    from errbound.io.results import open_results

    yield {}
    try:
        columns = open_results(data.path, (), None, data.options, ()).names
    except InputError:  # such as a run's folder
        return
    models = {model.name for model in stated.models}
    spare = [name for name in columns if name not in (*models, data.target, data.group)]
    roles = ["by"] if stated.slices else []
    if not models <= set(columns):  # one column has all the results
        roles += ["value", "item"]
    for names in permutations(spare, len(roles)):
        layout: dict[str, Any] = dict(zip(roles, names, strict=True))
        if "value" not in layout:
            layout["ignore"] = tuple(name for name in spare if name not in names)
        yield layout


def filled_at_worst(request: ComparisonRequest, certificates: Sequence[Certificate]) -> bool:
    """Tell whether any gaps got the worst value in every claim, which leaves no trace of them."""
    return request.missing == "worst" and not any(map(has_gaps, certificates))


def released_subjects(fresh: Certificate) -> set[str]:
    """Return the subjects that a record without a `source` may have for a recounted claim."""
    unsaid = " on items that every model has a result for"  # it says so among its assumptions
    return {fresh.subject, fresh.subject.removesuffix(unsaid)}


def without_blocks(evidence: Evidence) -> Evidence:
    """Return an AUC or an overall figure as it was issued where nothing was dealt into blocks."""
    if isinstance(evidence, RankedPairs):
        return msgspec.structs.replace(evidence, blocks=msgspec.UNSET, coarse=msgspec.UNSET)
    if isinstance(evidence, Overall):
        return msgspec.structs.replace(evidence, seed=msgspec.UNSET)
    return evidence
