"""The --report option that several commands share."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from errbound.cli import output, streams
from errbound.errors import InputError

Option = Annotated[
    Path | None,
    Parameter(help="Also write one self-contained HTML page that shows the claim and its reasons."),
]


def check(report: Path | None, inputs: Iterable[Path | None], out: Path | None = None) -> None:
    """Find out before the work starts whether the page can be written, and would harm nothing."""
    output.check_output(report, inputs)
    if report and out and os.path.realpath(report) == os.path.realpath(out):
        raise InputError(f"--report and --out both name {report}; give each a file of its own")
    if report:
        streams.outlast_reader()


def write(
    report: Path | None,
    subject: object,
    *,
    data: Path | None = None,
    out: Path | None = None,
    require: float | None = None,
    **rows: Any,
) -> None:
    """Write the page, if one was asked for. `rows` are as in `write_report`.

    The page names files without their folders, since it is meant to be handed on.
    """
    if report is None:
        return
    from errbound.report.page import PageOptions
    from errbound.reporting import write_page

    names = [None if path is None or str(path) == "-" else path.name for path in (data, out)]
    write_page(subject, report, PageOptions(report.name, names[0], names[1], require), **rows)
    output.say(f"Wrote the report to {output.named(report)}.")
