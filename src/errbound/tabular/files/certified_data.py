"""Reading the file that a model was certified on, or a copy of it in another form."""

from dataclasses import replace
from typing import Any

from errbound.certified import DataFile
from errbound.errors import InputError
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.tabular.files.features import Features, first_options
from errbound.tabular.fitted import FittedTable
from errbound.tabular.verifying.certifying_rows import sample_of


def read_certified(model: FittedTable, file: DataFile) -> tuple[Any, Any, Any]:
    """Read it with the options of its `fit`, unless told otherwise or they do not give the data."""
    schema, forms = model.state.schema, [file.options]
    if schema.file is None:  # Python keeps apart labels that differ in case
        forms.append(replace(file.options, exact_labels=True))
    elif file.options == AS_FOUND:
        forms.insert(0, replace(first_options(schema), na=()))
    forms = list(dict.fromkeys(forms)) if file.path.is_file() else forms[:1]
    attempts: list[tuple[Features, tuple[Any, Any, Any]]] = []
    faults = []
    for form in forms:
        try:
            attempts.append(attempt := _read(model, file, form))
            if len(forms) == 1 or _is_certified(model, attempt[1]):
                attempts = [attempt]
                break
        except InputError as fault:
            faults.append(fault)
    if not attempts:
        raise faults[0]
    features, data = attempts[0]
    features.dataset.reading.announce()
    return data


def _read(
    model: FittedTable, file: DataFile, form: ReadOptions
) -> tuple[Features, tuple[Any, Any, Any]]:
    features = Features(model.state.schema, model.model, file.path, form)
    read = features.labelled(file.target, file.group)
    return features, (read.table, read.labels, read.groups)


def _is_certified(model: FittedTable, data: tuple[Any, Any, Any]) -> bool:
    return sample_of(model, *data).digest() == model.certificate.data_digest
