"""The `errbound` command. Each command imports its heavy libraries only when it runs."""

import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from errbound.cli.bound import bound
from errbound.cli.certify import certify
from errbound.cli.compare import compare
from errbound.cli.fit import fit
from errbound.cli.monitor import monitor
from errbound.cli.output import BAD_INPUT, say
from errbound.cli.plan import plan
from errbound.cli.predict import predict
from errbound.cli.verify import verify
from errbound.errors import InputError, Notice


def _version() -> str:
    import errbound

    return str(errbound.__version__)


app = App(
    name="errbound",
    help="Pick a model, and get a certificate on its true error.",
    version=_version,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for _command in (fit, predict, verify, certify, compare, plan, monitor, bound):
    app.command(_command)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", Notice)
            warnings.showwarning = lambda message, *_, **__: say(f"Notice: {message}")
            status = app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        say(f"errbound: {' '.join(str(error).split())} See --help.")
        return BAD_INPUT
    except InputError as error:
        say(f"errbound: {error}")
        return BAD_INPUT
    return int(status or 0)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:  # the reader has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    sys.exit(status)
