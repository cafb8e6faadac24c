"""Reading a table for a stored model."""

from errbound.errors import InputError
from errbound.io.delimited import Cells
from errbound.io.tables import read_features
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
