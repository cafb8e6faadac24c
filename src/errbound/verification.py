"""`verify`: a result's arithmetic always, and its counts where there is data."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from errbound.alignment import require_aligned
from errbound.certified import Certified, Check, DataFile, WeightedTarget
from errbound.errors import InputError
from errbound.guarantee.breakdown import Breakdown
from errbound.guarantee.certificate import FORMAT, Certificate, certificates_in
from errbound.guarantee.claims import arithmetic_faults, evidence_of, kind_of
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.change import Change
from errbound.guarantee.evidence.sealed import Opened, Proven
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.io.archive import looks_like_archive
from errbound.io.content import Content
from errbound.io.files import PathLike
from errbound.io.tables.options import ReadOptions
from errbound.io.text import read_document
from errbound.models import KINDS, certificate_of, is_fitted_model, load_to_check, load_unchecked
from errbound.report.legacy import early_page_faults, predates_digests
from errbound.report.record import NO_SIGNATURE, VisiblePage, page_faults, split_page
from errbound.results.files.comparison_record import (
    comparison_checks,
    is_comparison,
    recount_comparison,
)
from errbound.results.files.legacy import leaderboard_on
from errbound.results.files.record_summary import summary_faults
from errbound.results.holdout.answers import Answer
from errbound.results.reading import Results
from errbound.results.selection.result import Selection
from errbound.results.standings import Comparison
from errbound.wording import counted, quoted, suggestion

if TYPE_CHECKING:
    from errbound.goals.from_scores import CertifiedRule

NOT_CHECKED = (
    "that the rows were drawn independently from the population of use",
    "that no other seeds, options or columns were tried",
    "that the certifying rows shaped the model only in ways that the bound allows for",
    "the record's assumptions and notices, and its account of the other models that were tried",
)
_NOT_CHECKED_OF_ALARM = (
    "that the rows are in the order in which they happened, with none left out or repeated",
    "that the limit was fixed before the first row, and the watch never restarted",
    "the record's assumptions and notices",
)
_SAME_DATA = "the data's digest is the one in the record, and it gives the same counts"
_ONNX_START = b"\x08"  # the tag of its first field, which is its version
_NEEDS_MODEL = "a recount needs the model; give the model file, or leave out the data"


@dataclass(frozen=True)
class Verification:
    """What was checked, and what was wrong. It is true if nothing was.

    Attributes
    ----------
    certificate
        The main claim that was checked.
    recounted
        Whether the losses were counted again from data. If not, it is arithmetic only.
    checked, faults
        The checks that passed and those that failed, in words.
    unchecked
        What could not be checked of this subject in particular. `not_checked` adds what never can.
    verdict
        That of a comparison or a selection, or None.
    others
        Any further certificates that were checked.

    Examples
    --------
    >>> from errbound import certify_counts, verify
    >>> verify(certify_counts(errors=3, rows=100)).checked
    ('the bound follows from the counts in the record',)
    """

    certificate: Certificate
    recounted: bool
    checked: tuple[str, ...]
    faults: tuple[str, ...]
    unchecked: tuple[str, ...] = ()
    verdict: str | None = None
    others: tuple[Certificate, ...] = ()

    def __bool__(self) -> bool:
        return not self.faults

    def __repr__(self) -> str:
        if self.faults:
            return f"<Verification failed: {'; '.join(self.faults)}>"
        return f"<Verification ({self.scope}): {self.verdict or self.certificate}>"

    @property
    def scope(self) -> str:
        """How far it went: "recounted" or "arithmetic only"."""
        return "recounted" if self.recounted else "arithmetic only"

    @property
    def not_checked(self) -> tuple[str, ...]:
        """All that the claim takes on trust, even if it verifies."""
        lines = [] if self.recounted else ["that the counts are true"]
        if lines and kind_of(self.certificate) is Proven:
            lines = ["that the results give this answer"]
        if not self.recounted and self.certificate.guessing is not None:
            lines.append("the figure for always guessing")
        lines += self.unchecked
        kind = kind_of(self.certificate)
        if kind in (Proven, Opened):  # which pay for all that was tried
            return (*lines, NOT_CHECKED[0])
        lines += _NOT_CHECKED_OF_ALARM if issubclass(kind, Change) else NOT_CHECKED
        return tuple(lines)

    @property
    def gated(self) -> tuple[Certificate, ...]:
        """Those that `--require` judges: every figure certified from a file, or the main one."""
        source = None if self.faults else evidence_of(self.certificate).source
        if not source:
            return (self.certificate,)
        others = [other for other in self.others if evidence_of(other).source == source]
        return (self.certificate, *others)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, as `errbound verify --json` prints it."""
        record = {
            "verified": bool(self),
            "scope": self.scope,
            "n_certificates": 1 + len(self.others),
            "checked": list(self.checked),
            "faults": list(self.faults),
            "not_checked": list(self.not_checked),
            "certificate": self.certificate.to_dict(),
        }
        if self.verdict and not self.faults:
            record["verdict"] = self.verdict
        return record

    def with_checks(self, checks: Sequence[Check], unchecked: Sequence[str] = ()) -> "Verification":
        """Return it with the results of further checks."""
        return replace(
            self,
            checked=(*self.checked, *(check.text for check in checks if check.passed)),
            faults=(*self.faults, *(check.text for check in checks if not check.passed)),
            unchecked=(*self.unchecked, *unchecked),
        )


def verify(
    subject: Any,
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    *,
    target: str | None = None,
    group: str | None = None,
    references: PathLike | Sequence[PathLike] = (),
    query: PathLike | None = None,
    qrels: PathLike | None = None,
    sample_weight: Any = None,
    holdout: PathLike | None = None,
    trusted: Sequence[str] = (),
    **read_options: Any,
) -> Verification:
    """Recompute a result's bounds and, given the data that certified it, recount its losses.

    Parameters
    ----------
    subject
        The path of a model file or an export, a command's JSON, a report or a monitor's state. Or a
        fitted model, a `Monitor`, any result that holds certificates, its `to_dict()`, or a list or
        dictionary of results.
    X, y, groups
        The data. `X` is the path of a file, or a list of paths. Or, for a model, these are what it
        was fitted to; for a reranker, `X` is then the candidate lists. Without data, the check is
        arithmetic only. Beside a file of lists, `groups` is the path of their groups. For
        a selection, `X` is the path of its cache.
    target, group
        The file's columns of labels and of groups, if the subject does not know their names.
    references, query
        For a reranker, the files of references and of list sizes, if they are not beside the lists.
    qrels
        For TREC runs, the file of judgements.
    sample_weight
        The rows' weights, if the model's claim is weighted. A file holds its own.
    holdout
        For a sealed hold-out's certificate, its folder, if that is not where it was.
    trusted
        For a model file, as in `load`. Only a recount loads a preprocessor or estimators.
    **read_options
        How to read a table that was saved in another way since, such as `sheet` or `delimiter`.

    Returns
    -------
    Verification
        What was `checked`, and any `faults`. It is true if there were none.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, certify_counts, verify
    >>> bool(verify(certify_counts(errors=3, rows=100)))
    True
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> verify(model, X, y).recounted
    True
    """
    name = "this"
    page = None
    if _is_path(subject):
        name = str(subject)
        subject, page = _read(Path(subject), trusted, recounting=X is not None)
    options = _checked_options(read_options)
    if isinstance(X, Results):
        X, qrels = X.paths, qrels or X.qrels
    paths = _paths_in(X, strings_are_rows=isinstance(subject, Certified))
    data = None
    if paths:
        if y is not None or not (groups is None or _is_path(groups)):
            raise InputError("a file holds its own labels and groups; name them by target=, group=")
        data = DataFile(
            path=paths[0],
            more=paths[1:],
            options=options,
            target=target,
            group=group,
            references=_paths_in(references, strings_are_rows=False),
            query=None if query is None else Path(query),
            groups=None if groups is None else Path(groups),
            qrels=None if qrels is None else Path(qrels),
        )
    else:
        if X is None and (y is not None or groups is not None):
            raise InputError("a recount needs X as well as y; pass both, or neither")
        if X is not None and (target or group or references or query or qrels or read_options):
            raise InputError(
                "these options say how to read a file; pass its path as X, or drop them"
            )
        require_aligned(X=X, y=y, groups=groups)

    if is_fitted_model(subject):
        certificate_of(subject)
        if data is not None:
            _require_options_of_kind(subject, data, name)
            X, y, groups = subject.read_data(data)
        elif sample_weight is not None and evidence_of(certificate_of(subject)).is_weighted:
            y = WeightedTarget(y, sample_weight)
        return _verify_model(subject, X, y, groups)
    if X is not None and data is None:
        raise InputError(
            "a recount needs the model, or the path of the file that was certified; give one of "
            "them, or leave out the data"
        )
    if isinstance(subject, Answer) and not subject:
        raise InputError("this answer is not proven, so it has no certificate to verify")
    if isinstance(subject, Comparison | Selection | Answer):
        subject = subject.to_dict()
    if _is_record(subject):
        subject = msgspec.json.encode(subject)
    if isinstance(subject, bytes):
        return _verify_record(subject, page, data, holdout)
    return _verify_results(subject, data, holdout)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _paths_in(data: Any, strings_are_rows: bool) -> list[Path]:
    """Return the files that `data` names, or none if it is the data itself."""
    if _is_path(data):
        return [Path(data)]
    kinds = (os.PathLike,) if strings_are_rows else (str, os.PathLike)
    if isinstance(data, list | tuple) and all(isinstance(item, kinds) for item in data):
        return [Path(item) for item in data]
    return []


def _checked_options(read_options: Mapping[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for name in read_options:
        if name not in known:
            raise InputError(f"verify has no option {quoted(name)}; {suggestion(name, known)}")
    return ReadOptions(**read_options)


def _is_record(subject: object) -> bool:
    """Tell whether this is a result's JSON form, as dictionaries and lists."""
    if not isinstance(subject, Mapping):
        return False
    main = subject.get("certificate", subject)
    return isinstance(main, Mapping) and main.get("format") == FORMAT


def _read(
    path: Path, trusted: Sequence[str], recounting: bool
) -> tuple[Certified | bytes, bytes | None]:
    """Return a file's model or JSON text, and any page of a report around that."""
    content = Content(path)
    if looks_like_archive(content.start(2)):
        return load_unchecked(path, trusted) if recounting else load_to_check(path), None
    if content.start(1) == _ONNX_START:
        from errbound.tabular.export.exported import read_exported

        return read_exported(path, content), None
    try:
        text = read_document(content)
    except InputError:
        text = b""
    record, page = split_page(text)
    if not record.lstrip().startswith(b"{"):
        raise InputError(
            f"{path} is not an errbound model file or certificate; `errbound fit` makes them"
        )
    return record, page


def _require_options_of_kind(model: Certified, data: DataFile, name: str) -> None:
    kind = KINDS[model.kind]
    if data.more or data.qrels:
        raise InputError(f"{name} holds {kind.noun}, which is recounted from one file; give that")
    for other in KINDS.values():
        if any(getattr(data, option) for option in other.options if option not in kind.options):
            *first, last = (f"--{option}" for option in other.options)
            flags = f"{', '.join(first)} and {last}"
            raise InputError(f"{flags} are for {other.noun}, and {name} holds {kind.noun}")


def _verify_arithmetic(certificates: Sequence[Certificate]) -> Verification:
    """Check that each bound follows from its counts. The first certificate is the main one."""
    main, *others = certificates
    faults = arithmetic_faults(main)
    for other in others:
        faults += [f"{other.quantity} {other.subject}: {f}" for f in arithmetic_faults(other)]
    checked = []
    if not faults:
        if kind_of(main) is Proven:
            checked.append("the level follows from the earlier answers in the record")
        else:
            checked.append("the bound follows from the counts in the record")
        if others:
            checked.append(f"so do the bounds of the {len(others):,} other certificates with it")
    return Verification(main, False, tuple(checked), tuple(faults), others=tuple(others))


def _verify_model(model: Certified, X: Any, y: Any, groups: Any) -> Verification:
    checks = model.check()
    result = _verify_arithmetic([certificate_of(model)]).with_checks([next(checks)])
    if result:  # the later checks rely on the first
        result = result.with_checks(list(checks))
    if X is None or not result:
        return result
    counts = list(model.recount(X, y, groups))
    return replace(result.with_checks(counts), recounted=bool(counts) and counts[0].passed)


def _verify_record(
    text: bytes, page: bytes | None, data: DataFile | None, holdout: PathLike | None
) -> Verification:
    """Check every certificate in some JSON, all else that it says, and the page that held it."""
    certificates = certificates_in(text)
    main = certificates[0]
    if data is not None and issubclass(kind_of(main), BestFold):
        raise InputError(_NEEDS_MODEL)
    result = _verify_arithmetic(certificates)
    if not result:
        return result
    record = msgspec.json.decode(text)
    if page is not None:
        result, record = _with_page(result, VisiblePage(page), record)
    if holdout is not None or kind_of(main) in (Proven, Opened):
        return _with_holdout(result, record, data, holdout)
    if "selection" in record:
        return _with_selection(result, record, data)
    if is_comparison(record, main):
        findings = comparison_checks(record)
        result = result.with_checks(findings.checks, findings.unchecked)
        result = replace(result, verdict=findings.verdict)
        if data is None or not result:
            return result
        return _with_recount(result, recount_comparison(record, certificates, data))
    if page is None:
        faults = [Check(False, fault) for fault in summary_faults(text, main)]
        unchecked = ["any figure in the file that is not a certificate"] if result.others else []
        left_out = evidence_of(main).together - len(certificates)
        if "certificates" in record and not faults and left_out > 0:
            bounds = counted(left_out, "further bound")
            unchecked.append(f"{bounds} certified with these, which the record leaves out")
        result = result.with_checks(faults, unchecked)
    return _recounted(result, data)


def _with_selection(
    result: Verification, record: dict[str, Any], data: DataFile | None
) -> Verification:
    """Run a selection again from its record, and recount it if `data` is its cache."""
    from errbound.results.selection.record import recount_selection, replayed

    selection, checks = replayed(record)
    result = result.with_checks(checks)
    if selection is None or not result:
        return result
    result = replace(result, verdict=str(selection))
    if data is None:
        return result
    result = result.with_checks(*recount_selection(selection, data))
    return replace(result, recounted=bool(result))


def _with_holdout(
    result: Verification, record: Mapping[str, Any], data: DataFile | None, folder: PathLike | None
) -> Verification:
    """Check a sealed hold-out's certificates against its ledger."""
    from errbound.results.holdout.rechecking import recheck

    if kind_of(result.certificate) not in (Proven, Opened):
        raise InputError("this certificate is not from a sealed hold-out; drop --holdout")
    certificates = [result.certificate, *result.others]
    findings = recheck(certificates, record, data, None if folder is None else Path(folder))
    result = result.with_checks(findings.checks, findings.unchecked)
    return replace(result, recounted=findings.recounted)


def _with_page(
    result: Verification, page: VisiblePage, record: dict[str, Any]
) -> tuple[Verification, dict[str, Any]]:
    """Check a report's text. Also return its record, with any comparison that only it shows."""
    certificates = [result.certificate, *result.others]
    if predates_digests(page, record):
        leaderboard = leaderboard_on(page, record)
        if leaderboard is not None:
            record, checks = leaderboard
            result = result.with_checks(checks)
        faults = list(early_page_faults(page, record, certificates))
        passed = ["the page's headline follows from its certificates"]
        unchecked = "the page's other words and figures, as it carries no digest of them"
    else:
        faults = list(page_faults(page, record, certificates))
        passed = [
            "the figures in the page's headline follow from its certificates",
            "the whole page matches the digest in its record",
        ]
        unchecked = NO_SIGNATURE
    checks = [Check(not faults, text) for text in faults or passed]
    return result.with_checks(checks, [unchecked]), record


def _verify_results(subject: Any, data: DataFile | None, holdout: PathLike | None) -> Verification:
    """Check a result that is no model or record, or a collection of any results."""
    certificates, checks = _contents(subject)
    result = _verify_arithmetic(list(dict.fromkeys(certificates)))
    if data is not None and issubclass(kind_of(result.certificate), BestFold):
        raise InputError(_NEEDS_MODEL)
    if result and (holdout is not None or kind_of(result.certificate) in (Proven, Opened)):
        return _with_holdout(result.with_checks(checks), {}, data, holdout)
    unchecked = []
    if result.others and isinstance(subject, list | Mapping):
        unchecked.append("that these certificates were issued together, and so hold together")
    if not checks and hasattr(subject, "rule"):
        unchecked.append("that the rule is the one that the certificate describes")
    return _recounted(result.with_checks(checks, unchecked), data)


def _contents(subject: Any) -> tuple[list[Certificate], list[Check]]:
    """Return a result's certificates with the main one first, and checks of all else in it."""
    if isinstance(subject, Certificate):
        return [subject], []
    if (
        is_fitted_model(subject)
        or isinstance(subject, Comparison | Selection)
        or _is_record(subject)
    ):
        result = verify(subject)
        checks = [Check(False, fault) for fault in result.faults]
        return [result.certificate, *result.others], checks

    from errbound.goals.from_scores import CertifiedRule, Threshold
    from errbound.metrics.evaluation import Certificates
    from errbound.results.gate import Gate
    from errbound.results.monitor import Monitor

    if isinstance(subject, Certificates):
        return [subject.main, *subject], []
    if isinstance(subject, Monitor):
        return [subject.certificate], []
    if isinstance(subject, Threshold):
        return [subject.certificate], [
            _threshold_check(subject.certificate, subject.threshold, subject.rule)
        ]
    if isinstance(subject, CertifiedRule):
        return [subject.certificate], _rule_checks(subject)
    if isinstance(subject, Breakdown | Gate):
        subject = subject.certificates
    parts: Iterable[Any] = ()
    if isinstance(subject, Mapping):
        parts = subject.values()
    elif isinstance(subject, list | tuple):  # such as a CertifiedRun
        parts = subject
    certificates, checks = [], []
    for part in parts:
        if part is None or (isinstance(part, Mapping | list | tuple) and not part):
            continue
        of_part, checks_of_part = _contents(part)
        certificates += of_part
        checks += checks_of_part
    if not certificates:
        raise InputError(
            f"this {type(subject).__name__} holds no certificate; verify takes a path, a fitted "
            "model, or a result of errbound's"
        )
    return certificates, checks


def _threshold_check(certificate: Certificate, threshold: float | None, rule: str) -> Check:
    evidence = evidence_of(certificate)
    if isinstance(evidence, FixedSequence) and (threshold, rule) == (
        evidence.threshold,
        evidence.rule,
    ):
        return Check(True, "the threshold is the one that was certified")
    return Check(False, f"the certificate is not for the rule {rule} {threshold!r}")


def _rule_checks(result: "CertifiedRule") -> list[Check]:
    """Check a rule's threshold and class. A certificate stores no other rule, except in words."""
    from errbound.goals.rules import Cutoff

    evidence = evidence_of(result.certificate)
    if not isinstance(evidence, FixedSequence):
        return []
    rule = result.rule
    if isinstance(rule, Cutoff) and result.classes[rule.positive] != evidence.positive:
        return [Check(False, "the rule is for another class than the certificate")]
    sign = ">" if isinstance(rule, Cutoff) and rule.strict else ">="
    return [_threshold_check(result.certificate, getattr(rule, "threshold", None), sign)]


def _recounted(result: Verification, data: DataFile | None) -> Verification:
    if data is None or not result:
        return result
    from errbound.results.files.certifying import recount

    return _with_recount(result, recount([result.certificate, *result.others], data))


def _with_recount(result: Verification, faults: Sequence[str]) -> Verification:
    if faults:
        return result.with_checks([Check(False, fault) for fault in faults])
    return replace(result.with_checks([Check(True, _SAME_DATA)]), recounted=True)
