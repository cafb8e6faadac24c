"""Decision rules: from the scores of a row's classes to an answer. They are stored in models.

Counting and predicting both go through `decide`, and no row's answer depends on the others in its
batch. A tie goes to the first column. `to_graph` is `decide` for one row of an exported model.
"""

import math
from collections.abc import Sequence

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.data.graph import Tensor, constant
from errbound.data.state import State, require, require_array
from errbound.wording import quoted

LARGEST = float(np.finfo(float).max)  # stands for infinity, which JSON lacks
ABSTAINED = -1


class Likeliest(State, frozen=True, tag="Likeliest"):
    """The class with the highest score."""

    def check(self, classes: int) -> None:
        require(classes > 0, "list of classes")

    def decide(self, scores: Floats) -> Ints:
        return np.asarray(scores.argmax(axis=1))

    def words(self, classes: Sequence[str], score: str) -> str:
        return f"predict the class with the highest {score}"

    def to_graph(self, scores: Tensor, classes: int) -> Tensor:
        return scores.argmax()


class Cutoff(State, frozen=True, tag="Cutoff"):
    """One class wherever its score reaches a threshold, and elsewhere the likeliest other."""

    positive: int
    threshold: float
    strict: bool = False

    def check(self, classes: int) -> None:
        require(0 <= self.positive < classes > 1 and math.isfinite(self.threshold), "cutoff")

    def decide(self, scores: Floats) -> Ints:
        reaches = np.greater if self.strict else np.greater_equal
        other = np.delete(scores, self.positive, axis=1).argmax(axis=1)
        flagged = reaches(scores[:, self.positive], self.threshold)
        return np.where(flagged, self.positive, other + (other >= self.positive))

    def words(self, classes: Sequence[str], score: str) -> str:
        if self.threshold == LARGEST:
            return f"never predict {quoted(classes[self.positive])}"
        sign = ">" if self.strict else ">="
        return (
            f"predict {quoted(classes[self.positive])} where its {score} {sign} {self.threshold!r}"
        )

    def to_graph(self, scores: Tensor, classes: int) -> Tensor:
        places = np.arange(classes)[None]
        other = scores.unless(constant(places == self.positive), -np.inf).argmax()
        score = scores.take([self.positive])
        flagged = score > self.threshold if self.strict else score >= self.threshold
        return other.unless(flagged, self.positive)


class LeastCost(State, frozen=True, tag="LeastCost"):
    """The class of least expected cost, where the scores are probabilities."""

    costs: Floats  # (true class, predicted class)

    def check(self, classes: int) -> None:
        require_array(self.costs, np.float64, [classes, classes], "costs")

    def decide(self, scores: Floats) -> Ints:
        expected = np.zeros(scores.shape)
        for chances, costs in zip(scores.T, self.costs, strict=True):  # BLAS rounds by batch size
            expected += chances[:, None] * costs
        return np.asarray(expected.argmin(axis=1))

    def words(self, classes: Sequence[str], score: str) -> str:
        return "predict the class of least expected cost"

    def to_graph(self, scores: Tensor, classes: int) -> Tensor:
        expected = (scores.reshape(-1, 1) * self.costs).sum_in_order()
        return expected.apply("ArgMin", dtype=np.int64, axis=1)


class Reweighted(State, frozen=True, tag="Reweighted"):
    """The likeliest class, if all classes were equally common."""

    shares: Floats  # (classes,)

    def check(self, classes: int) -> None:
        require_array(self.shares, np.float64, [classes], "class shares")
        require((self.shares > 0).all(), "class shares")

    def decide(self, scores: Floats) -> Ints:
        return np.asarray((scores / self.shares).argmax(axis=1))

    def words(self, classes: Sequence[str], score: str) -> str:
        return f"predict the class whose {score}, divided by its share of the rows, is highest"

    def to_graph(self, scores: Tensor, classes: int) -> Tensor:
        return (scores / self.shares).argmax()


class IfConfident(State, frozen=True, tag="IfConfident"):
    """The likeliest class where its score reaches a threshold, and elsewhere no answer."""

    threshold: float

    def check(self, classes: int) -> None:
        require(math.isfinite(self.threshold), "threshold")

    def decide(self, scores: Floats) -> Ints:
        best = scores.argmax(axis=1)
        return np.where(scores[np.arange(len(best)), best] >= self.threshold, best, ABSTAINED)

    def words(self, classes: Sequence[str], score: str) -> str:
        return f"answer where the highest {score} >= {self.threshold!r}, and else abstain"

    def to_graph(self, scores: Tensor, classes: int) -> Tensor:
        highest = scores.apply("ReduceMax", constant([1], np.int64))
        return scores.argmax().where(highest >= self.threshold, ABSTAINED)


class LikelyClasses(State, frozen=True, tag="LikelyClasses"):
    """The likeliest class, in a set with every other whose score reaches a threshold."""

    threshold: float

    def check(self, classes: int) -> None:
        require(math.isfinite(self.threshold), "threshold")

    def decide(self, scores: Floats) -> Ints:
        return np.asarray(scores.argmax(axis=1))

    def sets(self, scores: Floats) -> Bools:
        inside = scores >= self.threshold
        inside[np.arange(len(scores)), self.decide(scores)] = True
        return inside

    def words(self, classes: Sequence[str], score: str) -> str:
        if self.threshold == LARGEST:
            return "a set holds the likeliest class alone"
        return f"a set holds the likeliest class, and any whose {score} >= {self.threshold!r}"

    def to_graph(self, scores: Tensor, classes: int) -> Tensor:
        return scores.argmax()

    def sets_to_graph(self, scores: Tensor, classes: int) -> Tensor:
        return (scores >= self.threshold).apply("Or", scores.argmax().equals(np.arange(classes)))


Rule = Likeliest | Cutoff | LeastCost | Reweighted | IfConfident | LikelyClasses
