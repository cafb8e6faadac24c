"""What an audit of several routes comes to, in words and as a record."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from errbound.audit import ROUTES, audit_route, select
from errbound.report.text import table
from errbound.simulate import Finding
from errbound.simulate.auditing import TRIALS
from errbound.simulate.finding import MISS
from errbound.wording import confidence, counted, listed, one_line, percent

Findings = Mapping[str, Finding]


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of `run_audit`. It is true if no route was caught, and every invalid one was.

    Attributes
    ----------
    findings
        The false certificates that were counted, by the route's name.
    delta, seed
        As they were given.

    Examples
    --------
    >>> from errbound import run_audit
    >>> run_audit("certify-counts", trials=20).findings["certify-counts"].trials
    20
    """

    findings: Findings
    delta: float
    seed: int

    def __bool__(self) -> bool:
        return passed(self.findings)

    def __repr__(self) -> str:
        return one_line(self, verdict(self.findings, self.delta))

    def __str__(self) -> str:
        return as_text(self.findings, self.delta)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, as `errbound audit --json` prints it."""
        return as_record(self.findings, self.delta, self.seed)


def run_audit(
    *routes: str,
    trials: int = TRIALS,
    seconds: float = 10,
    delta: float = 0.05,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Audit:
    """Count errbound's false certificates on distributions where the truth is known.

    Parameters
    ----------
    *routes
        Names or patterns, such as "fit" or "compare-*". The default is all of them.
    trials
        How many samples to draw for each route.
    seconds
        The CPU time after which a route stops short of its trials; infinity is no limit.
    delta
        The chance of a false certificate. A larger one shows a fault in fewer trials.
    seed
        Seeds the samples.
    n_jobs
        How many cores to use; -1 is all. No trial depends on it.

    Returns
    -------
    Audit
        The findings. It prints as the command's table.

    Examples
    --------
    >>> from errbound import run_audit
    >>> run_audit("certify-counts", trials=20)
    <Audit: No route was found false more than 5% of the time (1 audited)>
    """
    findings = {
        name: audit_route(name, delta, trials=trials, seed=seed, n_jobs=n_jobs, seconds=seconds)
        for name in select(routes)
    }
    return Audit(findings, delta, seed)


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
