"""What the commands share: the two streams, the progress bar and the --require gate."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from errbound.cli import streams
from errbound.errors import InputError
from errbound.wording import printable

if TYPE_CHECKING:
    from errbound.guarantee.certificate import Certificate
    from errbound.report.blocks import Report

DONE = 0
BAD_INPUT = 2
NOT_MET = 3
_notices_told: set[str] = set()
may_show_help = True  # a process that will show none is spared the work of laying it out


def say(message: str) -> None:
    """Write one line to stderr."""
    streams.write_aside(f"{printable(message)}\n")


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record, indent=2, allow_nan=False))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a callback that draws on stderr, or None if that is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stderr=False)
    task = bar.add_task(label, total=None)

    def update(done: int, steps: int) -> None:
        bar.update(task, completed=done, total=steps)
        if done < steps:
            bar.start()
        else:
            bar.stop()  # before any notice is written

    try:
        yield update
    finally:
        bar.stop()


def check_requirement(require: float | None, span: tuple[float, float] = (0, 1)) -> None:
    if require is None or span[0] <= require <= span[1]:
        return
    if span == (0, 1):
        raise InputError(f"--require is a share from 0 to 1, not {require:g}; for 5% use 0.05")
    raise InputError(f"--require must lie in the range {span[0]:g} to {span[1]:g}, not {require:g}")


def meets(certificate: Certificate, require: float | None) -> bool:
    """Tell whether the gate is passed, and say so if it is not. A score must be high enough."""
    from errbound.report.certificates import is_within, outlook

    if require is None or is_within(certificate, certificate.worst, require):
        return True
    say(f"Not met: {beside_limit(certificate, require, met=False)}.{outlook(certificate, require)}")
    return False


def beside_limit(certificate: Certificate, require: float, met: bool) -> str:
    higher = certificate.higher_is_better
    which = f" on {certificate.quantity} {certificate.subject}" if certificate.subject else ""
    bound = certificate.figure(certificate.worst, "down" if higher else "up")
    side = "below" if higher else "above"
    if met:
        side = f"not {side}"
    return f"the bound{which} is {bound}, {side} {certificate.figure(require)}"


def gate(certificates: Sequence[Certificate | None], require: float | None) -> int:
    """Return the exit status: every certificate must exist, and meet the requirement."""
    if require is not None and None in certificates:
        say("Not met: there is no certificate.")
        return NOT_MET
    passed = [meets(certificate, require) for certificate in certificates if certificate]
    return DONE if all(passed) else NOT_MET


def gate_gaps(certificates: Sequence[Certificate], require_gap: float | None) -> int:
    """Return the exit status: every gap between segments must be proven at most this."""
    if require_gap is None:
        return DONE
    from errbound.report.certificates import is_gap

    gaps = list(filter(is_gap, certificates))
    if not gaps:
        raise InputError("--require-gap needs two or more segments; name their column with --by")
    return gate(gaps, require_gap)


def check_gate(certificates: Sequence[Certificate], require: float | None) -> None:
    """Refuse a requirement that has no single meaning for these certificates."""
    if require is not None and len({(c.higher_is_better, c.range) for c in certificates}) > 1:
        raise InputError("one --require cannot serve both scores and losses; gate each on its own")
    check_requirement(require, certificates[0].range)


def notify(notices: Iterable[str]) -> None:
    """Write the notices that this command has not told yet."""
    for notice in notices:
        if notice not in _notices_told:
            _notices_told.add(notice)
            say(f"Notice: {notice}")


def forget_notices() -> None:
    _notices_told.clear()


def check_output(out: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that cannot be written. One that names stdout has it to itself."""
    from errbound.io.files import is_stdout, require_writable

    if out is not None:
        require_writable(out, filter(None, inputs))
        if is_stdout(out):
            streams.reserve_stdout(out)


def named(out: Path) -> str:
    """Return what messages call an output."""
    from errbound.io.files import is_stdout

    return "stdout" if is_stdout(out) else str(out)


def deliver(record: Mapping[str, object], text: str, as_json: bool, out: Path | None) -> None:
    """Print the answer, and store its JSON form in `out`."""
    from errbound.io.files import is_stdout, replacing

    if out is not None:
        with replacing(out) as file:
            file.write(json.dumps(record, indent=2, allow_nan=False).encode() + b"\n")
    if not as_json:
        print(text, flush=True)
    elif not is_stdout(out):
        print_json(record)


def check_format(as_json: bool, markdown: bool) -> None:
    if as_json and markdown:
        raise InputError("--json and --markdown both print; choose one, and store JSON with --out")


def text_of(
    report: Report, markdown: bool = False, require: float | None = None, full: bool = False
) -> str:
    """Return what to print of a report. Markdown holds its notices; otherwise they are told now."""
    if markdown:
        from errbound.report.certificates import with_requirement
        from errbound.report.markdown import as_markdown

        return as_markdown(with_requirement(report, require))
    from errbound.report.text import as_text

    notify(report.notices)
    return as_text(report, full)


def tell_guesses(path: Path, guesses: Iterable[str]) -> None:
    """Say in one line what was guessed about a file."""
    from errbound.io.content import shown

    guessed = "; ".join(dict.fromkeys(guesses))
    if guessed:
        notify([f"{shown(path)}: {guessed}."])


def stored_or_not(out: Path | None, met: bool) -> int:
    """Say what became of a model, and return the exit status."""
    if out is None:
        say("Nothing was stored; pass --out MODEL to keep the model.")
    elif met:
        say(f"Stored the model in {named(out)}.")
    else:
        say("Nothing was stored.")
    return DONE if met else NOT_MET
