"""How hot loops are compiled and kept on disk, and the few that several families share."""

import hashlib
import logging
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event, serialize
from numba.extending import is_jitted, register_jitable

from errbound.arrays import Array, Floats

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_IN_PLACE = _OPTIONS | {"_nrt": False}
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}  # known by their versions


class _CompilingTime(threading.local, event.Listener):  # type: ignore[misc]
    """The CPU time that each thread has spent on compiling."""

    seconds = 0.0
    depth = 0  # compiling one loop compiles those that it calls
    started = 0.0

    def on_start(self, happening: Any) -> None:
        if self.depth == 0:
            self.started = time.thread_time()
        self.depth += 1

    def on_end(self, happening: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.thread_time() - self.started


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once that the loops are being compiled."""

    said = False

    def on_start(self, happening: Any) -> None:
        is_ours = happening.data["dispatcher"].__module__.startswith("errbound.")
        if is_ours and not self.said:
            self.said = True
            logging.getLogger("errbound").warning(
                "Compiling for this machine. It takes up to a minute, and is kept for later runs."
            )

    def on_end(self, happening: Any) -> None:
        pass


_compiling = _CompilingTime()
event.register("numba:compile", _compiling)
event.register("numba:compile", _Announcer())


def working_seconds() -> float:
    """Return the CPU time that this thread has used, apart from compiling."""
    return time.thread_time() - _compiling.seconds


def compiled(function: F) -> F:
    """Compile on first use and keep the result on disk.

    There is no `fastmath`: sums keep their written order, so a row's result does not depend
    on which other rows come with it. Callers pass C-ordered, writable arrays of one dtype,
    since each new combination is compiled anew.
    """
    return _kept(function, _OPTIONS)


def in_place(function: F) -> F:
    """Compile a loop that makes and returns no array, but writes to those that it is given.

    It then needs no reference counts and none of NumPy's constructors, which would take as long
    to compile as the loop itself. Every loop that a first `fit` waits for is of this kind.
    """
    return _kept(function, _IN_PLACE)


def inner(function: F) -> F:
    """Let compiled loops call a function that makes no array. From Python it runs as written."""
    return cast(F, register_jitable(**_IN_PLACE)(function))


def _kept(function: F, options: dict[str, Any]) -> F:
    loop = numba.njit(**options)(function)
    if is_jitted(loop):  # which NUMBA_DISABLE_JIT prevents
        with suppress(RuntimeError):  # nowhere to keep it, as in a read-only container
            loop._cache = _Cache(loop)
    return cast(F, loop)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache of a loop, whose entries count only if they are whole and up to date.

    Numba checks the loop's own file alone, though the machine code holds the helpers that it calls
    and the constants that it reads. So each entry is sealed with a digest of all these, and of its
    own bytes. One whose seal fails is compiled anew, and replaced.
    """

    def __init__(self, loop: Any) -> None:
        super().__init__(loop.py_func)
        self._loop = loop

    @cached_property
    def _source(self) -> str:
        """Describe the code as it was imported, for its files may have changed since."""
        settings = repr((numba.__version__, np.__version__, _OPTIONS, _IN_PLACE))
        return "\n".join([settings, *_described(self._loop, set())])

    def _seal(self, signature: Any, codegen: Any, entry: bytes) -> bytes:
        made_for = repr((signature, _field_names(signature), codegen.magic_tuple(), self._source))
        return hashlib.sha256(made_for.encode() + entry).digest()

    def _load_overload(self, signature: Any, context: Any) -> Any:
        codegen = context.codegen()
        with suppress(Exception):  # there is none, or it is damaged, which can raise anything
            seal, entry = self._cache_file.load(self._index_key(signature, codegen))
            if seal == self._seal(signature, codegen, entry):
                return self._impl.rebuild(context, pickle.loads(entry))
        return None

    def _save_overload(self, signature: Any, result: Any) -> None:
        if not self._impl.check_cachable(result):
            return
        key = self._index_key(signature, result.codegen)
        entry = serialize.dumps(self._impl.reduce(result))
        sealed = self._seal(signature, result.codegen, entry), entry
        with suppress(OSError):  # a full disk costs only the next run's time
            self._impl.locator.ensure_cache_path()
            try:
                self._cache_file.save(key, sealed)
            except Exception:  # the index is damaged
                self._cache_file.flush()
                self._cache_file.save(key, sealed)


def _field_names(kinds: Any) -> list[Any]:
    """Return the fields of the named tuples among some types, which Numba does not compare."""
    tuples = [kind for kind in kinds if isinstance(kind, numba.types.BaseTuple)]
    return [(getattr(kind, "fields", None), _field_names(kind)) for kind in tuples]


def _described(value: Any, seen: set[Any], names: tuple[str, ...] = ()) -> Iterator[str]:
    """Describe a value and all that it leads to. `names` are the attributes that may be read."""
    if is_jitted(value):
        yield repr(sorted(value.targetoptions.items()))
        value = value.py_func
    value = getattr(value, "_defn", value)  # of an intrinsic
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    parts: list[Any] = []
    if str(home).partition(".")[0] in _LIBRARIES and hasattr(value, "__name__"):
        yield f"{home} {value.__name__}"
    elif isinstance(value, FunctionType | ModuleType) and (value, names) in seen:
        yield value.__name__
    elif isinstance(value, ModuleType):
        seen.add((value, names))
        parts = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, FunctionType):
        seen.add((value, names))
        names = tuple(_names_in(value.__code__))
        parts = [value.__code__, value.__defaults__]
        parts += [cell.cell_contents for cell in value.__closure__ or ()]
        parts += [value.__globals__[name] for name in names if name in value.__globals__]
    elif isinstance(value, CodeType):
        yield repr((value.co_code, value.co_names, value.co_varnames, value.co_argcount))
        parts = list(value.co_consts)
    elif isinstance(value, tuple):
        yield repr((len(value), getattr(value, "_fields", None)))
        parts = list(value)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.tobytes()))
    elif isinstance(value, type):  # a named tuple
        yield repr(
            (value, getattr(value, "_fields", None), getattr(value, "_field_defaults", None))
        )
    else:
        yield repr(value)
    for part in parts:
        yield from _described(part, seen, names)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def is_kept() -> bool:
    """Tell whether there is a folder in which to keep what is compiled."""
    return cast(Any, draw_to_front).stats.cache_path is not None


def plain(array: Array, dtype: type | None = None) -> Array:
    """Return the array in C order and writable, copying it only if it is not."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.writeable else array.copy()


def stream(seed: int) -> Array:
    """Return the state of a generator for `uniform` and `draw_to_front`."""
    return np.array([seed], dtype=np.uint64)


@inner
def uniform(state: Array) -> float:
    """Draw from [0, 1) with a 64-bit linear congruential generator (Knuth's constants)."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(11)) * 2.0**-53


@in_place
def draw_to_front(items: Array, start: int, stop: int, state: Array) -> None:
    """Fill items[start:stop] with a random sample of items[start:]."""
    for i in range(start, stop):
        j = i + np.int64(uniform(state) * (len(items) - i))
        items[i], items[j] = items[j], items[i]


def product(left: Floats, right: Floats) -> Floats:
    """Multiply matrices. Unlike with BLAS, a row's rounding does not depend on the other rows."""
    out = np.zeros((len(left), right.shape[1]))
    _add_product(plain(left, np.float64), plain(right), out)
    return out


@in_place
def _add_product(left: Floats, right: Floats, out: Floats) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            value = left[i, j]
            if value != 0:
                for k in range(right.shape[1]):
                    out[i, k] += value * right[j, k]
