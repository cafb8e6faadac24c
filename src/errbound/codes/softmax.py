"""The log loss of a linear softmax model, and its derivatives in a few of the weights."""

import numpy as np

from errbound.arrays import Floats, Ints


class SoftmaxLoss:
    """The nats for `labels`, as a function of the weights in some slots; the rest are zero.

    A slot is a pair of a class and a feature, numbered class by class. With two classes only
    the second has slots, since one column of weights says all there is to say. Logits and
    probabilities have one row for each class that has slots.
    """

    def __init__(self, features: Floats, labels: Ints, classes: int) -> None:
        self.columns = np.ascontiguousarray(features.T)
        self.squares = self.columns**2
        self.free = free_classes(classes)
        self.targets = (np.arange(classes - self.free, classes)[:, None] == labels).astype(float)
        self.slots = self.free * len(self.columns)

    def logits(self, slots: Ints, weights: Floats) -> Floats:
        """Return (classes, rows) logits, or a stack of them for a stack of weights."""
        owner, feature = np.divmod(slots, len(self.columns))
        spread = weights[..., None, :] * (np.arange(self.free)[:, None] == owner)
        logits: Floats = spread @ self.columns[feature]
        return logits

    def nats(self, logits: Floats) -> float:
        """Return the log loss of the labels."""
        if self.free == 1:
            against = logits * (1 - 2 * self.targets)
            return float((np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))).sum())
        shifted = logits - logits.max(axis=0)
        return float(np.log(np.exp(shifted).sum(axis=0)).sum() - np.vdot(shifted, self.targets))

    def probabilities(self, logits: Floats) -> Floats:
        if self.free == 1:
            return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
        mass = np.exp(logits - logits.max(axis=0))
        return np.asarray(mass / mass.sum(axis=0))

    def slopes(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return the first and second derivative in every slot."""
        first = (shares - self.targets) @ self.columns.T
        return first.ravel(), ((shares * (1 - shares)) @ self.squares.T).ravel()

    def quadratic(self, slots: Ints, shares: Floats, ridge: float) -> tuple[Floats, Floats]:
        """Return the gradient in `slots`, and the Hessian with `ridge` on its diagonal."""
        owner, feature = np.divmod(slots, len(self.columns))
        columns = self.columns[feature]
        gradient = ((shares - self.targets) @ columns.T)[owner, np.arange(len(slots))]
        if self.free == 1:
            columns *= np.sqrt(shares * (1 - shares))
            hessian = columns @ columns.T
        else:
            weighted = columns * shares[owner]
            hessian = -(weighted @ weighted.T)
            for label in np.unique(owner):
                of_label = np.flatnonzero(owner == label)
                rooted = columns[of_label] * np.sqrt(shares[label])
                hessian[of_label[:, None], of_label] += rooted @ rooted.T
        # The second term outweighs rounding, so that the matrix is positive definite.
        hessian.flat[:: len(slots) + 1] += ridge + 1e-11 * np.einsum("ij,ij->i", columns, columns)
        return gradient, hessian


def free_classes(classes: int) -> int:
    """Return how many classes need weights: all of them, but only the second of two."""
    return classes if classes > 2 else classes - 1
