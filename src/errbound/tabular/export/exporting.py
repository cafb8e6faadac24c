"""`export`: build a model's graph, run it on the certifying rows, and certify what it did."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from errbound.arrays import Array
from errbound.certified import DataFile, WeightedTarget
from errbound.data.sample import Sample
from errbound.data.table import Categories, Table
from errbound.errors import InputError, Notice, Unproven
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults
from errbound.guarantee.holdout import Subset
from errbound.io.archive import read_archive
from errbound.io.files import PathLike, replacing, require_writable
from errbound.tabular.columns import read_by_schema, written_categories
from errbound.tabular.estimator import TableEstimator
from errbound.tabular.export.building import (
    ROWS,
    Graph,
    build_encoding,
    build_features,
    build_graph,
    require_exportable,
)
from errbound.tabular.export.running import feed_of
from errbound.tabular.files.table_file import TableFile, read_table
from errbound.tabular.fitted import FittedClassifier, FittedRegressor, FittedTable
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.sparse_encoding import dense_part
from errbound.tabular.verifying.certifying_rows import certified_sample, certifying_part
from errbound.tabular.verifying.recount import (
    as_arguments,
    certified_file,
    check_data,
    recount_classifier,
    recount_regressor,
)
from errbound.wording import counted, quoted

FED_ALIKE = "The exported graph is run unchanged, on columns given as its inputs describe them."
_MAY_DIFFER = 0.001  # the share of answers that differ from the model's without a notice


def export(
    model: Any,
    X: Any,
    y: Any,
    path: PathLike,
    *,
    groups: Any = None,
    sample_weight: Any = None,
) -> Certificate:
    """Write a model as one ONNX file, which holds a certificate for that very file.

    The file runs with onnxruntime alone. It has an input for each column that the model reads, and
    outputs named as the columns of `errbound predict`. The graph is run on the certifying rows,
    and the certificate is issued from its own count. This needs the extra `errbound[onnx]`.

    Parameters
    ----------
    model
        A fitted `CertifiedClassifier` or `CertifiedRegressor`, without free text, sparse input, a
        preprocessor or estimators of your own.
    X, y
        The data that it was fitted to. `X` may be a path, or a file from `read_table`. Then `y` and
        `groups` name its columns, or are None if the model knows them.
    path
        The file to write, by custom NAME.onnx. It is written completely or not at all.
    groups
        The rows' groups, if `fit` was given any.
    sample_weight
        The rows' weights, if the model's claim is weighted. A file holds its own.

    Returns
    -------
    Certificate
        The file's. If the graph misses a goal's target, `goals.Unproven` is raised instead.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, export, verify
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> with TemporaryDirectory() as folder:
    ...     certificate = export(model, X, y, Path(folder, "model.onnx"))
    ...     verify(Path(folder, "model.onnx"), X, y).recounted
    True
    """
    from errbound.tabular.export import exported, onnx_file

    fitted = _checked(model)
    if isinstance(X, str | os.PathLike):
        X = read_table(X)
    require_writable(Path(path), [X.path] if isinstance(X, TableFile) else [])
    sample = _certified_data(fitted, X, y, groups, sample_weight)
    held_out = Subset(sample, certifying_part(fitted, sample))
    rows = held_out.rows()

    graph = build_graph(fitted)
    proto = onnx_file.to_model(list(graph.inputs.values()), graph.outputs, [ROWS])
    record = exported.record_of(fitted, _input_names(graph))
    stated = fitted.certificate
    candidate = exported.ExportedModel(proto, record, stated)
    running = candidate.fitted(running=True)
    if not fitted.held_out:
        _require_same_features(fitted, rows)

    evidence = exported.count_evidence(running, held_out)
    differing = _count_differing(fitted, running, rows)
    difference = f"on {differing:,} of the {counted(rows.rows, 'certifying row')}"
    try:
        certificate = evidence.issue(
            stated.delta,
            (*stated.assumptions, FED_ALIKE),
            guessing=stated.guessing,
            notices=stated.notices,
            model_digest=candidate.digest(),
            data_digest=stated.data_digest,
        )
    except ValueError as error:
        raise Unproven(
            f"the exported graph does not prove the model's {stated.quantity} ({error}), and its "
            f"answers differ from the model's {difference}; give each category one spelling and "
            "fit again, or serve the model with errbound.load"
        ) from None

    metadata = {exported.CERTIFICATE: certificate.to_json(), exported.RECORD: record}
    with replacing(Path(path)) as file:
        file.write(onnx_file.to_bytes(proto, metadata, about=str(certificate)))
    if differing > _MAY_DIFFER * rows.rows:
        warnings.warn(
            f"The file's answers differ from the model's {difference}, which its certificate "
            "counts. It knows fewer spellings of a category, so give each category one.",
            Notice,
            stacklevel=2,
        )
    return certificate


def require_no_user_steps(path: Path) -> None:
    """Refuse a model file with a preprocessor or estimators, before `load` asks to trust them."""
    manifest = read_archive(path).manifest
    for part in ("preprocessor", "estimators"):
        if manifest.get(part):
            raise InputError(
                f"{path} holds your {part}, which cannot be exported; fit without {part}="
            )


def _checked(model: Any) -> FittedTable:
    """Return a model's fitted state, if it can be exported and its own certificate verifies."""
    if not isinstance(model, TableEstimator) or not hasattr(model, "certificate_"):
        raise InputError(
            "export takes a fitted CertifiedClassifier or CertifiedRegressor; call fit, or "
            "errbound.load for a model's file"
        )
    fitted: FittedTable = model.fitted_
    require_exportable(fitted)
    faults = arithmetic_faults(fitted.certificate)
    faults = faults or [check.text for check in model.check() if not check.passed]
    if faults:
        raise InputError(f"the model's own certificate does not verify ({faults[0]}); refit")
    return fitted


def _certified_data(model: FittedTable, X: Any, y: Any, groups: Any, sample_weight: Any) -> Sample:
    """Read the data that the model was fitted to. Refuse other data, or what a graph misreads."""
    written = None
    if isinstance(X, TableFile):
        if not all(name is None or isinstance(name, str) for name in (y, groups, sample_weight)):
            raise InputError("a file holds its own labels and groups; give their columns' names")
        data = certified_file(model, DataFile(X.path, X.read_options, y, groups), copying=True)
        X, y, groups = as_arguments(data)
        written = data.written
    elif sample_weight is not None and model.max_weight is not None:
        y = WeightedTarget(y, sample_weight)
    sample = certified_sample(model, X, y, groups)
    for check in check_data(model, sample):
        if not check.passed:
            raise InputError(f"{check.text}; pass the data that the model was fitted to")
    if model.max_weight is not None:
        _require_same_weights(model, X, y, groups)

    schema = model.state.schema
    if written is None:
        written = written_categories(schema, X)
    used = model.state.core.encoder.used
    written = {name: column for name, column in written.items() if name in used}
    if written:
        _require_known_spellings(model, written, _as_counted(model, X, sample))
    return sample


def _require_same_weights(model: FittedTable, X: Any, y: Any, groups: Any) -> None:
    """Require weights that give the model's own count, since the data's digest leaves them out."""
    if isinstance(model, FittedClassifier):
        checks = recount_classifier(model, X, y, groups)
    else:
        assert isinstance(model, FittedRegressor)
        checks = recount_regressor(model, X, y, groups)
    if not all(check.passed for check in checks):
        raise InputError(
            "these weights do not give the counts in the model's certificate; pass those that it "
            "was fitted with, in the same order"
        )


def _as_counted(model: FittedTable, X: Any, sample: Sample) -> Table:
    """Return every row of `X`, spelt as the sample is. That may be as the model's levels are."""
    assert sample.table is not None
    schema = model.state.schema
    table: Table = read_by_schema(schema, X, keep_raw=False).with_gaps(schema.na)
    columns = model.state.core.encoder.respelt(table).columns
    for name, column in table.columns.items():
        in_sample = sample.table.columns[name]
        if not (isinstance(column, Categories) and isinstance(in_sample, Categories)):
            continue
        if set(column.levels) <= set(in_sample.levels):
            columns[name] = column
    return Table(columns)


def _input_names(graph: Graph) -> dict[str, str]:
    return {column: tensor.source.attributes["name"] for column, tensor in graph.inputs.items()}


def _runner(graph: Graph) -> Callable[[Table], Array]:
    """Return a function that gives a graph's one output for the rows of a table."""
    from errbound.tabular.export import onnx_file

    runtime = onnx_file.Runtime(onnx_file.to_model(list(graph.inputs.values()), graph.outputs))
    (name,) = graph.outputs
    return lambda table: runtime.run(feed_of(table, _input_names(graph)))[name]


def _require_known_spellings(
    model: FittedTable, written: Mapping[str, Categories], tidied: Table
) -> None:
    """Refuse categories if the graph reads them as `written` otherwise than once they are tidied.

    The certifying rows are fed as they were tidied, so this makes their count that of the user's
    own texts, which are what the file will be served.
    """
    given = Table({**tidied.columns, **written})
    encode = _runner(build_encoding(model))
    differing = np.flatnonzero((encode(given) != encode(tidied)).any(axis=1))
    if not len(differing):
        return
    row = differing[:1]
    for name in written:
        mended = Table(tidied.take(row).columns | {name: given.columns[name][row]})
        if not np.array_equal(encode(mended), encode(tidied.take(row))):
            text, tidy = (feed_of(t.take(row), {name: name})[name][0] for t in (given, tidied))
            raise InputError(
                f"column {quoted(name)} has {text!a}, which the model reads as {tidy!a} and an "
                "exported graph cannot; tidy that column's text, both here and when serving"
            )


def _require_same_features(model: FittedTable, rows: Sample) -> None:
    """Require what a bound on all rows needs of the graph. `exported` has the argument."""
    rule = model.state.core.rule
    assert isinstance(rule, Single)
    assert rows.X.table is not None
    expected = rule.predictor.basis.features(dense_part(model.model.encode(rows.X)))
    if not np.array_equal(_runner(build_features(model))(rows.X.table), expected):
        raise InputError(
            "a bound on all rows (all_rows) carries over only if the graph gives every row the "
            "model's own features, and here it does not; give each category one spelling, or fit "
            "without all_rows"
        )


def _count_differing(model: FittedTable, running: FittedTable, rows: Sample) -> int:
    """Count the rows on which the graph's prediction is not the model's."""
    x = model.model.encode(rows.X)
    outputs = running.model.encode(rows.X)
    if not model.state.core.numeric:
        return int(np.sum(model.model.predict(x).codes != running.model.predict(outputs).codes))
    prediction, lower, upper = model.model.intervals(x)
    gaps = np.abs(prediction - running.model.intervals(outputs)[0])
    return int(np.sum(gaps > 1e-6 * (upper - lower) + 1e-12 * np.abs(prediction)))
