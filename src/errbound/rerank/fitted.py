"""What a reranker's fit leaves behind, beside its certificates."""

from dataclasses import dataclass

import numpy as np

from errbound.arrays import Floats
from errbound.data import state
from errbound.data.rungs import Rung
from errbound.data.state import State, require
from errbound.guarantee.certificate import Certificate
from errbound.report.views import LadderView
from errbound.rerank.charges import ScaledModel, against_best
from errbound.rerank.design import Design
from errbound.rerank.method import CRITERIA
from errbound.rerank.model import Linear
from errbound.rerank.own_metrics import OwnMetrics

_POINTS = 40


class MarginCurve(State, frozen=True):
    """The margin loss against gamma, with the quantities of the classical margin bound.

    It describes a sample and is no certificate. Lengths are in the scaled features.

    A list's margin is its top best candidate's score minus the top score of a worse one. It
    counts in `losses` if that is below gamma or not above 0, or if all its candidates lose 1.
    """

    gammas: tuple[float, ...]
    losses: tuple[float, ...]
    radius: float  # R, the greatest distance from a list's best candidate to a worse one
    rivals: int  # N, the most worse candidates in a list
    norm: float  # |W|

    def __post_init__(self) -> None:
        require(len(self.gammas) == len(self.losses) > 0, "margin curve")
        require(np.isfinite([*self.gammas, *self.losses, self.radius, self.norm]).all(), "margins")


def margin_curve(design: Design, weights: Floats) -> MarginCurve:
    rivals = against_best(design, weights)
    scores = design.scores(weights)
    sizes = np.diff(rivals.starts)
    margins = np.where(rivals.floors < 1, np.inf, -np.inf)
    gaps = scores[rivals.opposed] - scores[rivals.rows]
    margins[sizes > 0] = np.minimum.reduceat(gaps, rivals.starts[:-1][sizes > 0])
    positive = margins[(margins > 0) & np.isfinite(margins)]
    top = np.quantile(positive, 0.95) if len(positive) else 1.0
    gammas = np.linspace(0, top, _POINTS + 1).tolist()
    losses = [min(float(design.shares @ ((margins < g) | (margins <= 0))), 1.0) for g in gammas]
    radius = float(rivals.distances.max(initial=0))
    norm = float(np.linalg.norm(weights))
    return MarginCurve(tuple(gammas), tuple(losses), radius, int(sizes.max()), norm)


class Losses(State, frozen=True):
    """Mean losses on the certifying units, pooled over the folds. They are no certificate."""

    base: float
    reranked: float
    oracle: float

    def __post_init__(self) -> None:
        require(all(0 <= loss <= 1 for loss in (self.base, self.reranked, self.oracle)), "losses")


class RerankerCore(State, frozen=True):
    """All that a certificate is about."""

    model: Linear
    basis: ScaledModel | None = None  # if the lists that certify it also trained it

    def digest(self) -> str:
        return state.digest(self)


class RerankerState(State, frozen=True):
    """All that a reranker stores, apart from its options and certificates."""

    core: RerankerCore
    criterion: str
    fold: int
    ladder: tuple[Rung, ...]
    losses: Losses
    margins: MarginCurve
    own: OwnMetrics | None = None

    def __post_init__(self) -> None:
        require(self.criterion in CRITERIA, "criterion")


@dataclass(frozen=True)
class FittedReranker:
    """A reranker's state with its certificates, as the rest of this package takes it."""

    state: RerankerState
    certificate: Certificate
    gain: Certificate | None

    @property
    def weights(self) -> dict[str, float]:
        model = self.state.core.model
        return dict(zip(model.names, model.weights.tolist(), strict=True))

    @property
    def rungs(self) -> list[Rung]:
        """The rungs of the kept fold."""
        return [rung for rung in self.state.ladder if rung.fold == self.state.fold]

    def ladder_view(self) -> LadderView:
        unit = "bits a list" if self.state.criterion == "prequential" else "loss"
        scored = [rung for rung in self.rungs if rung.score is not None]
        return LadderView(scored, self.state.criterion, unit)
