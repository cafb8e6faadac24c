"""The parts that every page has, around what its kind of result has to say."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from msgspec import UNSET

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.change import Change
from errbound.guarantee.projection import FACTORS
from errbound.report import plots
from errbound.report.blocks import (
    Beside,
    Block,
    Bullets,
    Code,
    Facts,
    Picture,
    Section,
    Story,
    TableBlock,
)
from errbound.report.record import SEALED, record_of, with_record
from errbound.report.render import render
from errbound.report.text import chance


@dataclass(frozen=True)
class PageOptions:
    """The files that a page names in its commands, and the gate that the result faced."""

    page: str
    data: str | None = None
    out: str | None = None
    require: float | None = None


def page_of(story: Story, setting: PageOptions) -> str:
    main = story.certificates[0]
    record = record_of([*story.certificates, *story.further, *story.segments], story.record)
    opening = [
        _meaning(main),
        *_gate(story.gated or [main], setting.require),
        Bullets(story.notices, "Notices", warning=True),
        Bullets(story.assumptions, "It assumes the following, which no calculation can check:"),
        *story.opening,
    ]
    sections = [
        *story.sections,
        *_more_labels(main),
        Section("How delta was spent", story.spending or _spending(main, story)),
        Section("How to verify it", _verifying(story, setting, bool(record))),
    ]
    page = render(
        "page.html",
        kind=" \N{MIDDLE DOT} ".join(filter(None, (story.kind, setting.data))),
        headline=story.headline,
        opening=opening,
        sections=sections,
        version=version("errbound"),
    )
    return page if record is None else with_record(page, record)


def _meaning(certificate: Certificate) -> str:
    if certificate.inputs.get("route") == Change.__struct_config__.tag:
        return (
            "The claim is about the rows that were watched. However they depend on each other, "
            f"the chance of ever making a false claim is at most {chance(certificate.delta)}."
        )
    if "period" in certificate.inputs:
        return (
            f"The model was trained on earlier {certificate.unit}s, and the claim is about the "
            "population of the last period. Whatever that is like, at most "
            f"{chance(certificate.delta)} of samples lead this method to a false claim. Later "
            f"{certificate.unit}s may differ, so watch them with errbound monitor."
        )
    drawn = " The predictor draws at random, and the claim is about its average."
    return (
        f"The claim is about new {certificate.unit}s from the same population. Whatever that "
        f"population is like, at most {chance(certificate.delta)} of samples lead this method to "
        "a false claim." + drawn * (certificate.predictor == "randomised")
    )


def _gate(certificates: Sequence[Certificate], require: float | None) -> list[Block]:
    if require is None:
        return []
    first, sign = certificates[0], -1 if certificates[0].higher_is_better else 1
    asked = f"{'at least' if sign < 0 else 'at most'} {first.figure(require)}"
    failed = [c for c in certificates if sign * c.worst > sign * require]
    if not failed:
        judged = f" by the true {first.title}" * (len(certificates) == 1 and bool(first.subject))
        return [f"The requirement of {asked} is met{judged}."]
    lines = [f"True {c.title} is only shown to be {c.bounds_in_words}." for c in failed]
    return [Bullets(lines, f"The requirement of {asked} is not met", warning=True)]


def _more_labels(certificate: Certificate) -> list[Section]:
    if (forecast := evidence_of(certificate).project(certificate.delta)) is None:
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
    picture = Picture(partial(plots.projection, certificate), "Only the square is certified.")
    table = TableBlock((f"labelled {certificate.unit}s", "projected bound"), rows)
    return [Section("What more labels might do", [words, Beside([picture, table])])]


def _spending(certificate: Certificate, story: Story) -> list[Block]:
    kinds = {"class": story.further, "segment": story.segments}
    further = {name: found[0].delta for name, found in kinds.items() if found}
    delta, rows = certificate.delta, [(s.purpose, chance(s.delta)) for s in certificate.delta_split]
    words = f"Delta is the chance of a false claim, here {chance(delta)}. "
    if len(rows) == 1 and not further:
        return [words + "All of it went to this one bound."]
    if len(rows) > 1:
        words += "It is shared, so that the claim holds whichever of these was picked. "
    total = len(rows)
    rows.append(("the claim at the top, in all", chance(delta)))
    if further:
        each = " each" * (len(further) > 1)
        words += f"The bounds by {' and by '.join(further)}{each} have a separate delta. "
        rows += [(f"the bounds by {name}, in all", chance(own)) for name, own in further.items()]
        both = chance(delta, *further.values())
        words += f"The chance that either they or the claim are false is at most {both}."
    marked = [place >= total for place in range(len(rows))]
    return [words.strip(), TableBlock(("spent on", "delta"), rows, marked)]


def _verifying(story: Story, setting: PageOptions, has_record: bool) -> list[Block]:
    main, blocks = story.certificates[0], list[Block]()
    recountable = story.needs_model or evidence_of(main).source is not UNSET
    if has_record:
        blocks += [
            "This page carries its certificates. The command below recomputes their bounds from "
            f"their counts and prints the claim. {SEALED} That is no signature: it does not show "
            "who wrote the page.",
            _command(setting.page),
        ]
    stored = setting.page if has_record and not story.needs_model else setting.out
    if recountable or not has_record:
        words = "To count again from the data:" if recountable else "To recompute the bounds:"
        if stored is None:
            stored = "MODEL" if story.needs_model else "RECORD"
            words = f"{words[:-1]}, with {stored} as stored by --out or from Python:"
        data = [setting.data or "DATA"] * recountable
        judged = " --qrels QRELS" * bool((evidence_of(main).source or {}).get("qrels"))
        blocks += [words, _command(stored, *data, ending=judged)]
    digests = (("Model digest", main.model_digest), ("Data digest", main.data_digest))
    known = [(name, digest) for name, digest in digests if digest]
    return [*blocks, Facts(known)] if known else blocks


def _command(*paths: str, ending: str = "") -> Code:
    safe = [f"./{path}" if path.startswith("-") and path != "-" else path for path in paths]
    return Code([shlex.join(["errbound", "verify", *safe]) + ending])
