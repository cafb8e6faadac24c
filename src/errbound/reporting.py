"""Writing a result's HTML report to a file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from errbound.alignment import require_aligned
from errbound.certified import require_no_data
from errbound.errors import InputError
from errbound.goals.from_scores import CertifiedRule, Threshold
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.io.files import PathLike, replacing, require_writable
from errbound.metrics.evaluation import Certificates
from errbound.models import is_fitted_model
from errbound.report.blocks import Report
from errbound.report.certificates import certificate_report, joint_report
from errbound.report.classes import class_section
from errbound.report.page import PageOptions, as_page
from errbound.results.certify import CertifiedRun
from errbound.results.classes import certify_result_classes
from errbound.results.holdout.answers import Answer
from errbound.results.selection.result import Selection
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
        A fitted model, a Certificate, the certificates of one call, a comparison, a selection or a
        threshold.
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
    options: PageOptions,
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
        report = _with_labels(_report_of(subject), groups=groups, **labels)
    elif is_fitted_model(subject) and subject.certificate_ is not None:
        report = subject.describe(X, y, groups)
    else:
        report = _report_of(subject)
        require_no_data(X, y, groups)
    page = as_page(report, options).encode()
    with replacing(path) as file:
        file.write(page)


def _with_labels(report: Report, truth: Any, prediction: Any, **more: Any) -> Report:
    if truth is None or prediction is None:
        raise InputError("a confusion matrix needs both truth= and prediction=; pass the two")
    breakdown = certify_result_classes(report.certificates, truth, prediction, **more)
    if breakdown is None:
        return report
    section = class_section(breakdown, report.certificates, f"all {breakdown.counts.sum():,} rows")
    return replace(report, sections=[*report.sections, section], further=breakdown.certificates)


def _report_of(subject: Any) -> Report:
    if isinstance(subject, Report):
        return subject
    if isinstance(subject, Certificate):
        return certificate_report(subject)
    described = Certificates | CertifiedRule | CertifiedRun | Comparison | Selection | Threshold
    if isinstance(subject, described | Answer):
        return subject.describe()
    listed = list(subject.values()) if isinstance(subject, dict) else subject
    is_list = isinstance(listed, list | tuple) and len(listed) > 0
    if is_list and all(isinstance(item, Certificate) for item in listed):
        _require_joint(listed)
        return joint_report(listed)
    from errbound.tabular.monitoring.monitor import ModelMonitor

    if isinstance(subject, ModelMonitor):
        return subject.describe()
    raise InputError(
        f"this {type(subject).__name__} has no certificate to report; pass a fitted errbound "
        "model, a comparison, or one call's certificates"
    )


def _require_joint(certificates: Sequence[Certificate]) -> None:
    """Refuse certificates of different samples, or whose shares of one delta sum to more than 1.

    One that paid for k figures is false with probability at most delta / k.
    """
    spent = sum(Fraction(1, evidence_of(certificate).together) for certificate in certificates)
    if spent > 1 or len({(c.delta, c.data_digest) for c in certificates}) > 1:
        raise InputError(
            "these certificates were not issued together, so they do not hold together; write a "
            "report for each, or ask for all the figures in one call"
        )
