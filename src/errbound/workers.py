"""Where the work runs: the threads of this process, or a Dask cluster.

joblib's own backend for Dask keeps the calls here if the cluster has one thread, loses their data
with the worker that held it, and waits for ever on a call that kills its workers.
"""

import logging
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from numbers import Integral
from typing import Any, Generic, NamedTuple, TypeVar

from errbound.errors import InputError, Notice
from errbound.wording import quoted

Call = tuple[Callable[..., Any], tuple[Any, ...]]
_POLL_SECONDS = 1
_CONNECT_SECONDS = 10
_CLUSTER = ContextVar["Cluster | None"]("cluster", default=None)

Progress = Callable[[int, int], None]  # steps done, and steps in all
T = TypeVar("T")


class Task(NamedTuple):
    """One call, with a guess at how long it takes."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    cost: int = 1  # beside the other tasks


class Work(NamedTuple, Generic[T]):
    """Tasks that may run anywhere and in any order, and what to make of their results.

    The tasks in `reserve` run afterwards, if the others' results call for them. Their results then
    come last.
    """

    tasks: Sequence[Task]
    finish: Callable[[list[Any]], T]
    reserve: Sequence[Task] = ()
    calls_for_reserve: Callable[[list[Any]], bool] = bool


def run_each(
    calls: Iterable[Call], n_jobs: int | None, library: Any = None, **options: Any
) -> Iterator[Any]:
    """Yield the result of each call in order, and as it comes where joblib's backend can do that.

    `library` holds the `Parallel` and `delayed` to use, if not joblib's.
    `options` go to `Parallel`.
    """
    import joblib

    cluster = _CLUSTER.get()
    if cluster is not None:
        return cluster.run(calls)
    library = library or joblib
    backend, _ = joblib.parallel.get_active_backend(options.get("prefer"))
    return_as = "generator" if backend.supports_return_generator else "list"
    run = library.Parallel(n_jobs, return_as=return_as, **options)
    results: Iterable[Any] = run(library.delayed(call)(*arguments) for call, arguments in calls)
    return iter(results)


def run_all(works: Sequence[Work[T]], n_jobs: int | None, progress: Progress | None) -> list[T]:
    """Run all the tasks from one queue, the longest first, so that the workers end together."""
    steps = sum(len(work.tasks) + len(work.reserve) for work in works) + 1  # the last is to finish
    steps_done = count(1)

    def report(step: int) -> None:
        if progress:
            progress(step, steps)

    def run(batches: list[Sequence[Task]]) -> list[list[Any]]:
        tasks = [task for batch in batches for task in batch]
        queue = sorted(range(len(tasks)), key=lambda k: -tasks[k].cost)
        calls = ((tasks[k].function, tasks[k].arguments) for k in queue)
        results = run_each(calls, n_jobs, prefer="threads", batch_size=1, pre_dispatch="all")
        done: dict[int, Any] = {}
        for k, result in zip(queue, results, strict=True):
            done[k] = result
            report(next(steps_done))
        in_order = (done[k] for k in range(len(tasks)))
        return [[next(in_order) for _ in batch] for batch in batches]

    report(0)
    results = run([work.tasks for work in works])
    called = [
        work.reserve if work.reserve and work.calls_for_reserve(first) else ()
        for work, first in zip(works, results, strict=True)
    ]
    if any(called):
        results = [first + later for first, later in zip(results, run(called), strict=True)]
    finished = [work.finish(its) for work, its in zip(works, results, strict=True)]
    report(steps)
    return finished


class _Blas:
    """BLAS has one setting for the process, so it is restored only when the last task ends."""

    lock = threading.Lock()
    holders = 0
    pools: Any = None
    limit: Any = None


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread: its rounding, and so the model, would vary with their number."""
    with _Blas.lock:
        if _Blas.pools is None:
            import scipy.linalg  # noqa: F401  It has its own BLAS, which must be loaded to be found.
            from threadpoolctl import ThreadpoolController

            _Blas.pools = ThreadpoolController()
        if not _Blas.holders:
            _Blas.limit = _Blas.pools.limit(limits=1, user_api="blas")
        _Blas.holders += 1
    try:
        yield
    finally:
        with _Blas.lock:
            _Blas.holders -= 1
            if not _Blas.holders:
                _Blas.limit.restore_original_limits()


def local_jobs(n_jobs: int | None) -> int:
    """Return how many threads may do work that stays in this process, even beside a cluster."""
    from joblib import cpu_count, effective_n_jobs

    return int(min(effective_n_jobs(n_jobs), cpu_count()))


@contextmanager
def on_cluster(address: str | None, jobs: int) -> Iterator[int]:
    """Send the calls of `run_each` to the Dask scheduler at `address`, if there is one.

    It yields the number of jobs to ask for, which on a cluster is the number of its threads.
    """
    if address is None:
        yield jobs
        return
    with _quiet_dask(), _connect(address) as client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {quoted(address)} has no workers; start one with "
                "`dask worker ADDRESS`"
            ) from None
        token = _CLUSTER.set(Cluster(client, address))
        try:
            yield max(sum(client.nthreads().values()), 1)
        finally:
            _CLUSTER.reset(token)


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Mute the tracebacks that Dask logs about faults which we explain in a line."""
    try:
        import distributed  # noqa: F401  It sets its level as it is imported.
    except ImportError:
        raise InputError("--scheduler needs Dask; install errbound with the extra [dask]") from None
    levels = {name: logging.getLogger(name).level for name in ("distributed", "distributed.client")}
    try:
        for name in levels:
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # it is the rows
            yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


def _connect(address: str) -> Any:
    from distributed import Client

    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("--scheduler needs an address, such as tcp://HOST:8786")
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {quoted(address)} ({error}); check the address that "
            "`dask scheduler` printed"
        ) from None


def require_jobs(n_jobs: Any) -> None:
    """Refuse a number of jobs that joblib would not take."""
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise InputError(f"jobs must be a whole number other than 0, not {n_jobs}")


class Cluster:
    """A Dask cluster whose workers, or scheduler, may go at any time.

    It is reached through a `distributed.Client` of the scheduler at `address`.
    """

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._idle = False

    def run(self, calls: Iterable[Call]) -> Iterator[Any]:
        """Yield the results in order. What several calls share is sent once."""
        rows = [(function, *arguments) for function, arguments in calls]
        parts = {id(part): part for row in rows for part in row}
        uses = Counter(id(part) for row in rows for part in row)
        sent: dict[int, Any] = {key: _Sealed(part) for key, part in parts.items()}
        with self._explained():
            for key, times in uses.items():
                if times > 1:
                    sent[key] = self._client.submit(_keep, sent[key], pure=False)
            futures = []
            for place, row in enumerate(rows):
                sealed = [sent[id(part)] for part in row]
                futures.append(self._client.submit(_call, *sealed, pure=False, priority=-place))
        while futures:
            yield self._result(futures.pop(0))

    def _result(self, future: Any) -> Any:
        """Wait for a call's result, checking meanwhile that the cluster still has workers."""
        from distributed import KilledWorker

        with self._explained():
            while True:
                with suppress(TimeoutError):
                    error = future.exception(timeout=_POLL_SECONDS)
                    if error is not None:
                        break
                    result = future.result(timeout=_POLL_SECONDS)
                    self._idle = False
                    return result
                self._count_workers()
        if isinstance(error, KilledWorker):
            raise InputError(
                f"one task ended every worker of {quoted(self._address)} that tried it; give the "
                "workers more memory, or read their logs"
            )
        return future.result()  # which raises the call's own error

    def _count_workers(self) -> None:
        """Give a notice if the last worker has just gone."""
        was_idle = self._idle
        self._idle = not self._client.nthreads()
        if self._idle and not was_idle:
            message = (
                f"The scheduler at {quoted(self._address)} has lost its last worker. Waiting for "
                "another; start one with `dask worker ADDRESS`."
            )
            warnings.showwarning(message, Notice, __file__, 0)  # even where notices are muted

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the errors of a lost scheduler into one that names the cure."""
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise InputError(
                f"lost the Dask scheduler at {quoted(self._address)}; start it again, and run "
                "the command anew"
            ) from None


class _Sealed:
    """A value that Dask is not to search for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _keep(part: _Sealed) -> _Sealed:
    """Hold a value as a task's result, which unlike scattered data outlives its worker."""
    return part


def _call(function: _Sealed, *arguments: _Sealed) -> Any:
    return function.value(*(argument.value for argument in arguments))
