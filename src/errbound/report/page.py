"""A report as one HTML page, which needs no other file, no script and no network.

To what the result has to say, the page adds what the claim means, what more labels might do, how
to verify it, and how delta was spent.
"""

import shlex
from dataclasses import dataclass, replace
from importlib.metadata import version

from msgspec import UNSET

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.change import Change
from errbound.guarantee.projection import FACTORS
from errbound.report.blocks import (
    Beside,
    Block,
    Code,
    Facts,
    Picture,
    Report,
    Section,
    TableBlock,
    plot,
)
from errbound.report.certificates import unit_name, with_requirement
from errbound.report.record import SEALED, record_of, with_record
from errbound.report.templating import render
from errbound.report.text import chance


@dataclass(frozen=True)
class PageOptions:
    """The files that a page names in its commands, and the gate that the result faced."""

    page: str
    data: str | None = None
    out: str | None = None
    require: float | None = None


def as_page(report: Report, options: PageOptions) -> str:
    if not report.certificates:  # there is no claim to explain or to verify
        parts = {"opening": report.opening, "sections": report.sections, "appendix": ()}
        about = {"kind": report.kind, "headline": report.headline, "version": version("errbound")}
        return render("page.html", **about, **parts)
    main = report.certificates[0]
    record = record_of([*report.certificates, *report.further, *report.segments], report.record)
    report = with_requirement(report, options.require)
    if not report.spending:
        report = replace(report, spending=_spending(report))
    verifying = Section("How to verify it", _verifying(report, options, record is not None))
    # A comparison forecasts its own verdict, which the leader's bound does not decide.
    outlook = _more_labels(main) if report.record is None else []
    page = render(
        "page.html",
        kind=" \N{MIDDLE DOT} ".join(filter(None, (report.kind, options.data))),
        headline=report.headline,
        opening=[*report.opening, report.warnings, _meaning(main), report.assumptions],
        sections=[*report.summary, *report.details, *outlook, verifying],
        appendix=report.appendix,
        version=version("errbound"),
    )
    return page if record is None else with_record(page, record)


def _meaning(certificate: Certificate) -> str:
    risk = chance(certificate.delta)
    units = f"{unit_name(certificate)}s"
    if isinstance(evidence_of(certificate), Change):
        return (
            "The claim is about the rows that were watched. However they depend on each other, "
            f"the chance of ever making a false claim is at most {risk}."
        )
    if certificate.on_last_period:
        return (
            f"The model was trained on earlier {units}, and the claim is about the population of "
            f"the last period. Whatever that is like, at most {risk} of samples lead this method "
            f"to a false claim. Later {units} may differ, so watch them with errbound monitor."
        )
    words = (
        f"The claim is about new {units} from the same population. Whatever that population is "
        f"like, at most {risk} of samples lead this method to a false claim."
    )
    if certificate.predictor == "randomised":
        words += " The predictor draws at random, and the claim is about its average."
    return words


def _more_labels(certificate: Certificate) -> list[Section]:
    forecast = evidence_of(certificate).project(certificate.delta)
    if forecast is None:
        return []
    rows = [
        (f"{units:,}", f"about {certificate.figure(bound)}")
        for units, bound in zip(forecast.units[1:], forecast.bounds[1:], strict=True)
    ]
    words = (
        f"This is a projection and guarantees nothing. It supposes that the observed "
        f"{certificate.title} stays at {certificate.figure(forecast.rate)}, and new labels "
        "may move it either way. To size a study, use errbound plan."
    )
    if certificate.figure(forecast.rate) != certificate.figure(certificate.observed):
        words += " That is the pooled figure, so the luck of the kept fold is not carried forward."
    if len(rows) < len(FACTORS):
        words += " Sizes that would bring no gain are left out."
    picture = Picture(plot("projection", certificate), "Only the square is certified.")
    table = TableBlock((f"labelled {unit_name(certificate)}s", "projected bound"), rows)
    return [Section("What more labels might do", [words, Beside([picture, table])])]


def _spending(report: Report) -> list[Block]:
    """Say how delta was shared, and what the bounds by class and by segment add to it."""
    main = report.certificates[0]
    separate = {}
    if report.further:
        separate["class"] = report.further[0].delta
    if report.segments:
        separate["segment"] = report.segments[0].delta
    shares = [(share.purpose, chance(share.delta)) for share in main.delta_split]
    sentences = [f"Delta is the chance of a false claim, here {chance(main.delta)}."]
    if len(shares) == 1 and not separate:
        return [f"{sentences[0]} All of it went to this one bound."]
    if len(shares) > 1:
        sentences.append("It is shared, so that the claim holds whichever of these was picked.")
    totals = [("the claim at the top, in all", chance(main.delta))]
    if separate:
        have = "each have" if len(separate) > 1 else "have"
        either = chance(main.delta, *separate.values())
        sentences.append(f"The bounds by {' and by '.join(separate)} {have} a separate delta.")
        sentences.append(f"The chance that either they or the claim are false is at most {either}.")
        for name, delta in separate.items():
            totals.append((f"the bounds by {name}, in all", chance(delta)))
    marked = [False] * len(shares) + [True] * len(totals)
    return [" ".join(sentences), TableBlock(("spent on", "delta"), shares + totals, marked)]


def _verifying(report: Report, options: PageOptions, has_record: bool) -> list[Block]:
    main = report.certificates[0]
    source = evidence_of(main).source
    recountable = report.needs_model or source is not UNSET
    blocks: list[Block] = []
    if has_record:
        blocks.append(
            "This page carries its certificates. The command below recomputes their bounds from "
            f"their counts and prints the claim. {SEALED} That is no signature: it does not show "
            "who wrote the page."
        )
        blocks.append(_verify_command([options.page]))
    if recountable or not has_record:
        purpose = "To count again from the data" if recountable else "To recompute the bounds"
        stored = options.page if has_record and not report.needs_model else options.out
        if stored is None:
            stored = "MODEL" if report.needs_model else "RECORD"
            purpose += f", with {stored} as stored by --out or from Python"
        paths = [stored]
        if recountable:
            paths.append(options.data or "DATA")
        flags = ["--qrels", "QRELS"] if source and source.get("qrels") else []
        blocks += [f"{purpose}:", _verify_command(paths, *flags)]
    digests = (("Model digest", main.model_digest), ("Data digest", main.data_digest))
    known = [(name, digest) for name, digest in digests if digest]
    if known:
        blocks.append(Facts(known))
    return blocks


def _verify_command(paths: list[str], *flags: str) -> Code:
    safe = [f"./{path}" if path.startswith("-") and path != "-" else path for path in paths]
    return Code([shlex.join(["errbound", "verify", *safe, *flags])])
