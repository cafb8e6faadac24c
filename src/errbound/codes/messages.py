"""Encoders that write a model and the labels to bytes, and decoders that restore the labels.

A decoder is given the inputs and nothing else. A message is at most 1% and 16 bytes longer
than its stated length: a checksum, the coder's last words and the number of classes.
"""

from typing import Any

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Floats, Ints
from errbound.bounds.checks import count
from errbound.codes import bernoulli, checks
from errbound.codes.lengths import MOST_PRECISION
from errbound.codes.logistic import GridCode, leading_directions
from errbound.codes.softmax import free_classes
from errbound.codes.stream import Reader, Writer
from errbound.codes.weight_code import SCALES, precision_at, precision_rank, value_bits, weight_bits
from errbound.errors import InputError


def encode_labels(probabilities: Any, labels: Any) -> bytes:
    """Write labels in about `label_bits(probabilities, labels)` bits.

    Parameters
    ----------
    probabilities
        Of shape (rows, classes).
    labels
        Whole numbers from 0, of shape (rows,).

    Returns
    -------
    bytes
        The message.

    Examples
    --------
    >>> from errbound.codes import encode_labels
    >>> len(encode_labels([[0.99, 0.01]] * 1000, [0] * 1000)) < 20
    True
    """
    require_aligned(probabilities=probabilities, labels=labels)
    shares = checks.distributions(probabilities)
    writer = Writer()
    rows, classes = shares.shape
    y, _ = checks.labels(labels, rows, classes)
    writer.symbols(y, shares)
    return writer.finish()


def decode_labels(message: bytes, probabilities: Any) -> Ints:
    """Restore the labels that `encode_labels` wrote under the same probabilities.

    Parameters
    ----------
    message
        The bytes that the encoder wrote.
    probabilities
        Those that the encoder had.

    Returns
    -------
    ndarray
        The labels.

    Examples
    --------
    >>> from errbound.codes import decode_labels, encode_labels
    >>> chances = [[0.5, 0.5], [0.75, 0.25]]
    >>> decode_labels(encode_labels(chances, [0, 1]), chances).tolist()
    [0, 1]
    """
    shares = checks.distributions(probabilities)
    reader = Reader(message)
    labels = reader.symbols(len(shares), shares)
    reader.finish()
    return labels


def encode_bernoulli(outcomes: Any) -> bytes:
    """Write ones and zeros in about `two_part_bernoulli(ones, zeros).bits` bits.

    Parameters
    ----------
    outcomes
        A sequence of ones and zeros.

    Returns
    -------
    bytes
        The message.

    Examples
    --------
    >>> from errbound.codes import decode_bernoulli, encode_bernoulli
    >>> decode_bernoulli(encode_bernoulli([1, 1, 0, 1]), 4).tolist()
    [1, 1, 0, 1]
    """
    y, _ = checks.labels(outcomes, rows=None, classes=2)
    writer = Writer()
    code = bernoulli.two_part_bernoulli(int(y.sum()), int(len(y) - y.sum()))
    writer.integer(code.precision)
    writer.digits(code.cell, code.precision)
    writer.symbols(y, [1 - code.probability, code.probability])
    return writer.finish()


def decode_bernoulli(message: bytes, n: int) -> Ints:
    """Restore the `n` outcomes that `encode_bernoulli` wrote.

    Parameters
    ----------
    message
        The bytes that the encoder wrote.
    n
        How many outcomes it holds.

    Returns
    -------
    ndarray
        The outcomes.

    Examples
    --------
    >>> from errbound.codes import decode_bernoulli, encode_bernoulli
    >>> decode_bernoulli(encode_bernoulli([1, 1, 0]), 3).astype(int).tolist()
    [1, 1, 0]
    """
    reader = Reader(message)
    precision = reader.integer(bernoulli.MOST_PRECISION)
    rate = bernoulli.midpoint(reader.digits(precision), precision)
    outcomes = reader.symbols(count("n", n), [1 - rate, rate])
    reader.finish()
    return outcomes


def encode_logistic(features: Any, labels: Any, code: GridCode) -> bytes:
    """Write the model of `code` and the labels that it was found for, in about `code.bits` bits.

    Parameters
    ----------
    features
        Of shape (rows, columns).
    labels
        Whole numbers from 0, of shape (rows,).
    code
        What `two_part_logistic` found for these rows.

    Returns
    -------
    bytes
        The message.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound.codes import decode_logistic, encode_logistic, two_part_logistic
    >>> x = np.linspace(-2, 2, 800)[:, None]
    >>> y = x[:, 0] > 0
    >>> message = encode_logistic(x, y, two_part_logistic(x, y))
    >>> len(message) < 20, bool((decode_logistic(message, x) == y).all())
    (True, True)
    """
    require_aligned(features=features, labels=labels)
    inputs = checks.matrix("features", features)
    writer = Writer()
    if not isinstance(code, GridCode) or len(code.steps) != inputs.shape[1]:
        raise InputError("code must come from a two-part search on these features; run it first")
    classes = code.steps.shape[1]
    y, _ = checks.labels(labels, len(inputs), classes)
    writer.integer(classes)
    _write_steps(writer, code.steps.T[classes - free_classes(classes) :].ravel(), code.precision)
    writer.symbols(y, _probabilities(inputs, code.steps, code.precision))
    return writer.finish()


def decode_logistic(message: bytes, features: Any) -> Ints:
    """Restore the labels that `encode_logistic` wrote, from the same features.

    Parameters
    ----------
    message
        The bytes that the encoder wrote.
    features
        Those that the encoder had.

    Returns
    -------
    ndarray
        The labels.

    Examples
    --------
    >>> from errbound.codes import decode_logistic, encode_logistic, two_part_logistic
    >>> features, labels = [[-1.0], [1.0]] * 2, [0, 1] * 2
    >>> message = encode_logistic(features, labels, two_part_logistic(features, labels))
    >>> decode_logistic(message, features).tolist()
    [0, 1, 0, 1]
    """
    inputs = checks.matrix("features", features)
    reader = Reader(message)
    classes = reader.integer(checks.MOST_CLASSES)
    width = inputs.shape[1]
    free = free_classes(classes)
    values, precision = _read_steps(reader, free * width)
    steps = np.append(np.zeros((classes - free) * width), values).reshape(classes, width).T
    labels = reader.symbols(len(inputs), _probabilities(inputs, steps, precision))
    reader.finish()
    return labels


def encode_kernel_logistic(gram: Any, labels: Any, code: GridCode) -> bytes:
    """Write the result of `two_part_kernel_logistic` and its labels, in about `code.bits` bits.

    Parameters
    ----------
    gram
        The kernel of every pair of rows.
    labels
        Whole numbers from 0, of shape (rows,).
    code
        What `two_part_kernel_logistic` found for these rows.

    Returns
    -------
    bytes
        The message.

    Examples
    --------
    >>> from errbound.codes import encode_kernel_logistic, two_part_kernel_logistic
    >>> gram, labels = [[1.0, -1.0] * 2, [-1.0, 1.0] * 2] * 2, [0, 1] * 2
    >>> code = two_part_kernel_logistic(gram, labels)
    >>> len(encode_kernel_logistic(gram, labels, code)) <= 1.01 * code.bits / 8 + 16
    True
    """
    require_aligned(gram=gram, labels=labels)
    kernel = checks.gram(gram)
    return encode_logistic(kernel @ leading_directions(kernel), labels, code)


def decode_kernel_logistic(message: bytes, gram: Any) -> Ints:
    """Restore the labels that `encode_kernel_logistic` wrote, from the same Gram matrix.

    Parameters
    ----------
    message
        The bytes that the encoder wrote.
    gram
        The Gram matrix that the encoder had.

    Returns
    -------
    ndarray
        The labels.

    Examples
    --------
    >>> from errbound.codes import decode_kernel_logistic, encode_kernel_logistic
    >>> from errbound.codes import two_part_kernel_logistic
    >>> gram, labels = [[1.0, -1.0] * 2, [-1.0, 1.0] * 2] * 2, [0, 1] * 2
    >>> code = two_part_kernel_logistic(gram, labels)
    >>> decode_kernel_logistic(encode_kernel_logistic(gram, labels, code), gram).tolist()
    [0, 1, 0, 1]
    """
    kernel = checks.gram(gram)
    return decode_logistic(message, kernel @ leading_directions(kernel))


def _write_steps(writer: Writer, steps: Ints, precision: int) -> None:
    """Write the weights in the code that `weight_code` describes."""
    used = steps != 0
    before = np.cumsum(used) - used
    writer.symbols(used, np.column_stack([np.arange(len(used)) - before, before]) + 0.5)
    if used.any():
        scale = weight_bits(steps, len(steps), precision)[1]
        writer.integer(precision_rank(precision))
        writer.symbols([scale], np.ones(len(SCALES)))
        writer.symbols(np.abs(steps[used]) - 1, _size_shares(scale))
        writer.symbols(steps[used] < 0, [0.5, 0.5])


def _read_steps(reader: Reader, slots: int) -> tuple[Ints, int]:
    """Return the weights and the precision that `_write_steps` wrote."""
    steps = np.zeros(slots, dtype=np.intp)
    used = 0
    for slot in range(slots):
        steps[slot] = reader.symbols(1, [[slot - used + 0.5, used + 0.5]])[0]
        used += int(steps[slot])
    if not used:
        return steps, 1
    precision = precision_at(reader.integer(precision_rank(-MOST_PRECISION)))
    scale = int(reader.symbols(1, np.ones(len(SCALES)))[0])
    sizes = reader.symbols(used, _size_shares(scale)) + 1
    steps[steps != 0] = sizes * (1 - 2 * reader.symbols(used, [0.5, 0.5]))
    return steps, precision


def _size_shares(scale: int) -> Floats:
    return np.asarray(2.0 ** -np.minimum(value_bits()[1:, scale], 60))


def _probabilities(inputs: Floats, steps: Ints, precision: int) -> Floats:
    """Return each row's unnormalised probabilities, computed so that the decoder gets the same.

    The sums keep a fixed order, unlike those of BLAS. Rounding the logits to 1/256 hides noise
    in the last digits of the inputs, at under a millionth of a bit for each label.
    """
    logits = np.zeros((steps.shape[1], len(inputs)))
    for feature, label in np.argwhere(steps):
        logits[label] += inputs[:, feature] * float(steps[feature, label])
    gaps = np.maximum((logits - logits.max(axis=0)) * 2.0**-precision, -40)
    return np.asarray(np.exp(np.rint(gaps * 256) / 256).T)
