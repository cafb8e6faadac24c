"""Two-part codes for labels given inputs: a logistic model on a grid, then the labels under it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Floats, Ints
from errbound.codes import checks
from errbound.codes.grid_search import shortest
from errbound.codes.lengths import LN2, padded
from errbound.codes.softmax import SoftmaxLoss
from errbound.codes.weight_code import SCALES, weight_bits

_RANK = 120
_NEGLIGIBLE = 1e-9  # of the largest eigenvalue


@dataclass(frozen=True, eq=False)
class GridCode:
    """A model whose parameters are whole multiples of 2^-precision, and its two lengths.

    Attributes
    ----------
    steps : the parameters, in steps of the grid. With two classes the first column is zero.
    precision : the bits after the point. It is 0 or negative for steps of 1 or more.
    sigma : the standard deviation of the prior on the parameters that are not zero.
    model_bits : the length of the model, with the precision and sigma.
    data_bits : the length of the labels under exactly this model.
    """

    steps: Ints
    precision: int
    sigma: float
    model_bits: float
    data_bits: float

    @property
    def bits(self) -> float:
        """The two-part length: a score, and no bound on the error."""
        return self.model_bits + self.data_bits


class LogisticCode(GridCode):
    """A model on a grid whose probabilities are softmax(features @ weights), and its lengths.

    Attributes
    ----------
    steps
        The parameters, in steps of the grid. With two classes the first column is zero.
    precision
        The bits after the point. It is 0 or negative for steps of 1 or more.
    sigma
        The standard deviation of the prior on the parameters that are not zero.
    model_bits
        The length of the model, with the precision and sigma.
    data_bits
        The length of the labels under exactly this model. `bits` is the sum of the two.

    Examples
    --------
    >>> from errbound.codes import two_part_logistic
    >>> two_part_logistic([[-1.0], [1.0]] * 20, [0, 1] * 20).weights.shape
    (1, 2)
    """

    @property
    def weights(self) -> Floats:
        """An array of shape (features, classes)."""
        return self.steps * 2.0**-self.precision


@dataclass(frozen=True, eq=False)
class KernelLogisticCode(GridCode):
    """A model on a grid whose probabilities are softmax(gram @ coefficients), and its lengths.

    Attributes
    ----------
    steps
        The weights of the kernel's leading eigenvectors, in steps of the grid.
    precision, sigma, model_bits, data_bits
        As in `LogisticCode`.
    coefficients
        Of shape (rows, classes). They follow from the steps and the Gram matrix.

    Examples
    --------
    >>> from errbound.codes import two_part_kernel_logistic
    >>> two_part_kernel_logistic([[1.0, -1.0], [-1.0, 1.0]], [0, 1]).coefficients.shape
    (2, 2)
    """

    coefficients: Floats


def two_part_logistic(features: Any, labels: Any, classes: int | None = None) -> LogisticCode:
    """Search the precision, the prior's scale and the weights for the shortest two-part code.

    The search is local, so a shorter code may exist. The length returned is exact for the
    model returned, and never above that of the model with no weights.

    Parameters
    ----------
    features : array of shape (n_rows, n_features)
        Used as given. Add a constant column for an intercept. All weights share one grid, so
        columns of like scale give the shortest codes.
    labels : array of shape (n_rows,)
        Whole numbers from 0 to `classes` - 1.
    classes : int, optional
        By default the largest label plus 1, and at least 2.

    Returns
    -------
    LogisticCode
        The `weights`, and the bits for them and for the labels.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound.codes import two_part_logistic
    >>> x = np.linspace(-2, 2, 200)
    >>> code = two_part_logistic(np.column_stack([x, np.cos(9 * x)]), x > 0)
    >>> bool(code.weights[0, 1] > 0), float(code.weights[1, 1]), code.bits < 30
    (True, 0.0, True)
    """
    require_aligned(features=features, labels=labels)
    return _search(checks.matrix("features", features), labels, classes)


def two_part_kernel_logistic(
    gram: Any, labels: Any, classes: int | None = None
) -> KernelLogisticCode:
    """Search as `two_part_logistic` does, over the kernel's leading eigenvectors.

    `gram` holds the kernel of every pair of rows; add a constant to it for an intercept. The
    model is built from rows that the decoder already has, so its bits are no Occam code length.

    Parameters
    ----------
    gram
        Of shape (rows, rows).
    labels
        Whole numbers from 0, of shape (rows,).
    classes
        The number of labels. By default the largest plus 1, and at least 2.

    Returns
    -------
    KernelLogisticCode
        The `coefficients`, and the bits for them and for the labels.

    Examples
    --------
    >>> from errbound.codes import two_part_kernel_logistic
    >>> gram, labels = [[1.0, -1.0] * 2, [-1.0, 1.0] * 2] * 2, [0, 1] * 2
    >>> code = two_part_kernel_logistic(gram, labels)
    >>> code.bits == code.model_bits + code.data_bits
    True
    """
    require_aligned(gram=gram, labels=labels)
    kernel = checks.gram(gram)
    directions = leading_directions(kernel)
    code = _search(kernel @ directions, labels, classes)
    return KernelLogisticCode(
        steps=code.steps,
        precision=code.precision,
        sigma=code.sigma,
        model_bits=code.model_bits,
        data_bits=code.data_bits,
        coefficients=directions @ code.steps * 2.0**-code.precision,
    )


def _search(features: Floats, labels: Any, classes: int | None) -> LogisticCode:
    """Return the shortest code that the grid search finds for the labels."""
    y, classes = checks.labels(labels, len(features), classes)
    steps = np.zeros((features.shape[1], classes), dtype=np.int64)
    loss = SoftmaxLoss(features, y, classes)
    precision = 1
    model_bits = 0.0
    data_bits = 0.0
    scale = 0
    if classes > 1:
        _, precision, slots, values = shortest(loss)
        owner, feature = np.divmod(slots, features.shape[1])
        steps[feature, owner + classes - loss.free] = values
        model_bits, scale = weight_bits(values, loss.slots, precision)
        data_bits = loss.nats(loss.logits(slots, values * 2.0**-precision)) / LN2
    steps.flags.writeable = False
    return LogisticCode(
        steps=steps,
        precision=precision,
        sigma=SCALES[scale] * 2.0**-precision,
        model_bits=padded(model_bits),
        data_bits=padded(data_bits),
    )


def leading_directions(gram: Floats) -> Floats:
    """Return a kernel's leading eigenvectors, scaled, as coefficients of shape (rows, rank).

    They are the directions in which a smooth model needs few weights.

    It takes a step of subspace iteration from evenly spaced rows. Labels play no part, so a
    decoder finds the same directions, and they cost no bits. A function's size goes as the
    fourth root of its eigenvalue: equal sizes would suit one grid best, and the square root
    one prior.
    """
    n = len(gram)
    if not gram.any():
        return np.zeros((n, 0))
    span = np.linalg.qr(gram[:, np.linspace(0, n - 1, min(n, _RANK)).astype(np.intp)])[0]
    span = np.linalg.qr(gram @ span)[0]
    values, vectors = np.linalg.eigh(span.T @ (gram @ span))
    kept = np.flatnonzero(values > max(_NEGLIGIBLE * values[-1], 1e-100))[::-1]
    directions = span @ vectors[:, kept]
    signs = np.sign(np.sqrt(np.arange(1, n + 1)) @ directions)
    # The first function is nearly constant, and its eigenvalue says little about the rest.
    sizes = np.minimum(values[kept] / values[kept[:2]].min(initial=np.inf), 1) ** 0.25
    return np.asarray(directions * signs * sizes * np.sqrt(n) / values[kept])
