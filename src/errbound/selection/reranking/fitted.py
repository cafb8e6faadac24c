"""What a reranker's fit leaves behind, beside its certificates."""

from errbound import state
from errbound.learners.ladder import Rung
from errbound.rerank.curve import MarginCurve
from errbound.rerank.model import Linear
from errbound.selection.reranking.measures import Basis
from errbound.selection.reranking.method import CRITERIA
from errbound.state import State, require


class Losses(State, frozen=True):
    """Mean losses on the certifying units, pooled over the folds. They are no certificate."""

    base: float
    reranked: float
    oracle: float

    def __post_init__(self) -> None:
        require(all(0 <= loss <= 1 for loss in (self.base, self.reranked, self.oracle)), "losses")


class Core(State, frozen=True):
    """All that a certificate is about."""

    model: Linear
    basis: Basis | None = None  # if the lists that certify it also trained it

    def digest(self) -> str:
        return state.digest(self)


class Fitted(State, frozen=True):
    core: Core
    criterion: str
    fold: int
    ladder: tuple[Rung, ...]
    losses: Losses
    margins: MarginCurve

    def __post_init__(self) -> None:
        require(self.criterion in CRITERIA, "criterion")
