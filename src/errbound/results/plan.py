"""What `errbound plan` says. Each function returns the answer as a record and as text."""

import math

from errbound.bounds import planning
from errbound.report.text import facts
from errbound.wording import confidence, counted, percent

Answer = tuple[dict[str, object], str]


def labels(
    target: float, expected: float, delta: float, power: float = 0.8, candidates: int = 1
) -> Answer:
    found = planning.labels_needed(target, expected, delta, power, candidates)
    headline = (
        f"Label {counted(found.labels, 'row')} to certify an error of at most {percent(target)}, "
        f"if the truth is {percent(expected)}."
    )
    rows = [
        ("Power", f"at least {percent(power)} for every n from {found.labels:,}"),
        ("First reached", f"at {found.first:,}; power then dips and recovers as n grows"),
        ("Errors allowed", f"{found.errors_allowed:,} of {found.labels:,}"),
        ("Candidates", f"{candidates:,}"),
    ]
    return found._asdict(), _page(headline, rows, delta)


def items(
    difference: float, disagreement: float, delta: float, power: float = 0.8, models: int = 2
) -> Answer:
    found = planning.items_needed(difference, disagreement, delta, power, models)
    headline = (
        f"Run the models on the same {counted(found, 'item')} to separate two whose errors "
        f"differ by {percent(difference)}."
    )
    rows = [
        ("Power", f"at least {percent(power)} for every n from {found:,}"),
        ("Exactly one errs", f"on {percent(disagreement)} of items"),
        ("Test", f"the sign test of `compare --binary`, among {models:,} models"),
    ]
    return {"items": found}, _page(headline, rows, delta)


def rows_for_bits(target: float, expected: float, delta: float, bits: float) -> Answer:
    found = planning.rows_needed(target, expected, bits, delta)
    return _rows(found, f"a model of {bits:,g} bits", "Occam's", target, expected, delta)


def rows_for_vc(target: float, expected: float, delta: float, vc: int) -> Answer:
    found = planning.rows_needed_vc(target, expected, vc, delta)
    return _rows(found, f"a class of VC dimension {vc:,}", "Vapnik's", target, expected, delta)


def complexity(target: float, expected: float, delta: float, rows: int) -> Answer:
    bits = planning.bits_allowed(target, expected, rows, delta)
    candidates = math.floor(2**bits) if bits < 50 else None
    choice = f"about 10^{bits * math.log10(2):,.0f} candidates"
    if candidates is not None:
        choice = counted(candidates, "candidate") if candidates else "not even one candidate"
    headline = (
        f"With {counted(rows, 'row')}, {choice} can be paid for at a target of {percent(target)}."
    )
    table = [("Observed error", f"at most {percent(expected)}")]
    if bits >= 0:
        table.append(("Model size", f"at most {math.floor(bits * 10) / 10:,.1f} bits"))
    return {"candidates": candidates, "bits": bits}, _page(headline, table, delta)


def _rows(
    found: int, what: str, whose: str, target: float, expected: float, delta: float
) -> Answer:
    headline = f"With {counted(found, 'row')}, {what} can be certified at {percent(target)}."
    table = [("Observed error", f"at most {percent(expected)}"), ("By", f"{whose} bound")]
    return {"rows": found}, _page(headline, table, delta)


def _page(headline: str, rows: list[tuple[str, str]], delta: float) -> str:
    return "\n".join([headline, "", *facts([*rows, ("Confidence", confidence(delta))])])
