"""The `errbound` command. Each command imports its heavy libraries only when it runs."""

import errno
import gc
import mmap
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout

from cyclopts import (
    App,
    CycloptsError,
    Group,
    MissingArgumentError,
    Parameter,
    UnknownCommandError,
    UnknownOptionError,
)

from errbound.cli import output, streams
from errbound.cli.output import BAD_INPUT, NOT_MET, forget_notices, notify, say
from errbound.errors import InputError, Notice, Unproven

_SPARE_BYTES = 2**28  # more than the largest library that is loaded
# The panels of the help. Each command lives in the module of its name, which is imported only when
# the command is called.
_COMMANDS = {
    "Judge models that you have": {
        "certify": "Bound any model's true error, loss or score from its results.",
        "compare": "Tell which of several models may be the best, or gate a release.",
        "select": "Run an evaluation, stop paying for losers, and certify the winner.",
        "holdout": "Seal a test set, so that it can be used again.",
        "monitor": "Bound outcomes as they arrive, validly after every row.",
        "plan": "Say how many labels a claim needs.",
        "sample": "Draw the rows to label, by the model's confidence.",
    },
    "Build a model for a table": {
        "fit": "Choose a model for classes or numbers, and certify how it will do on new rows.",
        "predict": "Predict new rows with a stored model.",
        "export": "Write a model as one ONNX file, with a certificate for that very file.",
    },
    "Rank and parse": {
        "rerank": "Train, certify and apply rerankers over candidate lists.",
        "lm": "Train and score n-gram language models.",
        "pcfg": "Train grammars, parse, and rerank parses.",
    },
    "Check a claim": {
        "verify": "Recheck a certificate, a comparison, a report or a stored model.",
        "bound": "Calculate a bound by its name.",
        "audit": "Count false certificates on distributions where the truth is known.",
    },
    "Set up": {"compile": "Compile the hot loops ahead of their first use."},
}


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


def _add_commands() -> None:
    for place, (title, jobs) in enumerate(_COMMANDS.items()):
        panel = Group(title, sort_key=place)
        for order, (name, job) in enumerate(jobs.items()):
            path = f"errbound.cli.{name}:{name}"
            app.command(path, name=name, help=job, group=panel, sort_key=order)
    for flag in ("--help", "--version"):
        app[flag].group = panel


_add_commands()


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    forget_notices()
    try:
        with warnings.catch_warnings(), redirect_stdout(sys.stdout):  # a command may reserve it
            warnings.simplefilter("always", Notice)
            warnings.showwarning = lambda message, *_, **__: notify([str(message)])
            status = app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        say(f"errbound: {_misuse(error)} See --help.")
        return BAD_INPUT
    except Unproven as error:
        say(f"Not met: {error}.")
        return NOT_MET
    except InputError as error:
        say(f"errbound: {error}")
        return BAD_INPUT
    except (KeyboardInterrupt, SystemExit, BrokenPipeError):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        if not isinstance(error, MemoryError) and _has_memory():
            raise
        say("errbound: out of memory; use fewer rows or columns, or a larger machine")
        return BAD_INPUT
    return int(status or 0)


def _misuse(error: CycloptsError) -> str:
    """Say what is wrong with the arguments. A misspelt option may be why another is missing."""
    words = " ".join(str(error).split())
    if isinstance(error, UnknownOptionError):
        return words[0].lower() + words[1:]
    unused = error.unused_tokens or []
    if isinstance(error, UnknownCommandError):
        unused = unused[:1]
    options = [token.partition("=")[0] for token in unused if token.startswith("--")]
    if options and isinstance(error, MissingArgumentError | UnknownCommandError):
        return f"unknown option: {options[0]}."
    return words


def _has_memory() -> bool:
    """Tell whether a fault had another cause. Loading a library or a thread fails in many ways."""
    try:
        mmap.mmap(-1, _SPARE_BYTES).close()
    except (OSError, MemoryError):
        return False
    return True


def main() -> None:
    streams.prepare()
    output.may_show_help = any(flag in sys.argv for flag in app.help_flags)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that drafts are removed
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:  # the reader has gone, as `head` does
        streams.abandon(sys.stdout)
        status = 141
    except OSError as error:  # named files are reported where they are opened
        say(f"errbound: {_explain(error)}")
        streams.abandon(sys.stdout)
        status = BAD_INPUT
    gc.freeze()  # or they would all be searched once more on the way out
    sys.exit(status)


def _explain(error: OSError) -> str:
    if error.errno == errno.EBADF and sys.__stdout__ is None:
        return "stdout is closed; to discard the output, send it to /dev/null"
    cause = str(error.strerror or error)
    return f"{cause}: {error.filename}" if error.filename else cause
