"""Writing a result's HTML report to a file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from errbound.alignment import require_aligned
from errbound.certified import require_no_data
from errbound.errors import InputError
from errbound.goals.from_scores import CertifiedRule
from errbound.goals.threshold import Threshold
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.io.files import PathLike, replacing, require_writable
from errbound.metrics.evaluation import Certificates
from errbound.models import is_fitted_model
from errbound.report.blocks import Story
from errbound.report.classes import class_section
from errbound.report.page import PageOptions, page_of
from errbound.report.stories import certificate_story, joint_story
from errbound.results.certify import CertifiedRun
from errbound.results.classes import certify_result_classes
from errbound.results.standings import Comparison


def write_report(
    subject: Any,
    path: PathLike,
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    *,
    truth: Any = None,
    prediction: Any = None,
    by: Any = None,
    classes: Sequence[Any] | None = None,
) -> None:
    """Write one self-contained HTML page that states a claim and shows why it holds.

    Bounds by class spend a separate delta, as large as the certificate's. The page says so.

    Parameters
    ----------
    subject
        A fitted model, a Certificate, the certificates of one call, a comparison or a threshold.
    path
        The file to write.
    X, y
        The data that a classifier was fitted to. They add its margins, the confusion matrix and
        bounds by class.
    groups
        Those that the model was fitted with, or that `certify_predictions` was given.
    truth, prediction, by, classes
        What `certify_predictions` was given. They add the confusion matrix and bounds by class.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from errbound import certify_counts, write_report
    >>> with TemporaryDirectory() as folder:
    ...     write_report(certify_counts(errors=3, rows=100), Path(folder, "report.html"))
    ...     "7.58%" in Path(folder, "report.html").read_text("utf-8")
    True
    """
    require_aligned(X=X, y=y, groups=groups)
    require_aligned(truth=truth, prediction=prediction, groups=groups, by=by)
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the path must name a file, not a {type(path).__name__}; put it second")
    require_writable(Path(path), ())
    labels = {"truth": truth, "prediction": prediction, "by": by, "classes": classes}
    write_page(subject, Path(path), PageOptions(Path(path).name), X, y, groups, **labels)


def write_page(
    subject: Any,
    path: Path,
    setting: PageOptions,
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    **labels: Any,
) -> None:
    if any(value is not None for value in labels.values()):
        if is_fitted_model(subject) or X is not None or y is not None:
            raise InputError(
                "give a model its X and y, and certificates their truth and prediction"
            )
        story = _with_labels(_story_of(subject), groups=groups, **labels)
    elif is_fitted_model(subject) and subject.certificate_ is not None:
        story = subject.describe(X, y, groups)
    else:
        story = _story_of(subject)
        require_no_data(X, y, groups)
    page = page_of(story, setting).encode()
    with replacing(path) as file:
        file.write(page)


def _with_labels(story: Story, truth: Any, prediction: Any, **more: Any) -> Story:
    if truth is None or prediction is None:
        raise InputError("a confusion matrix needs both truth= and prediction=; pass the two")
    breakdown = certify_result_classes(story.certificates, truth, prediction, **more)
    if breakdown is None:
        return story
    section = class_section(
        breakdown, story.certificates[0], f"all {breakdown.counts.sum():,} rows"
    )
    return replace(story, sections=[*story.sections, section], further=breakdown.certificates)


def _story_of(subject: Any) -> Story:
    if isinstance(subject, Certificate):
        return certificate_story(subject)
    if isinstance(subject, Certificates | CertifiedRule | CertifiedRun | Comparison | Threshold):
        return subject.describe()
    found = list(subject.values()) if isinstance(subject, dict) else subject
    if isinstance(found, list | tuple) and found and all(isinstance(c, Certificate) for c in found):
        _require_joint(found)
        return joint_story(found)
    raise InputError(
        f"this {type(subject).__name__} has no certificate to report; pass a fitted errbound "
        "model, a comparison, or one call's certificates"
    )


def _require_joint(found: Any) -> None:
    """Each must have paid for at least as many figures as are to hold together."""
    paid = min(e.together for e in map(evidence_of, found))
    if paid < len(found) or len({(c.delta, c.data_digest) for c in found}) > 1:
        raise InputError(
            "these certificates were not issued together, so they do not hold together; write a "
            "report for each, or ask for all the figures in one call"
        )
