"""How many labels, items or rows a certificate will take, and how complex a model they allow.

These are forecasts from guessed rates, not certificates.
"""

import math
from bisect import bisect_left
from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.bounds.aimed import AIMED_EXTRA, LEAST_ROUNDS
from errbound.bounds.binomial import log_tail_upper
from errbound.bounds.kl import divergence
from errbound.bounds.looks import MOST_LOOKS, least_level
from errbound.bounds.paired import rivals
from errbound.bounds.rounding import SLACK, log_inverse_delta
from errbound.errors import InputError

_MOST = 10**9
_MIXTURE_NATS = 1.1  # about what the betting mixture pays for not knowing its best stake
_KEY_NATS = 12  # a little more than a shuffle into rounds needs, since samples vary
_LEAST_LEVEL = 1e-250  # SciPy's tails are unreliable below this


class LabelsNeeded(NamedTuple):
    """The result of `labels_needed`. The power does not rise steadily with the labels, but in a
    sawtooth.

    Attributes
    ----------
    labels
        The number from which on the power is always met.
    first
        The least number at which it is met.
    errors_allowed
        The most errors among `labels` that still certify the target.
    power
        The chance of certifying the target with `labels`.

    Examples
    --------
    >>> from errbound import labels_needed
    >>> labels_needed(0.07, 0.05).labels
    961
    """

    labels: int
    first: int
    errors_allowed: int  # among that many labels
    power: float  # with that many labels


def labels_needed(
    target: float,
    expected: float,
    delta: float = 0.05,
    power: float = 0.8,
    candidates: int = 1,
    *,
    looks: int = 1,
) -> LabelsNeeded:
    """Return how many labels certify an error of `target` when the truth is `expected`.

    Parameters
    ----------
    target
        The bound on the true error that is wanted.
    expected
        Your guess at the true error, which must be lower.
    delta
        The chance of a false certificate.
    power
        The chance of reaching the target that is wanted.
    candidates
        How many models the one to certify will be picked from, on these labels.
    looks
        Plan the sealed part of a `Holdout` with so many looks. Each then has the power, whatever
        the answers before it.

    Returns
    -------
    LabelsNeeded
        Its `labels` is the number to collect.

    Examples
    --------
    >>> from errbound import labels_needed
    >>> labels_needed(0.07, 0.05)[:2]
    (961, 882)
    """
    _require_reachable(target, expected)
    level = _paid_level(delta, candidates, looks)
    power = _checked_power(power)
    horizon = _horizon(target, expected, level, power)

    def start(errors: Ints) -> Ints:
        """Return the least n at which so many errors pass. Each starts a tooth of the saw."""
        low, high = errors, np.full_like(errors, 4 * _MOST)
        while np.any(high - low > 1):
            middle = (low + high + 1) // 2
            passes = _tail(errors, middle, target) <= level
            low = np.where(passes, low, middle)
            high = np.where(passes, middle, high)
        return high

    # Power falls along a tooth. Runs of teeth are halved until each is wholly met or missed.
    low = np.array([0])
    high = np.array([int(horizon * target) + 1])
    first = horizon
    missed = int(start(low)[0]) - 1
    while len(low):
        begin, end = start(low), start(high + 1) - 1
        always = _tail(low, end, expected) >= power
        never = _tail(high, begin, expected) < power
        single = low == high
        first = int(begin[always | (single & ~never)].min(initial=first))
        missed = int(end[never | (single & ~always)].max(initial=missed))
        undecided = ~(always | never | single)
        low, high = low[undecided], high[undecided]
        middle = (low + high) // 2
        low = np.concatenate([low, middle + 1])
        high = np.concatenate([middle, high])
    n = np.array([missed + 1])
    allowed = _errors_allowed(n, target, level)
    return LabelsNeeded(
        labels=missed + 1,
        first=first,
        errors_allowed=int(allowed[0]),
        power=float(_tail(allowed, n, expected)[0]),
    )


def items_needed(
    difference: float,
    disagreement: float,
    delta: float = 0.05,
    power: float = 0.8,
    models: int = 2,
    *,
    margin: float | None = None,
    tasks: int = 1,
    candidates: int = 1,
    looks: int = 1,
) -> int:
    """Return a number of shared items from which `compare` separates two 0-1 models.

    Their true errors differ by `difference`, and on a share `disagreement` of items exactly one
    errs. The sign test's sawtooth is replaced by its lower envelope, so the power stays met.
    With a `margin`, return about how many items a gate takes to pass, by a normal approximation.

    Parameters
    ----------
    difference
        The gap between the two true errors, so 0.02 is two points. For a gate, how much worse than
        the baseline the challenger truly is: 0 if it is unchanged, and below 0 if it is better.
    disagreement
        The share of items on which exactly one of the two errs. For a gate on graded scores from 0
        to 1, the mean of the squared difference between the two models' scores on an item.
    delta
        The chance of a false certificate.
    power
        The chance of a verdict that is wanted.
    models
        How many models will be compared in all.
    margin
        Plan a gate with this margin, for one challenger.
    tasks
        For a gate, how many tasks of equal size and weight the items are in.
    candidates
        For a gate, how many candidates the challenger will be picked from.
    looks
        For a gate, plan the sealed part of a `Holdout` with so many looks. Each then has the power,
        whatever the answers before it.

    Returns
    -------
    int
        The number of items.

    Examples
    --------
    >>> from errbound import items_needed
    >>> items_needed(0.05, disagreement=0.2)
    678
    """
    disagreement = checks.real("the disagreement", disagreement, 0, 1)
    if margin is not None:
        if models != 2:
            raise InputError("a gate is planned for one challenger; drop the number of models")
        level = _paid_level(delta, candidates, looks)
        return _items_for_gate(difference, disagreement, margin, level, power, tasks)
    if (tasks, candidates, looks) != (1, 1, 1):
        raise InputError("tasks, candidates and looks are those of a gate; give its margin")
    if not 0 < checks.real("the difference", difference, 0, 1) <= disagreement:
        raise InputError(
            f"the difference must be above 0 and at most the disagreement ({disagreement:g}), "
            f"not {difference:g}; models differ only where exactly one of them errs"
        )
    level = _checked_level(delta, rivals(models))
    power = _checked_power(power)
    share = (1 - difference / disagreement) / 2

    def enough(n: int) -> bool:
        mean = n * disagreement
        half_width = 7 * math.sqrt(mean) + 20
        differ = np.arange(max(0, int(mean - half_width)), int(mean + half_width))
        wins = _tail(_errors_allowed(differ, 0.5, level), differ, share)
        chances = _tail(differ, n, disagreement) - _tail(differ - 1, n, disagreement)
        return bool(chances @ np.minimum.accumulate(wins[::-1])[::-1] >= power)

    n = 1
    while not enough(n):
        n *= 2
        if n > _MOST or n * disagreement > 4e6:
            raise InputError("that takes millions of items; plan for a larger difference")
    return bisect_left(range(n), True, lo=n // 2, key=enough)


def _items_for_gate(
    difference: float, disagreement: float, margin: float, level: float, power: float, tasks: int
) -> int:
    room = checks.real("the margin", margin, 0, 1) - checks.real(
        "the difference", difference, -1, 1
    )
    if room <= 0:
        raise InputError(
            "a gate passes only a model that is less than the margin worse; give a margin above "
            f"the difference of {difference:g}"
        )
    if difference**2 > disagreement:
        raise InputError("the disagreement is at least the square of the difference; raise it")
    tasks = checks.count("the number of tasks", tasks, low=1)
    variance = disagreement - difference**2
    normal = NormalDist()
    critical = -normal.inv_cdf(level)
    luck = normal.inv_cdf(_checked_power(power))
    nats = -math.log(level)

    def enough(n: int) -> bool:
        lead = n * room - luck * math.sqrt(n * variance)
        if tasks == 1:  # Gaffke's bound adds one item at its worst
            return lead >= max(1 + critical * math.sqrt(n * variance + 1), nats)
        untuned = nats + _MIXTURE_NATS
        if lead >= math.sqrt(2 * untuned * n * variance + 2 * untuned**2):
            return True
        # Aimed bets count only if the tasks are large enough, and differ on enough items.
        key_nats = tasks * math.log1p(math.pi * n * disagreement / tasks)
        is_aimed = n >= LEAST_ROUNDS * tasks and key_nats >= _KEY_NATS
        return is_aimed and lead >= 1 + (critical + AIMED_EXTRA) * math.sqrt(n * variance + 4)

    if not enough(_MOST):
        raise InputError("that takes billions of items; plan for a larger margin")
    needed = bisect_left(range(_MOST), True, lo=1, key=enough)
    return tasks * math.ceil(needed / tasks)


def _tail(k: Ints, n: Ints | int, p: float) -> Floats:
    """Return P(at most k successes in n)."""
    from scipy import special

    inside = special.betaincc(np.maximum(k, 0) + 1, np.maximum(n - k, 1), p)
    return np.asarray(np.where(k < 0, 0.0, np.where(k >= n, 1.0, inside)))


def _errors_allowed(n: Ints, p: float, level: float) -> Ints:
    """Return the largest counts whose tails are within `level`, or -1."""
    half_width = np.sqrt(-n * math.log(level) / 2) + 1  # by Hoeffding's inequality
    low = np.maximum(np.floor(n * p - half_width), -1).astype(np.int64)
    high = n
    if level < 0.5:
        high = np.minimum(n, np.ceil(n * p).astype(np.int64))
    while np.any(high - low > 1):
        middle = (low + high) // 2
        passes = _tail(middle, n, p) <= level
        low = np.where(passes, middle, low)
        high = np.where(passes, high, middle)
    return np.asarray(low)


def _horizon(target: float, expected: float, level: float, power: float) -> int:
    """Return an n beyond which Chernoff's bound shows that the power is always met."""
    cut = ((target + expected) / 2).as_integer_ratio()
    sizes = []
    for error, nats in [(target, -math.log(level)), (expected, -math.log1p(-power))]:
        rate = divergence(cut, max(error, 1e-300).as_integer_ratio())
        if nats > _MOST * rate:
            raise InputError("that takes hundreds of millions of labels; plan for a looser target")
        sizes.append(nats / rate)
    return math.ceil(max(sizes)) + 1


def _paid_level(delta: float, candidates: int, looks: int) -> float:
    """Return the level of one of several candidates, or of a hold-out's dearest look."""
    candidates = checks.count("candidates", candidates, low=1)
    looks = checks.count("the number of looks", looks, low=1, high=MOST_LOOKS)
    if looks == 1:
        return _checked_level(delta, candidates)
    if candidates > 1:
        raise InputError("a hold-out's looks pay for every choice; drop the candidates")
    return _checked_level(least_level(looks, _checked_level(delta, 1)), 1)


def _checked_level(delta: float, options: int) -> float:
    """Return each option's share of `delta`."""
    level = checks.delta(delta) / options
    if level < _LEAST_LEVEL:
        raise InputError(f"delta = {delta:g} is too small to plan for; use one above 1e-200")
    return level


def _checked_power(power: float) -> float:
    if not 0 < checks.real("the power", power, 0, 1) < 1:
        raise InputError(f"the power must lie strictly between 0 and 1, not {power}; try 0.8")
    return float(power)


def rows_needed(target: float, observed: float, bits: float, delta: float = 0.05) -> int:
    """Return rows from which Occam's bound certifies `target` for a model of so many `bits`.

    It holds for every larger sample whose error is at most `observed`.

    Parameters
    ----------
    target
        The bound on the true error that is wanted.
    observed
        The error expected on the training rows.
    bits
        The model's length, in a code fixed beforehand.
    delta
        The chance of a false certificate.

    Returns
    -------
    int
        The number of rows.

    Examples
    --------
    >>> from errbound import rows_needed
    >>> rows_needed(0.1, 0.05, bits=100)
    4329
    """
    _require_reachable(target, observed)
    nats = log_inverse_delta(delta, checks.real("bits", bits, 0, 1e12) * math.log(2))
    rate = divergence(float(observed).as_integer_ratio(), float(target).as_integer_ratio())
    if nats > rate * checks.MOST_UNITS:
        raise InputError("that takes over a trillion rows; plan for a looser target")
    return math.ceil(nats / rate * (1 + SLACK))


def rows_needed_vc(target: float, observed: float, dimension: int, delta: float = 0.05) -> int:
    """Return rows from which Vapnik's bound certifies `target` for a class of that VC dimension.

    Parameters
    ----------
    target
        The bound on the true error that is wanted.
    observed
        The error expected on the training rows.
    dimension
        The VC dimension of the class that the model is picked from.
    delta
        The chance of a false certificate.

    Returns
    -------
    int
        The number of rows.

    Examples
    --------
    >>> from errbound import rows_needed_vc
    >>> rows_needed_vc(0.2, 0.05, dimension=3)
    1237
    """
    _require_reachable(target, observed)
    d = checks.count("the VC dimension", dimension, low=1)
    nats = log_inverse_delta(delta, math.log(4))

    def enough(n: int) -> bool:
        return observed + 1 / n + math.sqrt((d * (math.log(2 * n / d) + 1) + nats) / n) <= target

    if not enough(checks.MOST_UNITS):
        raise InputError("that takes over a trillion rows; plan for a looser target")
    return bisect_left(range(checks.MOST_UNITS), True, lo=d, key=enough)


def bits_allowed(target: float, observed: float, rows: int, delta: float = 0.05) -> float:
    """Return the most bits that a model may cost and still certify `target` on so many `rows`.

    A choice among M candidates costs lg M bits. Below 0, not even one fixed model passes.

    Parameters
    ----------
    target
        The bound on the true error that is wanted.
    observed
        The model's error on the rows.
    rows
        How many rows there are.
    delta
        The chance of a false certificate.

    Returns
    -------
    float
        The number of bits.

    Examples
    --------
    >>> from errbound import bits_allowed
    >>> round(bits_allowed(0.1, 0.05, rows=10_000))
    242
    """
    _require_reachable(target, observed)
    rows = checks.count("rows", rows, low=1)
    errors = math.floor(Fraction(repr(float(observed))) * rows)
    tail = log_tail_upper(errors, rows, float(target).as_integer_ratio())
    return (-tail - log_inverse_delta(delta)) / math.log(2) * (1 - SLACK)


def _require_reachable(target: float, expected: float) -> None:
    """Refuse a target that no number of rows could certify."""
    low = checks.real("the expected error", expected, 0, 1)
    high = checks.real("target", target, 0)
    if not low < high < 1:
        raise InputError(
            f"the target ({high:g}) must be above the expected error ({low:g}) and below 1; "
            "both are shares of errors, so for 7%, or for a score of 93%, use 0.07"
        )
