"""An exported file: its record, the evidence that its graph gives, and checking both.

An exported graph is another predictor than its model. But it is a fixed function of one fold's
model, so it too is independent of that fold, and its own count there is bounded at delta / K for K
folds, whichever was kept. A threshold or a radius was set on the fold. Each of its tests is passed
again on the graph's scores, so the same search on those scores would have allowed it.

A bound on all rows holds for every model over a map of features that the pilot slice fixed, and the
graph's map is such a map too. If it gives each counted row the very features that the model's map
does, then the bound's terms are the same. `export` requires that.
"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET, structs

from errbound.certified import Certified, Check, DataFile, same_model
from errbound.data import state
from errbound.data.sample import Sample
from errbound.errors import InputError
from errbound.goals.goal import Outcome
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold, FoldTally
from errbound.guarantee.evidence.goal_fold import GoalEvidence, GoalFold
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.graded import Histogram
from errbound.guarantee.holdout import Subset
from errbound.guarantee.tally import Ones, Total
from errbound.io.archive import damaged
from errbound.io.content import Content
from errbound.tabular.export import onnx_file
from errbound.tabular.export.running import GraphClassifier, GraphModel, GraphRegressor
from errbound.tabular.fitted import ClassifierState, FittedRegressor, FittedTable, TableState
from errbound.tabular.fitting.holdout import count_errors, score_rows
from errbound.tabular.learners.mixture import Mixture
from errbound.tabular.learners.regression import Regression
from errbound.tabular.verifying.certifying_rows import certifying_part, sample_of
from errbound.tabular.verifying.recount import (
    check_data,
    check_guessing,
    check_radius,
    measure_again,
    read_certified,
)

# The keys of the file's metadata.
CERTIFICATE = "errbound.certificate"
RECORD = "errbound.record"
VERSION = 1


class StoredArray(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    dtype: Literal["<f4", "<f8", "<i4", "<i8"]
    values: Any


class ExportRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a recount needs beside the graph. Its fields are a file format."""

    version: int
    kind: Literal["classifier", "regressor"]
    exported_from: str | None  # the digest of the model
    inputs: dict[str, str]  # by column
    fitted: Any  # the model's state without its members, which are in the graph
    arrays: list[StoredArray]  # of that state


def record_of(model: FittedTable, inputs: dict[str, str]) -> str:
    """Return the text of a model's record. It holds only parts of the model's own file."""
    full = model.state
    rule: Mixture | Regression = Mixture(np.zeros(len(full.core.labels)), ())
    if isinstance(full.core.rule, Regression):
        scale = structs.replace(full.core.rule.scale, trees=None)
        rule = structs.replace(full.core.rule, members=(), scale=scale)
    fields = {name: getattr(full, name) for name in ("criterion", "schema", "ignored", "weight")}
    if isinstance(full, ClassifierState):
        fields |= {"classes": full.classes, "dtype": full.dtype, "withheld": full.withheld}
    bare = type(full)(core=structs.replace(full.core, rule=rule), ladder=(), **fields)
    values, arrays = state.flatten(bare)
    record = ExportRecord(
        VERSION,
        "regressor" if full.core.numeric else "classifier",
        model.certificate.model_digest,
        inputs,
        values,
        [StoredArray(array.dtype.str, array.tolist()) for array in arrays],  # type: ignore[arg-type]
    )
    return msgspec.json.encode(record).decode()


class ExportedModel(Certified):
    """A graph with its record and a certificate, as `verify` takes it."""

    certificate_: Certificate

    def __init__(self, graph: Any, record: str, certificate: Certificate) -> None:
        version = msgspec.json.decode(record, type=dict).get("version")
        if version != VERSION:
            raise InputError(
                f"this export has format version {version!r}, and this errbound reads version "
                f"{VERSION}; upgrade errbound"
            )
        stored = msgspec.json.decode(record, type=ExportRecord)
        arrays = [np.array(array.values, array.dtype) for array in stored.arrays]
        numeric = stored.kind == "regressor"
        self._state: Any = state.restore(
            stored.fitted, arrays, TableState if numeric else ClassifierState
        )
        state.require(self._state.core.numeric == numeric, "kind of target")
        state.require(set(stored.inputs) <= set(self._state.schema.features), "list of inputs")
        self.kind = stored.kind  # type: ignore[misc]
        self.certificate_ = certificate
        self._graph = graph
        self._record = record
        self._inputs = stored.inputs

    def digest(self) -> str:
        return onnx_file.digest(self._graph, self._record)

    def fitted(self, running: bool) -> FittedTable:
        """Return it as a fitted model. Only one that is `running` can answer rows."""
        runtime = onnx_file.Runtime(self._graph) if running else None
        graph = GraphModel(None, self._state.core, runtime=runtime, inputs=self._inputs)
        kind = GraphRegressor if self._state.core.numeric else GraphClassifier
        return kind(self._state, self.certificate_, None, graph=graph)

    def check(self) -> Iterator[Check]:
        model = self.fitted(running=False)
        caveat = "" if model.held_out else "; only the model's own file shows its complexity"
        yield same_model(self.digest(), [self.certificate_], caveat)
        if model.evidence.group_column not in (UNSET, model.state.schema.group):
            yield Check(False, "the record names another column of groups than the model does")
        if isinstance(model, FittedRegressor):
            yield from check_radius(model)

    def read_data(self, file: DataFile) -> tuple[Any, Any, Any]:
        return read_certified(self.fitted(running=False), file)

    def recount(self, X: Any, y: Any, groups: Any) -> Iterator[Check]:
        model = self.fitted(running=True)
        sample = sample_of(model, X, y, groups)
        checks = check_data(model, sample)
        yield from checks
        if not checks[0].passed:
            return
        yield from check_guessing(model, sample)
        certificate = self.certificate_
        where = f"on the certifying {model.evidence.unit}s"
        try:
            fresh = count_evidence(model, Subset(sample, certifying_part(model, sample)))
            claim = fresh.claim(certificate.delta)
        except ValueError as error:
            yield Check(False, f"the graph's answers {where} fail: {error}")
            return
        same = fresh == model.evidence
        if not same and model.cap is not None:  # each error's last bit may vary by machine
            close = partial(math.isclose, rel_tol=1e-7)
            same = close(claim.upper, certificate.upper)
            same = same and close(claim.observed, certificate.observed)
        verdict = "are as recorded" if same else "are not those in the record"
        words = f"the graph's counts for the {certificate.quantity} {where}"
        yield Check(same, f"{words}, from onnxruntime, {verdict}")


def count_evidence(model: FittedTable, held_out: Subset[Sample]) -> BestFold | AllRows:
    """Return the certificate's evidence, with the kept fold's part counted again by `model`."""
    stated = model.evidence
    if isinstance(stated, AllRows):
        return structs.replace(
            stated, loss=count_errors(model.model, held_out, plan=1).errors.total
        )

    delta = model.certificate.delta
    options = BoundOptions(delta, len(stated.sizes))
    if isinstance(model, FittedRegressor):
        measured = measure_again(model, held_out)
        return _with_fold(stated, model.fold, measured.misses, kept=measured.evidence)

    errors = count_errors(model.model, held_out, plan=stated.plan).errors
    decision = model.state.core.decision
    kept: GoalEvidence
    if decision is not None:
        if not isinstance(stated, GoalFold):
            raise ValueError("the record is not of the model's goal")
        rows = score_rows(model.model, held_out)
        kept = decision.goal.recount(Outcome(decision.rule, stated.kept), rows, options)
        return _with_fold(stated, model.fold, errors, kept=kept)

    fresh = _with_fold(stated, model.fold, errors)
    if not isinstance(fresh, GoalFold) and fresh.winner(delta) == model.fold:
        return fresh
    # Another fold's count is the lowest, and the claim must stay with the fold that was exported.
    if isinstance(errors, Total):
        raise ValueError("another fold's count is the lowest, and its plan cannot name a fold")
    if isinstance(errors, Ones):
        errors = Ones(int(errors.total), errors.n)  # a fold keeps its count as a float
    kept = options.mean("error", [errors], stated.unit == "group")
    fields: dict[str, Any] = structs.asdict(fresh)
    fields.update(fold=model.fold, kept=kept, measure=kept.measure)
    return GoalFold(**fields)


def _with_fold(stated: BestFold, fold: int, tally: FoldTally, **fields: Any) -> BestFold:
    """Put a tally in the place of one fold's."""
    fields["losses"] = (*stated.losses[:fold], tally.total, *stated.losses[fold + 1 :])
    if stated.rates and isinstance(tally, Histogram):
        fields["rates"] = (*stated.rates[:fold], tally, *stated.rates[fold + 1 :])
    return structs.replace(stated, **fields)


def read_exported(path: Path, content: Content) -> ExportedModel:
    """Read a file that `export` wrote. Nothing in it is run, and no other file is opened."""
    try:
        graph = onnx_file.parse(b"".join(content.chunks()))
        metadata = onnx_file.metadata_of(graph)
        if CERTIFICATE not in metadata:
            raise InputError(f"{path} holds no certificate; `errbound export` makes one that does")
        onnx_file.require_plain(graph)
        return ExportedModel(graph, metadata[RECORD], Certificate.from_json(metadata[CERTIFICATE]))
    except InputError:
        raise
    except (msgspec.MsgspecError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise damaged(path, error) from None
