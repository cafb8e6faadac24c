"""Reading a table for a stored model."""

from pathlib import Path
from typing import Any

from errbound.errors import InputError
from errbound.io.delimited import Cells, read_cells
from errbound.io.tables import read_features, read_roles
from errbound.io.tabular.form import AS_FOUND, Form
from errbound.selection.classifier import CertifiedClassifier
from errbound.selection.fitted import Source
from errbound.table import Table


def features_for(model: CertifiedClassifier, cells: Cells, source: Source) -> Table:
    if model.preprocessor_ is not None:
        raise InputError(
            "this model's preprocessor expects the Python objects that it was fitted to, which "
            "a text file cannot give exactly; use errbound.load(path) in Python"
        )
    fitted = model._fitted
    return read_features(cells, dict(fitted.core.columns), fitted.names is not None, source)


def read_certified(
    model: CertifiedClassifier,
    data: Path,
    target: str | None,
    group: str | None,
    form: Form = AS_FOUND,
) -> tuple[Any, ...]:
    """Return the features, labels and groups of the file that a model was certified on."""
    stored, cells = model._fitted.source, read_cells(data)
    source = Source(target or stored.target, group or stored.group, stored.na)
    labels, groups = read_roles(cells, source)
    return features_for(model, cells, source), labels, groups
