"""Scoring by a command, which is run without a shell.

A process gets its requests as JSON lines, and then the end of its input. So it may read them all
first, or buffer its answers. A score is never paired with a request by its position: it carries the
request's `id`, or else its process had only that one request. The first call tells which.
"""

import json
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import IO, Any

from errbound.errors import InputError
from errbound.results.selection.calls import Caller
from errbound.results.selection.content import content_digest
from errbound.results.selection.race import Call
from errbound.results.selection.scorers import command_digest
from errbound.wording import counted, quoted

_POLL = 0.1  # seconds
_GRACE = 5.0  # seconds for a process to end, once it has answered or has been told to
_ONE_BY_ONE = (
    "The command's scores carry no id, so it is started anew for each call. To give it many at "
    'once, have it write {"id": ..., "score": ...} with the id of each request.'
)


def read_command(given: Sequence[Any]) -> list[str]:
    if not given or not all(isinstance(word, str | os.PathLike) for word in given):
        raise InputError('a command is a list of words, such as ["python", "score.py"]')
    return [os.fspath(word) for word in given]


class _Child:
    """One process, with all its requests. Its lines are read as they come."""

    def __init__(self, command: Sequence[str], requests: Sequence[str]) -> None:
        with tempfile.TemporaryFile() as stdin:  # which, unlike a pipe, never fills
            stdin.writelines(request.encode() + b"\n" for request in requests)
            stdin.seek(0)
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    env={**os.environ, "PYTHONUNBUFFERED": "1"},
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(
                    f"cannot run {quoted(command[0])}: {error.strerror}; no shell reads the "
                    "command, so give the program and each argument as a word of its own"
                ) from None
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self.deadline: float | None = None
        self.was_ended = False
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def _read(self, stdout: IO[bytes]) -> None:
        with stdout:
            for line in stdout:
                self._lines.put(line.decode(errors="replace").strip())
        self._lines.put(None)

    def allow(self, seconds: float | None) -> None:
        self.deadline = None if seconds is None else time.monotonic() + seconds

    def lines(self, interrupted: threading.Event) -> Iterator[str]:
        """Yield all that it writes. At its deadline it is ended, and its output still read."""
        has_exited = False
        while True:
            with suppress(queue.Empty):
                line = self._lines.get(timeout=_POLL)
                if line is None:
                    return
                yield line
            if not has_exited and self._process.poll() is not None:
                has_exited = True  # though a process of its own may hold its output open
                self.allow(_GRACE)
            overdue = self.deadline is not None and time.monotonic() > self.deadline
            if overdue and (self.was_ended or has_exited) and self._lines.empty():
                return
            if (overdue or interrupted.is_set()) and not has_exited:
                self.end()

    def end(self) -> None:
        if not self.was_ended:
            self.was_ended = True
            self.allow(_GRACE)
            self._signal(signal.SIGTERM)

    def _signal(self, number: int) -> None:
        if self._process.returncode is not None:
            return
        with suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, number)
            else:
                self._process.kill()

    def close(self) -> None:
        try:
            self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            self.was_ended = True
            self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))
            self._process.wait()

    @property
    def status(self) -> int:
        return self._process.returncode


@dataclass(kw_only=True)
class CommandCaller(Caller):
    """Runs a command for each look, as up to `concurrency` processes."""

    command: Sequence[str]
    uses_ids: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if shutil.which(self.command[0]) is None:
            raise InputError(
                f"there is no program {quoted(self.command[0])}; no shell reads the command, so "
                "give the program and each argument as a word of its own"
            )
        for thing in (*self.candidates, *self.items):
            _as_json(thing)
        self._scripts = command_digest(self.command, with_settings=False)

    def call_all(self, calls: Sequence[Call]) -> None:
        if self.uses_ids is None:
            self.side_by_side(self._call_together, [calls[:1]])
            calls = calls[1:]
            if not self.uses_ids:
                self.uses_ids = False
                self.notices.append(_ONE_BY_ONE)
                self.meter.notify([_ONE_BY_ONE])
        size = max(-(-len(calls) // self.concurrency), 1) if self.uses_ids else 1
        shares = [calls[start : start + size] for start in range(0, len(calls), size)]
        self.side_by_side(self._call_together, shares)

    def _call_together(self, calls: Sequence[Call]) -> None:
        """Give the calls to one process, and those that it leaves unanswered to the next."""
        waiting = {content_digest(self._key(call)): call for call in calls}
        tries = Counter[Call]()
        while waiting and not self._stopping.is_set():
            failures = self._run(waiting)
            tries.update(failures.keys())
            if failures and not self._interrupted.is_set():
                call = max(failures, key=tries.__getitem__)
                self.pause_or_give_up(call, tries[call], failures[call])

    def _run(self, waiting: dict[str, Call]) -> dict[Call, str]:
        """Run one process, take each answered call out of `waiting`, and return the failures."""
        if command_digest(self.command, with_settings=False) != self._scripts:
            raise InputError("the command's script was edited during the run; run it again")
        requests = [self._request(name, call) for name, call in waiting.items()]
        asked = set(waiting)
        failures = {}
        unpaired = []
        refusals = []
        with closing(_Child(self.command, requests)) as child:
            child.allow(self.timeout)
            for line in child.lines(self._interrupted):
                answer = _parsed(line)
                name = str(answer.get("id"))
                if name in waiting and answer.get("error") and answer.get("score") is None:
                    failures[waiting[name]] = str(answer["error"])
                elif name in waiting and "score" in answer:
                    self.uses_ids = True
                    try:
                        self.keep(waiting.pop(name), answer["score"])
                    except InputError as refusal:
                        refusals.append(refusal)
                        child.end()
                elif "score" in answer and name not in asked and not self.uses_ids:
                    unpaired.append(answer["score"])
                else:
                    self.meter.relay(line)
                    continue
                if not child.was_ended:
                    child.allow(self.timeout if waiting else _GRACE)
        if refusals:
            raise refusals[0]
        ended_well = not child.was_ended and child.status == 0
        if unpaired and len(asked) == len(waiting) == 1 and ended_well and not failures:
            self._keep_lone(waiting.popitem()[1], unpaired)
        # A process that died or hung did so on one call, most likely the first without an answer.
        unanswered = [call for call in waiting.values() if call not in failures]
        for call in unanswered if ended_well else unanswered[:1]:
            failures[call] = self._cause(child)
        return {call: failures[call] for call in waiting.values() if call in failures}

    def _keep_lone(self, call: Call, scores: Sequence[Any]) -> None:
        if len(scores) > 1:
            raise InputError(
                f"the command wrote {counted(len(scores), 'number')} for {self.named(call)}; "
                'have it log to stderr, or write {"id": ..., "score": ...} with the request\'s id'
            )
        self.keep(call, scores[0])

    def _cause(self, child: _Child) -> str:
        if child.was_ended:
            return "the command did not finish in time"
        if child.status:
            return f"the command ended with status {child.status}"
        return 'the command wrote no line {"id": ..., "score": ...} for it'

    def _request(self, name: str, call: Call) -> str:
        candidate, item = call
        return _as_json(
            {"id": name, "candidate": self.candidates[candidate], "item": self.items[item]}
        )


def _parsed(line: str) -> dict[str, Any]:
    """Return a line's answer, which is empty for a line of a log. A log may run into an answer."""
    with suppress(ValueError, RecursionError):
        value = json.loads({"True": "true", "False": "false", "nan": "NaN"}.get(line, line))
        if isinstance(value, dict):
            return value
        return {"score": value} if isinstance(value, int | float) else {}
    with suppress(ValueError, RecursionError):
        value = json.loads(line[line.index("{") :])
        if "id" in value:
            return dict(value)
    return {}


def _as_json(thing: Any) -> str:
    import msgspec

    def plain(part: Any) -> Any:
        if isinstance(part, os.PathLike):
            return os.fspath(part)
        return part.tolist() if hasattr(part, "tolist") else msgspec.to_builtins(part)

    try:
        return json.dumps(thing, default=plain)
    except (TypeError, ValueError, RecursionError):
        raise InputError(
            f"{quoted(thing)} cannot be written as JSON for a command; give plain data"
        ) from None
