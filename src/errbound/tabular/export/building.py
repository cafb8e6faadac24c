"""A fitted model as a graph, from its raw columns to the columns that `errbound predict` writes.

The graph is a function of the model's core and of how it reads text. No certifying row shapes it.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from errbound.data.graph import Tensor, TextInput, concatenate, constant, each_row, graph_input
from errbound.data.schema import ColumnSchema, Schema
from errbound.data.spelling import LOOSE_WORDS, as_number
from errbound.data.table import Categories, Table
from errbound.errors import InputError
from errbound.tabular.columns import read_by_schema
from errbound.tabular.files.features import column_names
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.encoding import Category
from errbound.tabular.learners.regression import Regression
from errbound.wording import listed

ROWS = "rows"  # the one axis of every input and output


class Graph(NamedTuple):
    inputs: dict[str, Tensor]  # by column
    outputs: dict[str, Tensor]  # by name


def require_exportable(model: FittedTable) -> None:
    """Refuse, by name, any part of a model that standard operators cannot hold."""
    encoder = model.state.core.encoder
    if model.preprocessor is not None:
        raise InputError(
            f"the preprocessor {type(model.preprocessor).__name__} cannot be exported; fit without "
            "it, since errbound reads numbers, categories, dates and gaps by itself"
        )
    if model.estimators:
        names = [type(fitted).__name__ for fitted in model.estimators if fitted is not None]
        named = f" ({', '.join(names)})" if names else ""
        raise InputError(f"your own estimators{named} cannot be exported; fit without estimators=")
    if encoder.texts:
        columns = listed([text.column for text in encoder.texts])
        raise InputError(
            f"the free text in {columns} cannot be exported; fit again with --ignore (ignore=) for "
            "each such column"
        )
    if encoder.sparse:
        raise InputError(
            "a model of wide sparse input cannot be exported; fit to a dense table, or serve it "
            "with errbound.load"
        )


def build_graph(model: FittedTable) -> Graph:
    """Return the whole model as a graph."""
    core = model.state.core
    names = column_names(model, probabilities=not core.numeric)
    inputs, x, width = _encoded(model, taken=names)
    if isinstance(core.rule, Regression):
        rule = core.rule
        (ends,) = each_row(x, width, lambda row: [concatenate(rule.to_graph(row))])
        columns = [ends.take(place) for place in range(3)]
    else:
        assert isinstance(model, FittedClassifier)
        columns = _class_columns(model, x, width)
    return Graph(inputs, dict(zip(names, columns, strict=True)))


def build_features(model: FittedTable) -> Graph:
    """Return the part of a classical model's graph that ends at its features."""
    rule = model.state.core.rule
    assert isinstance(rule, Single)
    inputs, x, width = _encoded(model, taken=["features"])
    (features,) = each_row(x, width, lambda row: [rule.predictor.basis.to_graph(row)])
    return Graph(inputs, {"features": features})


def build_encoding(model: FittedTable) -> Graph:
    """Return the part of a model's graph that ends at its encoded rows."""
    inputs, x, _ = _encoded(model, taken=["encoded"])
    return Graph(inputs, {"encoded": x})


def _class_columns(model: FittedClassifier, x: Tensor, width: int) -> list[Tensor]:
    core = model.state.core
    classes = len(core.labels)

    def answer(row: Tensor) -> list[Tensor]:
        assert not isinstance(core.rule, Regression)
        probabilities, decided = core.rule.to_graph(row)
        if core.decision:
            decided = core.decision.rule.to_graph(probabilities, classes)
        results = [decided, concatenate([probabilities, probabilities.like(0)])]
        if model.set_rule:
            results.append(model.set_rule.sets_to_graph(probabilities, classes).astype(np.int64))
        return results

    # An abstention is -1, and so is the place of a class that the model never saw.
    decided, probabilities, *sets = each_row(x, width, answer)
    columns = [constant([*core.labels, ""], object).take(decided.take(0), axis=0)]
    if sets:
        columns.append(_as_lists(sets[0], core.labels))
    for label in model.state.texts:
        columns.append(probabilities.take(core.labels.index(label) if label in core.labels else -1))
    return columns


def _as_lists(inside: Tensor, labels: Sequence[str]) -> Tensor:
    """Write each row's set, which is never empty, as a JSON list."""
    words = []
    for label in labels:
        quoted = json.dumps(label, ensure_ascii=False)
        words += ["", f"[{quoted}", f", {quoted}"]
    so_far = inside.apply("CumSum", constant(1, np.int64))
    kinds = inside * ((so_far > 1).astype(np.int64) + 1)  # outside, the first inside, or a later
    pieces = constant(words, object).take(kinds + 3 * np.arange(len(labels)), axis=0)
    text = pieces.take(0)
    for place in range(1, len(labels)):
        text = text.apply("StringConcat", pieces.take(place))
    return text.apply("StringConcat", constant("]", object))


def _encoded(model: FittedTable, taken: Sequence[str]) -> tuple[dict[str, Tensor], Tensor, int]:
    """Return the inputs, the encoded rows and their width. No input gets a name that is `taken`."""
    encoder = model.state.core.encoder
    schema = model.state.schema
    levels = {p.column: p.levels for p in encoder.categories if isinstance(p, Category)}
    used = encoder.used
    read = [known for known in schema.columns if known.name in used]
    names = {*taken, ""}
    inputs = {}
    numbers = {}
    texts = {}
    for known in read or schema.columns[:1]:  # a constant model still has to count the rows
        name = known.name
        while name in names or (name != known.name and name in schema.features):
            name += "_input"
        names.add(name)
        dtype = object if known.kind == "categorical" else np.float64
        inputs[known.name] = graph_input(name, dtype, (ROWS,), _about(known))
        column = inputs[known.name].apply("Unsqueeze", constant([1], np.int64))
        if known.kind == "numeric":
            numbers[known.name] = column
        else:
            spellings = _spellings(schema, known, levels.get(known.name, ()))
            texts[known.name] = TextInput(column, spellings)

    if encoder.layout.width:
        return inputs, encoder.to_graph(numbers, texts), encoder.layout.width
    return inputs, column.equals(column).astype(np.float32), 1


def _about(known: ColumnSchema) -> str:
    """Say what goes into a column's input."""
    if known.kind == "categorical":
        return "a category, as text with no tab or line end around it; empty if it is missing"
    kind = "a number, in the unit that it had in training"
    if known.type == "date":
        kind = "a date or time, as seconds since 1970-01-01 in UTC"
    elif known.type == "duration":
        kind = "a duration, or a time of day from midnight, as seconds"
    elif known.type == "quantity":
        kind += ", or a date as seconds since 1970-01-01 in UTC"
    elif known.unit == "%":
        kind = "a percentage, as a fraction: 0.05 for 5%"
    return f"{kind}; NaN if it is missing"


def _spellings(
    schema: Schema, known: ColumnSchema, levels: Sequence[str | None]
) -> dict[str, str | None]:
    """Return the usual spellings of some levels and of gaps, each with what the model reads it as.

    No standard operator folds case without a locale, so the graph looks each one up.
    """
    words = [*filter(None, levels), *schema.na, *LOOSE_WORDS]
    texts = list(dict.fromkeys([*words, *(text for word in words for text in _variants(word))]))
    texts = [text for text in texts if _is_unicode(text)]
    table = Table({known.name: Categories.of(texts)})
    one_column = replace(schema, columns=(replace(known, missing=0.0),))
    column = read_by_schema(one_column, table, False).with_gaps(schema.na).columns[known.name]
    read_as = [*column.levels, None]
    spellings: dict[str, str | None] = {"": None}
    for text, code in zip(texts, column.codes, strict=True):
        spellings.setdefault(text.strip(" "), read_as[code])
    return spellings


def _variants(word: str) -> Iterator[str]:
    yield from (word.lower(), word.upper(), word.title(), word.capitalize())
    yield unicodedata.normalize("NFD", word)
    if word == "nan":
        yield "NaN"
    if word.startswith(("(", "[")):  # a bin, as pandas writes one of floats
        yield re.sub(r"(?<![\d.])\d+(?=[,)\]])", r"\g<0>.0", word)
    if re.fullmatch(r"[\d-]{10}( [\d:]{8})?", word):  # a day or a time
        moment = word if " " in word else f"{word} 00:00:00"
        yield from (moment, moment.replace(" ", "T"))
    number = as_number(word)
    if number and "." in number:
        yield from (number, repr(float(np.float32(number))))
    elif number:
        yield from (number, f"{number}.0", f"{number}.00")


def _is_unicode(text: str) -> bool:
    """Tell whether a text has no lone surrogate, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode() == text
