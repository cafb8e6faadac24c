"""A selection's certificate and its gate's verdict, whose calls depend on the scores so far."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from errbound.arrays import Array
from errbound.audit.route import Generator, Route, any_rate
from errbound.results.selection.result import Selection
from errbound.results.selection.running import select
from errbound.simulate.claims import Claim, Claims

_HAIR = 1e-9


def _select(scores: Array, candidates: list[int], **options: Any) -> Selection:
    """Candidate j has row j of the scores."""
    rows = scores.tolist()
    items = range(len(rows[0]))
    return select(lambda row, item: rows[row][item], candidates, items, progress=False, **options)


def _winner(rng: Generator, delta: float, grouped: bool = False) -> Claim:
    """All are equally good and err independently, which makes a winner flatter most."""
    truth = 1 - any_rate(rng)
    groups = np.repeat(np.arange(40), 3) if grouped else None
    rates = truth if groups is None else rng.beta(truth, 1 - truth, (8, 40))[:, groups]
    scores = rng.random((8, 120)) < rates
    return _select(scores, list(range(8)), groups=groups, delta=delta).certificate, truth


def _winner_again(rng: Generator, delta: float) -> Claim:
    """The losers are struck from the list, and the winner is run alone on the same cache."""
    truth = 1 - any_rate(rng)
    scores = rng.random((8, 60)) < truth
    with TemporaryDirectory() as folder:
        options = {"cache": Path(folder, "cache"), "delta": delta}
        winner = _select(scores, list(range(8)), **options).best
        return _select(scores, [winner], **options).certificate, truth


def _near_margin(rng: Generator, delta: float, challengers: int, beyond: float) -> Selection:
    """Each challenger is worse than the baseline by a margin of 0.05, and that much more."""
    rates = np.full((1 + challengers, 1), rng.uniform(0.5, 0.8))
    rates[1:] -= 0.05 + beyond
    scores = rng.random((len(rates), 200)) < rates
    return _select(scores, list(range(len(rates))), baseline=0, margin=0.05, delta=delta)


def _findings(rng: Generator, delta: float, challengers: int, beyond: float) -> bool:
    """On the margin, "proven worse" is false of each challenger. A hair beyond it, a pass is."""
    gate = _near_margin(rng, delta, challengers, beyond).gate
    assert gate is not None
    false_finding = "passed" if beyond else "worse"
    return all(check.outcome != false_finding for check in gate.checks)


def _difference(rng: Generator, delta: float) -> Claims:
    """The challenger is well within the margin, so the gate stops early, and at a lucky time."""
    return _near_margin(rng, delta, 1, -0.2).certificate, 0.15


ROUTES = {
    "select-winner": Route("the luckiest of 8 equal candidates, on 120 items", _winner),
    "select-groups": Route("the same, on 40 groups of 3", partial(_winner, grouped=True)),
    "select-again": Route("the winner of 8, run again alone on the same cache", _winner_again),
    "select-gate-pass": Route(
        "a challenger a hair beyond the margin", partial(_findings, challengers=1, beyond=_HAIR)
    ),
    "select-gate-worse": Route(
        "a challenger on the margin", partial(_findings, challengers=1, beyond=0.0)
    ),
    "select-gate-several": Route(
        "3 challengers a hair beyond the margin", partial(_findings, challengers=3, beyond=_HAIR)
    ),
    "select-gate-bound": Route("the bound on the difference, where the gate stopped", _difference),
}
