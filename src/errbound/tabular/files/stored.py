"""The parts of a classifier's or a regressor's file, and what they give away of its data.

They are read without the estimator, so that `errbound predict` need not import scikit-learn.
"""

import dataclasses
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from errbound.data import state
from errbound.data.rungs import Rung
from errbound.data.sample import Sample
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.io.archive import Archive
from errbound.tabular.files.legacy import with_schema
from errbound.tabular.fitted import (
    ClassifierState,
    FittedClassifier,
    FittedRegressor,
    FittedTable,
    TableState,
)
from errbound.tabular.fold_model import Core
from errbound.tabular.learners.encoding import Category
from errbound.tabular.learners.rarity import SHARED_BY, count_units
from errbound.wording import listed, printable

PREPROCESSOR = "preprocessor.skops"
ESTIMATORS = "estimators.skops"
BACKGROUND_DIGEST = "background_digest"
# Common parts of a pipeline that skops does not trust by itself. They only compute.
_HARMLESS = (
    "numpy.dtype",
    "scipy.interpolate._bsplines.BSpline",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.multiclass._ConstantPredictor",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "errbound.search.estimator.ComplexitySearch",
    "errbound.tabular.adapting.CodedLabels",
)
S = TypeVar("S", bound=TableState)
_NOT_LOADED = object()  # stands for a preprocessor
_CURE = "If they are private, fit the model again."


def restore(
    archive: Archive, trusted: Sequence[str] | None, numeric: bool
) -> tuple[FittedTable, dict[str, Any]]:
    """Return the fitted model, and any preprocessor and estimators as the user gave them.

    If `trusted` is None those stay in the file, and the model can be checked but cannot predict.
    """
    manifest, arrays, parts = archive
    certificate = Certificate.from_dict(manifest["certificate"])
    values = with_schema(manifest["fitted"], manifest["preprocessor"])
    fitted: Any = state.restore(values, arrays, TableState if numeric else ClassifierState)
    state.require(fitted.core.numeric == numeric, "kind of target")
    if BACKGROUND_DIGEST in manifest:
        state.require(manifest[BACKGROUND_DIGEST] == state.digest(fitted.background), "background")
    kind = FittedRegressor if numeric else FittedClassifier
    files = {"preprocessor": PREPROCESSOR, "estimators": ESTIMATORS}
    stored = {part: parts[file] for part, file in files.items() if manifest.get(part)}
    if trusted is None:
        state.require("estimators" in stored or not fitted.core.supplied, "list of estimators")
        return kind(fitted, certificate, _NOT_LOADED if "preprocessor" in stored else None), {}

    given = {}
    steps = {}
    for part, loaded in (_load_all(stored, trusted) if stored else {}).items():
        given[part], steps[part] = loaded
    estimators = tuple(steps.get("estimators", ()))
    present = {place for place, estimator in enumerate(estimators) if estimator is not None}
    state.require(present == fitted.core.supplied, "list of estimators")
    return kind(fitted, certificate, steps.get("preprocessor"), estimators), given


def _metrics_and_splitters() -> set[str]:
    """Return the names of scikit-learn's own metrics and splitters."""
    from sklearn import metrics, model_selection

    endings = {metrics: ("_score", "_error", "_loss"), model_selection: ("Fold", "Split", "Out")}
    parts = []
    for module, suffixes in endings.items():
        parts += [getattr(module, name) for name in module.__all__ if name.endswith(suffixes)]
    return {f"{part.__module__}.{part.__name__}" for part in parts}


def dumps(value: Any, part: str) -> bytes:
    """Return a preprocessor or estimators as bytes, through skops, which needs no pickle."""
    import skops.io

    try:
        data: bytes = skops.io.dumps(value)
        # Reading it back is safe here, and finds what only seemed to be stored, like a lambda.
        skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    except Exception as error:
        raise InputError(
            f"the {part} cannot be stored without pickle ({error}); build it from "
            "scikit-learn's own parts and from functions that can be imported"
        ) from error
    return data


def _load_all(parts: Mapping[str, bytes], trusted: Sequence[str]) -> dict[str, Any]:
    """Undo `dumps` for each part, unless any has a type that is neither harmless nor `trusted`."""
    import skops.io

    needed = {}
    for part, data in parts.items():
        try:
            needed[part] = skops.io.get_untrusted_types(data=data)
        except Exception as error:
            raise ValueError(f"its {part} cannot be read: {error}") from error
    harmless = {*_HARMLESS, *_metrics_and_splitters()}
    foreign = sorted({name for names in needed.values() for name in names} - harmless)
    if not set(foreign) <= set(trusted):
        whose = " and ".join(part for part, names in needed.items() if set(names) - harmless)
        flags = " ".join(f"--trust {printable(shlex.quote(name))}" for name in foreign)
        raise InputError(
            f"the model's {whose} would run code from outside scikit-learn, or code that does not "
            "check what it loads, as its trees do not; if you trust the file and that code, pass "
            f"{flags} to predict or verify, or in Python call "
            f"errbound.load(path, trusted={foreign!r})"
        )
    loaded = {}
    for part, data in parts.items():
        try:
            loaded[part] = skops.io.loads(data, trusted=needed[part])
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"the code of the model's {part} cannot be imported ({error}); install it, or put "
                "its module on PYTHONPATH. What a script or notebook defined must move to a module"
            ) from error
    return loaded


def without_cause(rung: Rung) -> Rung:
    """Keep only the kind of error in a failed rung, since its message may quote a cell."""
    if rung.failure is None:
        return rung
    kind, _, _ = rung.failure.partition(":")  # as `describe_failure` joined them
    return dataclasses.replace(rung, failure=kind)


def without_rare_names(state: S, sample: Sample) -> S:
    """Put stand-ins for the names of classes that few units have, and that it never predicts."""
    if not isinstance(state, ClassifierState):
        return state
    levels = sample.labels.levels
    sharing = count_units(sample.labels.codes, sample.unit_of_row, len(levels))
    rare = {levels[code] for code in np.flatnonzero(sharing < SHARED_BY)} - set(state.core.labels)
    if not rare or not all(isinstance(name, str) for name in state.classes):
        return state
    mark = "*" * max(map(len, levels)) if any("(rare class" in name for name in levels) else ""
    stand_ins = {name: f"(rare class {n}){mark}" for n, name in enumerate(sorted(rare), 1)}
    by_class = {stand_ins.get(name, name): pair for name, pair in state.observed.by_class.items()}
    return replace(
        state,
        classes=tuple(map(stand_ins.get, state.texts, state.classes)),
        dtype="|O" if np.dtype(state.dtype).kind == "O" else "<U",
        observed=replace(state.observed, by_class=by_class),
        withheld=tuple(map(state.texts.index, stand_ins)),
    )


def disclosure(core: Core, preprocessed: bool) -> str | None:
    """Speak of the user's own parts, and of a model fitted without the rule on rare values."""
    held = [] if core.encoder.shared_by else _without_the_rule(core)
    if core.supplied:
        held.append("your fitted estimators, with whatever they keep of the training rows.")
    if preprocessed:
        held.append("your fitted preprocessor, with whatever it keeps of the training rows.")
    return " It also holds ".join(held) or None


def _without_the_rule(core: Core) -> list[str]:
    held = []
    rows = core.rows_held
    if rows:
        held.append(f"at least {rows:,} training rows, in its kernel models. {_CURE}")
    named = [text.column for text in core.encoder.texts if text.parts]
    named += [part.column for part in core.encoder.categories if isinstance(part, Category)]
    if named:
        held.append(f"values or words from {listed(named)} that as few as two rows share. {_CURE}")
    return held
