"""A classifier's results class by class: the confusion matrix, and bounds that hold together.

The bounds have a delta of their own, apart from that of the certificate they accompany. Take one
fold's model. Its list of classes comes from its training rows, so it is fixed before the fold is
seen, and so is the list of figures: each class's recall and precision. A figure is a mean over
the rows inside a mask, bounded as in `evidence.mean` at an equal share of delta / K. Folds may
have different lists, and each still spends delta / K in all. By the union bound the figures hold
together for every fold, and so for the winner, however it was picked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from errbound.arrays import Ints
from errbound.data.labels import Labels
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.wording import counted, one_line, quoted

MOST_CLASSES = 2000  # the matrix has a cell for each pair
METRICS = ("recall", "precision")
NATURAL_SHARES = "The rows were not sampled by label: classes have their natural shares."
WHOLE_LIST = "The classes that occur among the true labels are all there are."
OWN_RATES = (
    "A class's rate is the average of the groups' own rates, among groups that have such rows. "
    "It is not the rate over pooled rows."
)


@dataclass(frozen=True)
class Breakdown:
    """Counts by class and, where they can be had, certificates that hold together.

    Attributes
    ----------
    classes
        The labels, as text.
    counts
        Of shape (classes, classes): the rows of each true class that got each prediction. They are
        no bounds, and they flatter a model that won a choice on these rows.
    recall, precision
        A lower bound for each class that was paid for.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, certify_classes
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> certify_classes(model, X, y).counts.shape
    (3, 3)
    """

    classes: tuple[str, ...]
    counts: Ints
    recall: dict[str, Certificate] = field(default_factory=dict)
    precision: dict[str, Certificate] = field(default_factory=dict)

    def __repr__(self) -> str:
        classes = counted(len(self.classes), "class", "classes")
        rows = counted(int(self.counts.sum()), "row")
        return one_line(self, f"{classes}, {rows}, {counted(len(self.certificates), 'bound')}")

    @property
    def certificates(self) -> list[Certificate]:
        return [*self.recall.values(), *self.precision.values()]


def count_classes(labels: Labels, certificates: Sequence[Certificate] = ()) -> Breakdown:
    """Return the confusion matrix. `certificates` has each recall, and then each precision."""
    size = len(labels.names)
    if size > MOST_CLASSES:
        raise InputError(
            f"a confusion matrix takes up to {MOST_CLASSES:,} labels, and there are {size:,}; "
            "use certify_predictions for the classes that matter"
        )
    cells = labels.truth.astype(np.int64) * size + labels.prediction
    paid = [labels.names[code] for code in labels.classes] if certificates else []
    return Breakdown(
        labels.names,
        np.bincount(cells, minlength=size**2).reshape(size, size),
        dict(zip(paid, certificates[: len(paid)], strict=True)),
        dict(zip(paid, certificates[len(paid) :], strict=True)),
    )


def certify_fold_classes(
    certificate: Certificate, labels: Labels, groups: Ints | None, delta: float, choices: int = 1
) -> Breakdown:
    """Break down the winning fold. `labels.classes` are those of that fold's training rows.

    `choices` pays for a threshold that was found on the fold.
    """
    options = BoundOptions.checked(delta, len(certificate.delta_split) * choices, False)
    assumptions = list(dict.fromkeys([*certificate.assumptions, NATURAL_SHARES]))
    if groups is not None:
        assumptions.append(OWN_RATES)
    main = evidence_of(certificate)
    right = labels.truth == labels.prediction

    def issue(quantity: str, mask: Any, code: int) -> Certificate:
        evidence = options.mean(
            quantity,
            [options.tally(right[mask], None if groups is None else groups[mask])],
            higher_is_better=True,
            grouped=groups is not None,
            subject=f"of class {quoted(labels.names[code])}",
            figures=len(METRICS) * len(labels.classes),
            scope=main.scope,
            group_column=main.group_column,
            distinct=main.distinct,
        )
        return evidence.issue(
            options.delta,
            assumptions,
            model_digest=certificate.model_digest,
            data_digest=certificate.data_digest,
        )

    recalls = [issue("recall", labels.truth == code, code) for code in labels.classes]
    precisions = [issue("precision", labels.prediction == code, code) for code in labels.classes]
    return count_classes(labels, recalls + precisions)
