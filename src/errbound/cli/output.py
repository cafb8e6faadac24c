"""What the commands share: the two streams, the progress bar and the --require gate."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from errbound.certificate import Certificate
from errbound.errors import InputError
from errbound.report.text import printable
from errbound.wording import percent

DONE, BAD_INPUT, NOT_MET = 0, 2, 3


def say(message: str) -> None:
    """Write one line to stderr."""
    print(printable(message), file=sys.stderr)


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


def check_requirement(require: float | None) -> None:
    if require is not None and not 0 <= require <= 1:
        raise InputError(f"--require is a share from 0 to 1, not {require:g}; for 5% use 0.05")


def meets(certificate: Certificate, require: float | None) -> bool:
    """Tell whether the gate is passed, and say so if it is not."""
    if require is None or certificate.upper <= require:
        return True
    say(f"Not met: the bound is {percent(certificate.upper, 'up')}, above {percent(require)}.")
    return False
