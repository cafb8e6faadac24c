"""What `errbound plan` says. Each function returns the answer as a record and as text."""

import math
from functools import partial

from errbound.bounds import planning
from errbound.bounds.looks import level_after
from errbound.report.blocks import Facts, Report
from errbound.report.text import as_text
from errbound.wording import confidence, counted, percent

Answer = tuple[dict[str, object], str]


def labels(
    target: float,
    expected: float,
    delta: float,
    power: float = 0.8,
    candidates: int = 1,
    looks: int = 1,
) -> Answer:
    needed = planning.labels_needed(target, expected, delta, power, candidates, looks=looks)
    headline = (
        f"Label {counted(needed.labels, 'row')} to certify an error of at most {percent(target)}, "
        f"if the truth is {percent(expected)}."
    )
    rows = [
        ("Power", f"at least {percent(power)} for every n from {needed.labels:,}"),
        ("First reached", f"at {needed.first:,}; power then dips and recovers as n grows"),
        ("Errors allowed", f"{needed.errors_allowed:,} of {needed.labels:,}"),
    ]
    record: dict[str, object] = needed._asdict()
    if looks > 1:
        first = planning.labels_needed(target, expected, level_after([], looks, delta), power)
        record["first_look"] = first.labels
        rows += _sealing(looks, needed.labels, first.labels)
    else:
        rows.append(("Candidates", f"{candidates:,}"))
    return record, _text(headline, rows, delta)


def items(
    difference: float, disagreement: float, delta: float, power: float = 0.8, models: int = 2
) -> Answer:
    needed = planning.items_needed(difference, disagreement, delta, power, models)
    headline = (
        f"Run the models on the same {counted(needed, 'item')} to separate two whose errors "
        f"differ by {percent(difference)}."
    )
    rows = [
        ("Power", f"at least {percent(power)} for every n from {needed:,}"),
        ("Exactly one errs", f"on {percent(disagreement)} of items"),
        ("Test", f"the sign test of `compare --binary`, among {models:,} models"),
    ]
    return {"items": needed}, _text(headline, rows, delta)


def gate(
    margin: float,
    disagreement: float,
    delta: float,
    difference: float = 0.0,
    power: float = 0.8,
    tasks: int = 1,
    candidates: int = 1,
    looks: int = 1,
) -> Answer:
    items_needed = partial(
        planning.items_needed, difference, disagreement, power=power, margin=margin, tasks=tasks
    )
    needed = items_needed(delta, candidates=candidates, looks=looks)
    truth = "as good as the baseline"
    if difference:
        truth = f"{percent(abs(difference))} {'worse' if difference > 0 else 'better'}"
    headline = (
        f"Run both models on the same {counted(needed, 'item')} to pass a gate at a margin of "
        f"{percent(margin)}, if the new one is {truth}."
    )
    rows = [("Power", f"about {percent(power)}"), ("Disagreement", f"{disagreement:g}")]
    if tasks > 1:
        rows.append(("Tasks", f"{tasks:,}, with {counted(needed // tasks, 'item')} each"))
    if candidates > 1:
        rows.append(("Candidates", f"{candidates:,}"))
    record: dict[str, object] = {"items": needed}
    if looks > 1:
        first = items_needed(level_after([], looks, delta))
        record["first_look"] = first
        rows += _sealing(looks, needed, first)
    return record, _text(headline, rows, delta)


def _sealing(looks: int, needed: int, first: int) -> list[tuple[str, str]]:
    return [
        ("Seal", f"all {needed:,}, for {looks:,} looks with any answers; open items are extra"),
        ("First look", f"{first:,} would do"),
    ]


def rows_for_bits(target: float, expected: float, delta: float, bits: float) -> Answer:
    needed = planning.rows_needed(target, expected, bits, delta)
    return _rows(needed, f"a model of {bits:,g} bits", "Occam's", target, expected, delta)


def rows_for_vc(target: float, expected: float, delta: float, vc: int) -> Answer:
    needed = planning.rows_needed_vc(target, expected, vc, delta)
    return _rows(needed, f"a class of VC dimension {vc:,}", "Vapnik's", target, expected, delta)


def complexity(target: float, expected: float, delta: float, rows: int) -> Answer:
    bits = planning.bits_allowed(target, expected, rows, delta)
    candidates = math.floor(2**bits) if bits < 50 else None
    choice = f"about 10^{bits * math.log10(2):,.0f} candidates"
    if candidates is not None:
        choice = counted(candidates, "candidate") if candidates else "not even one candidate"
    headline = (
        f"With {counted(rows, 'row')}, {choice} can be tried at a target of {percent(target)}."
    )
    table = [("Observed error", f"at most {percent(expected)}")]
    if bits >= 0:
        table.append(("Model size", f"at most {math.floor(bits * 10) / 10:,.1f} bits"))
    return {"candidates": candidates, "bits": bits}, _text(headline, table, delta)


def _rows(
    needed: int, what: str, whose: str, target: float, expected: float, delta: float
) -> Answer:
    headline = f"With {counted(needed, 'row')}, {what} can be certified at {percent(target)}."
    table = [("Observed error", f"at most {percent(expected)}"), ("By", f"{whose} bound")]
    return {"rows": needed}, _text(headline, table, delta)


def _text(headline: str, rows: list[tuple[str, str]], delta: float) -> str:
    figures = Facts([*rows, ("Confidence", confidence(delta))])
    return as_text(Report("Plan", headline, opening=[figures]))
