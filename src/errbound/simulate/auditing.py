"""Repeating a trial many times over, to see how often its claim is false.

Trial i draws from a generator that depends on the seed and on i alone, and a finding is always
of the first so many trials. So it does not depend on how they were dealt out to workers.
"""

import math
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs, parallel_config

from errbound.bounds import checks
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.simulate.claims import Claim, Claims, TrialOutcome, judge, plainly_true
from errbound.simulate.distribution import DRAWS, Distribution, Loss
from errbound.simulate.finding import Finding
from errbound.workers import require_jobs, run_each

Trial = Callable[[np.random.Generator], Claims]
Progress = Callable[[int, int], None]
TRIALS = 2000
_BATCH_SECONDS = 1.0
_FEW_DRAWS = 4000


def audit(
    procedure: Callable[[Any, Any], Any],
    distribution: Distribution,
    rows: int,
    *,
    loss: Loss | None = None,
    draws: int = DRAWS,
    trials: int = TRIALS,
    delta: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> Finding:
    """Run `procedure` on fresh samples, and set each bound beside its predictor's true loss.

    Parameters
    ----------
    procedure
        Takes `X, y` and returns `predictor, bound`, or a model with a `certificate_`. The bound is
        a Certificate, an upper bound, or a pair (lower, upper).
    distribution, rows
        What each sample is drawn from, and its size.
    loss, draws
        As in `Distribution.expected_loss`. Fewer draws are used where they settle a trial.
    trials, delta, seed, n_jobs, seconds, progress
        As in `audit_claims`.

    Returns
    -------
    Finding
        How often the claim was false, and whether that is provably more often than delta.

    Examples
    --------
    >>> from errbound.simulate import FiniteTable, audit
    >>> def hopeful(X, y):
    ...     return (lambda X: [0] * len(X)), y.mean() + 0.01
    >>> audit(hopeful, FiniteTable([[0.7, 0.3]]), rows=50, trials=100).caught
    True
    """
    if not callable(procedure):
        raise InputError(
            "the procedure must be a function of X and y; for an estimator, pass "
            "lambda X, y: clone(estimator).fit(X, y)"
        )
    if not isinstance(distribution, Distribution):
        raise InputError("the distribution must be one of errbound.simulate, such as FiniteTable")
    rows = checks.count("rows", rows, low=1)
    draws = checks.count("draws", draws, low=2)
    trial = partial(_sample_and_certify, procedure, distribution, rows, loss, draws)
    return audit_claims(
        trial,
        trials=trials,
        delta=delta,
        seed=seed,
        n_jobs=n_jobs,
        seconds=seconds,
        progress=progress,
    )


def _sample_and_certify(
    procedure: Callable[[Any, Any], Any],
    distribution: Distribution,
    rows: int,
    loss: Loss | None,
    draws: int,
    rng: np.random.Generator,
) -> Claim:
    """Run one trial of `audit`, and return its bound and the predictor's true loss."""
    X, y = distribution.sample(rows, rng)
    result = procedure(X, y)
    if hasattr(result, "certificate_"):
        result = result, result.certificate_
    if not isinstance(result, tuple) or len(result) != 2:
        raise InputError(
            "the procedure must return (predictor, bound) or a model with a certificate_, not a "
            f"{type(result).__name__}"
        )
    predictor, bound = result
    if isinstance(bound, Certificate):
        _require_a_mean(bound, loss)
    truth = partial(distribution.expected_loss, predictor, loss, seed=rng)
    # Most bounds are so far on the safe side that a few draws settle it.
    if draws > _FEW_DRAWS:
        rough = truth(draws=_FEW_DRAWS)
        if plainly_true(bound, rough, _FEW_DRAWS):
            return bound, rough
    return bound, truth(draws=draws)


def _require_a_mean(certificate: Certificate, loss: Loss | None) -> None:
    """Refuse to set a certificate beside the truth of some other quantity."""
    from errbound.guarantee.claims import EVIDENCE, evidence_of

    what = f"{certificate.quantity} {certificate.subject}".strip()
    of_classes = certificate.route in EVIDENCE and evidence_of(certificate).averages_classes
    if certificate.subject or of_classes:
        raise InputError(
            f"the certificate is on {what}, which is no mean over all rows; use audit_claims and "
            "supply its true value"
        )
    if loss is None and certificate.quantity not in ("error", "loss"):
        raise InputError(f"the certificate is on {what}; pass loss= with its row values")


def audit_claims(
    trial: Trial,
    *,
    trials: int = TRIALS,
    delta: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> Finding:
    """Audit any experiment whose truth is known, such as one with groups or with several looks.

    Parameters
    ----------
    trial
        Takes a NumPy generator, its only source of chance, and returns `bound, truth`. It may
        return a list of such pairs that must hold together, or whether a claim in words was true.
    trials
        How many to run.
    delta
        The failure rate promised. The default is that of the certificates, or else 0.05.
    seed
        With a trial's number, it fixes all that the trial draws.
    n_jobs
        Workers, as in joblib. The backend is that of `joblib.parallel_config`.
    seconds
        Stop once the trials have taken about this much CPU time, summed over the workers. Each
        worker's first trial is not counted.
    progress
        Called with the trials done and the trials in all.

    Returns
    -------
    Finding
        How often the claim was false, and whether that is provably more often than delta.

    Examples
    --------
    >>> from errbound import certify_counts
    >>> from errbound.simulate import audit_claims
    >>> def trial(rng):
    ...     return certify_counts(errors=rng.binomial(100, 0.2), rows=100), 0.2
    >>> audit_claims(trial, trials=200).caught
    False
    """
    if not callable(trial):
        raise InputError("the trial must be a function that takes a NumPy generator")
    trials = checks.count("trials", trials, low=1)
    seed = checks.count("the seed", seed, high=2**53)
    delta = None if delta is None else checks.delta(delta)
    budget = math.inf if seconds is None else checks.real("seconds", seconds, 0)
    require_jobs(n_jobs)

    outcomes: list[TrialOutcome] = []
    times: list[float] = []
    spent = 0.0
    with _without_notices():
        workers = max(effective_n_jobs(n_jobs), 1)
        while len(outcomes) < trials and (spent < budget or not outcomes):
            batches = _next_batches(times, trials, budget - spent, workers)
            warm = bool(outcomes)  # a worker's first trial also pays for imports and compiling
            calls = ((_run, (trial, seed, numbers)) for numbers in batches)
            for batch in run_each(calls, n_jobs, batch_size=1):
                for outcome, took in batch:
                    outcomes.append(outcome)
                    times.append(took)
                    if warm:
                        spent += took
            if progress:
                progress(len(outcomes), trials)
    if delta is None:
        delta = max((o.delta for o in outcomes if o.delta is not None), default=0.05)
    return Finding.of(outcomes, delta, capped=len(outcomes) < trials, seconds=spent)


def _next_batches(
    times: list[float], trials: int, seconds_left: float, workers: int
) -> list[range]:
    """Give each worker about a second of trials, so that progress shows and the cap is kept."""
    done = len(times)
    size = 1
    if times:
        seconds_per_trial = max(statistics.median(times[-100:]), 1e-5)
        share = min(seconds_left / seconds_per_trial, trials - done) / workers
        size = math.ceil(min(_BATCH_SECONDS / seconds_per_trial, share, 4 * done))
    starts = range(done, min(done + size * workers, trials), size)
    return [range(start, min(start + size, trials)) for start in starts]


def _run(trial: Trial, seed: int, numbers: range) -> list[tuple[TrialOutcome, float]]:
    """Run the trials with these numbers, and return each one's outcome and CPU time."""
    timed_outcomes = []
    # The trials fill the workers already, so what a trial starts stays where it is.
    with _without_notices(), parallel_config(backend="sequential"):
        for number in numbers:
            rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
            start = time.thread_time()
            try:
                outcome = judge(trial(rng))
            except Exception as error:
                error.add_note(f"It happened in trial {number} of the audit with seed {seed}.")
                raise
            timed_outcomes.append((outcome, time.thread_time() - start))
    return timed_outcomes


@contextmanager
def _without_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Notice)
        yield
