"""Making the calls of one look: side by side, tried again if they fail, and kept as they return."""

import asyncio
import inspect
import math
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from errbound.data import vectors
from errbound.errors import InputError
from errbound.results.selection.cache import Cache, Value
from errbound.results.selection.progress import Meter
from errbound.results.selection.race import Call, SelectionPlan
from errbound.wording import counted, printable, quoted

Job = TypeVar("Job")
_PAUSES = (0, 1, 4, 15, 60)  # seconds before each further try
_LONGEST_CAUSE = 300  # characters


def read_score(given: Any, span: vectors.Span, binary: bool) -> Value:
    """Return a score as it is kept, or raise InputError with the cause and the cure."""
    if getattr(given, "ndim", None) == 0:  # a scalar of NumPy or of a tensor library
        given = given.item()
    if not isinstance(given, Real | Decimal):
        raise InputError(f"{quoted(given)} is a {type(given).__name__}; return a number")
    try:
        number = float(given)
    except OverflowError:
        number = math.inf
    if binary or not span[0] <= number <= span[1]:
        values = vectors.snapped(np.array([number]), span)
        fault = vectors.first_fault(values, span, binary)
        if fault:
            raise InputError(fault[1])
        number = float(values[0])
    return given if isinstance(given, bool) else number + 0.0


@dataclass(kw_only=True)
class Caller:
    """Answers a look from the cache, and calls for the rest. A subclass says how to call."""

    plan: SelectionPlan
    candidates: Sequence[Any]
    items: Sequence[Any]
    cache: Cache
    meter: Meter
    concurrency: int
    retries: int
    timeout: float | None
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._span = self.plan.declared()[1]
        self._stopping = threading.Event()  # no further call starts
        self._interrupted = threading.Event()

    def fetch(self, calls: Sequence[Call]) -> list[Value]:
        missing = []
        for call in calls:
            if self._key(call) in self.cache.scores:
                self._checked(call, self.cache.scores[self._key(call)], "the cached score")
            else:
                missing.append(call)
        self.meter.start_look(calls, len(missing))
        if missing:
            self.call_all(missing)
            self.cache.sync()
        return [self._checked(call, self.cache.scores[self._key(call)]) for call in calls]

    def call_all(self, calls: Sequence[Call]) -> None:
        """Have each call's score kept, or raise."""
        raise NotImplementedError

    def keep(self, call: Call, score: Any) -> None:
        self.cache.add(*self._key(call), self._checked(call, score))
        self.meter.count_call()

    def _key(self, call: Call) -> tuple[str, str]:
        candidate, item = call
        return self.plan.candidates[candidate], self.plan.items[item]

    def named(self, call: Call) -> str:
        candidate, item = call
        return f"{quoted(self.plan.names[candidate])} on item {quoted(self.items[item])}"

    def _checked(self, call: Call, score: Any, what: str = "the score") -> Value:
        try:
            return read_score(score, self._span, self.plan.binary)
        except InputError as error:
            raise InputError(f"{what} of {self.named(call)} is refused: {error}") from None

    def pause_or_give_up(self, call: Call, tries: int, cause: str | Exception) -> None:
        """Wait before another try of a call that has failed so many times, or end the run."""
        if tries <= self.retries:
            self._stopping.wait(_PAUSES[min(tries, len(_PAUSES)) - 1])
            return
        error = cause if isinstance(cause, Exception) else None
        words = str(cause) if error is None else f"{type(error).__name__}: {error}"
        words = printable(words.removesuffix(": ")[:_LONGEST_CAUSE])
        message = f"{self.named(call)} failed {counted(tries, 'time')} ({words}); mend that"
        if self.cache.path is not None:
            message += f", and run it again to resume from {self.cache.path}"
        self.cache.note_failure()
        raise InputError(message) from error

    def side_by_side(self, work: Callable[[Job], None], jobs: Sequence[Job]) -> None:
        """Do the jobs. After a fault or an interrupt none starts, and those in flight finish."""
        waiting = deque(enumerate(jobs))
        faults: dict[int, BaseException] = {}

        def take_jobs(done: threading.Event) -> None:
            with suppress(IndexError):  # once no job is waiting
                while not self._stopping.is_set():
                    place, job = waiting.popleft()
                    try:
                        work(job)
                    except BaseException as fault:
                        faults[place] = fault
                        self._stopping.set()
            done.set()

        workers = []
        try:
            for _ in range(min(self.concurrency, len(jobs))):
                done = threading.Event()
                threading.Thread(target=take_jobs, args=[done], daemon=True).start()
                workers.append(done)
            _wait_for(workers)
        except BaseException:
            self._stopping.set()
            self._interrupted.set()
            self.meter.say("Keeping the scores that still arrive; interrupt again to stop at once.")
            _wait_for(workers)
            raise
        if faults:
            raise faults[min(faults)]


def _wait_for(events: Sequence[threading.Event]) -> None:
    """Wait in short spells. Once Polars is loaded, Ctrl-C does not break an endless wait."""
    for event in events:
        while not event.is_set():
            event.wait(0.1)


@dataclass(kw_only=True)
class FunctionCaller(Caller):
    """Calls a function. Alone it runs in the caller's thread; what it awaits runs in one loop."""

    function: Callable[[Any, Any], Any]

    def call_all(self, calls: Sequence[Call]) -> None:
        if self.concurrency > 1 or is_async(self.function):
            self.side_by_side(self._call, calls)
        else:
            for call in calls:
                self._call(call)

    def _call(self, call: Call) -> None:
        candidate, item = call
        tries = 0
        while not self._stopping.is_set():
            try:
                score = self.function(self.candidates[candidate], self.items[item])
                if inspect.isawaitable(score):
                    score = _awaited(score, self.timeout)
            except Exception as error:
                tries += 1
                self.pause_or_give_up(call, tries, error)
            else:
                self.keep(call, score)
                return


def is_async(function: Any) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, _innermost(function))))


def _innermost(function: Any) -> Any:
    while isinstance(function, partial):
        function = function.func
    return function if inspect.isroutine(function) else function.__call__


def _awaited(awaitable: Awaitable[Any], timeout: float | None) -> Any:
    async def wait() -> tuple[Any, BaseException | None]:
        try:
            return await asyncio.wait_for(awaitable, timeout), None
        except (KeyboardInterrupt, SystemExit) as stop:  # which would end the loop itself
            return None, stop

    with _LOOP_LOCK:
        loop = _event_loop(os.getpid())
    score, stop = asyncio.run_coroutine_threadsafe(wait(), loop).result()
    if stop is not None:
        raise stop
    return score


_LOOP_LOCK = threading.Lock()


@cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """Return a loop in a thread of its own, since the caller's may be running, as in a notebook.

    It lasts as long as the process, since a client that was used in one loop works in no other.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="errbound-select", daemon=True).start()
    return loop
