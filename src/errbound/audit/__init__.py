"""The audit of the product's own routes, and of the mistakes that it must be able to catch."""

import zlib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial

from errbound.audit import (
    amounts,
    comparing,
    defaults,
    drift,
    fitting,
    goals,
    honest,
    invalid,
    language,
    metrics,
    reranking,
    results,
    review,
    runs,
    sealed,
    selection,
    worst,
)
from errbound.audit.route import Generator, Route
from errbound.bounds import checks
from errbound.errors import InputError
from errbound.simulate import Finding, audit_claims
from errbound.simulate.auditing import TRIALS, Progress
from errbound.simulate.claims import Claims
from errbound.wording import quoted, suggestion

ROUTES: dict[str, Route] = {
    name: route
    for module in (
        fitting,
        results,
        metrics,
        runs,
        review,
        defaults,
        amounts,
        goals,
        comparing,
        selection,
        reranking,
        language,
        drift,
        honest,
        sealed,
        worst,
        invalid,
    )
    for name, route in module.ROUTES.items()
}


def select(patterns: Sequence[str]) -> list[str]:
    """Return the routes that these names or shell patterns match, in the table's order."""
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in ROUTES):
            hint = suggestion(pattern, list(ROUTES))
            hint = f"{hint} " if hint.endswith("?") else ""
            raise InputError(
                f"no route is called {quoted(pattern)}; {hint}`errbound audit --list` names them"
            )
    return [name for name in ROUTES if any(fnmatchcase(name, p) for p in patterns or "*")]


def audit_route(
    name: str,
    delta: float = 0.05,
    *,
    trials: int = TRIALS,
    seed: int = 0,
    n_jobs: int | None = None,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> Finding:
    """Audit one route. Its draws depend on its name and the seed, not on what else is audited."""
    delta = checks.delta(delta)
    seed = checks.count("the seed", seed, high=2**53)
    return audit_claims(
        partial(_trial, name, delta),
        trials=trials,
        delta=delta,
        seed=(seed + (zlib.crc32(name.encode()) << 20)) % 2**53,
        n_jobs=n_jobs,
        seconds=seconds,
        progress=progress,
    )


def _trial(name: str, delta: float, rng: Generator) -> Claims:
    return ROUTES[name].trial(rng, delta)
