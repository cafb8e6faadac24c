"""What an audit of several routes comes to, in words and as a record."""

import re
from collections.abc import Mapping
from typing import Any

from errbound.audit import ROUTES
from errbound.report.text import table
from errbound.simulate import Finding
from errbound.simulate.finding import MISS
from errbound.wording import confidence, counted, listed, percent

Findings = Mapping[str, Finding]


def failed(findings: Findings) -> list[str]:
    """Name the product's routes that were caught."""
    return [name for name, finding in findings.items() if ROUTES[name].valid and finding.caught]


def missed(findings: Findings) -> list[str]:
    """Name the invalid procedures that were not."""
    return [
        name for name, finding in findings.items() if not (ROUTES[name].valid or finding.caught)
    ]


def passed(findings: Findings) -> bool:
    return not failed(findings) and not missed(findings)


def verdict(findings: Findings, delta: float) -> str:
    valid = sum(ROUTES[name].valid for name in findings)
    invalid = len(findings) - valid
    often = f"false more than {100 * delta:g}% of the time"
    parts = []
    names = failed(findings)
    if names:
        parts.append(f"Failed: {listed(names)} {'is' if len(names) == 1 else 'are'} {often}.")
    elif valid:
        parts.append(f"No route was found {often} ({valid:,} audited).")
    names = missed(findings)
    if names:
        parts.append(
            f"The audit did not catch {listed(names)}, so it is too weak; raise --trials or "
            "--seconds."
        )
    elif invalid:
        parts.append(f"Every invalid procedure was caught ({invalid:,} audited).")
    return " ".join(parts)


def as_record(findings: Findings, delta: float, seed: int) -> dict[str, Any]:
    return {
        "verdict": verdict(findings, delta),
        "passed": passed(findings),
        "delta": delta,
        "seed": seed,
        "routes": [
            {"name": name, "about": ROUTES[name].about, "valid": ROUTES[name].valid}
            | finding.to_dict()
            for name, finding in findings.items()
        ],
    }


def as_text(findings: Findings, delta: float) -> str:
    """The table is also Markdown."""
    interval = f"{confidence(MISS)} interval"
    header = ["route", "trials", "false", "rate", interval, "detects", "slack", "caught"]
    rows = [header, *(_row(name, finding) for name, finding in findings.items())]
    head, *body = (f"| {line[2:]} |" for line in table(rows, right=True, between=" | "))
    lines = [verdict(findings, delta), "", head, re.sub(r"(?<!\|)[^|](?!\|)", "-", head), *body]
    lines += [
        "",
        "Caught means false more often than delta allows, beyond what chance explains.",
        "Detects is the least failure rate that so many trials would catch nine times in ten.",
        "Slack is the mean distance from the truth to the bound, on the safe side.",
    ]
    capped = sum(finding.capped for finding in findings.values())
    if capped:
        lines.append(f"The time limit cut {counted(capped, 'route')} short.")
    return "\n".join(lines)


def _row(name: str, finding: Finding) -> list[str]:
    return [
        name,
        f"{finding.trials:,}",
        f"{finding.false:,}",
        f"{finding.rate:.1%}",
        finding.interval_in_words,
        "nothing" if finding.detectable is None else percent(finding.detectable, "up"),
        "" if finding.mean_slack is None else f"{finding.mean_slack:.3f}",
        "yes" if finding.caught else "no",
    ]
