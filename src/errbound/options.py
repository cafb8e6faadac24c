"""Checks on the options that the estimators share."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from errbound.errors import InputError


def seed_of(random_state: Any) -> int:
    """Return the integer seed that `random_state` is, or draw one from it."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**63:
        raise InputError(f"the seed must be a whole number from 0 to 2^63 - 1, not {random_state}")
    return int(random_state)


def seconds_of(time_limit: Any) -> float:
    """Return a time limit in seconds, which is infinite for None."""
    if time_limit is None:
        return math.inf
    if not (isinstance(time_limit, Real) and float(time_limit) > 0):
        raise InputError(f"the time limit must be a positive number of seconds, not {time_limit}")
    return float(time_limit)


def stored_options(model: Any) -> dict[str, Any]:
    """Return the options that the estimators share, as plain values to store.

    A random generator is stored as None. The seed drawn from it is in the certificate.
    """
    seed = model.random_state
    jobs = model.n_jobs
    return {
        "delta": float(model.delta),
        "random_state": int(seed) if isinstance(seed, Integral) else None,
        "n_jobs": None if jobs is None else int(jobs),
    }


def criterion_options(model: Any) -> dict[str, Any]:
    """Return how a model was selected, as plain values to store."""
    return {"criterion": str(model.criterion), "all_rows": bool(model.all_rows)}
