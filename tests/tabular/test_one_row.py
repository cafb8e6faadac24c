"""A row gets the same answer alone as in a batch, and from a dict as from a frame or a file."""

import numpy as np
import pytest

from errbound.data.schema import ColumnSchema
from errbound.errors import InputError
from errbound.tabular import frame_columns
from errbound.tabular.learners.metric import one_hot


def test_warping_is_numpys_interpolation_to_the_bit():
    rng = np.random.default_rng(0)
    sizes = [1, 2, 3, 7, 32]
    knots = [np.sort(rng.normal(size=(2, size)).astype(np.float32)).astype(float) for size in sizes]
    x = (2 * rng.normal(size=(5000, len(sizes)))).astype(np.float32)
    for place, (values, _) in enumerate(knots):
        x[: len(values), place] = values
    expected = [np.interp(column, *pairs) for column, pairs in zip(x.T, knots, strict=True)]
    assert np.array_equal(one_hot(x, tuple(knots), ()), np.float32(expected).T)


NUMBERS = ["12", "-0.1", "007", "1e-05", "0.1234567890123456789", "9007199254740993", "", "6.870"]
NUMBERS += ["-999.0", "NA", " 5", "1,5", "5%", "1_000", "inf", "yes"]
DATES = ["2024-02-29", "2023-02-29", "0001-01-01", "0000-01-01", "2024-03-31 23:59", "20240331"]
DATES += ["2024-03-31T01:02:03.456789-03:30", "1969-12-31T23:59:59.1Z", "2024-03-31T24:00", ""]


@pytest.mark.parametrize(
    ("known", "texts"),
    [
        (ColumnSchema("a", "numeric", unit="", span=(0, 50)), NUMBERS),
        (ColumnSchema("a", "numeric", unit="", span=(1000, 9000)), NUMBERS),
        (ColumnSchema("a", "numeric", unit="%", span=(0, 1)), NUMBERS),
        (ColumnSchema("a", "numeric", ",", ".,", unit="", span=(0, 9000)), NUMBERS),
        (ColumnSchema("a", "duration"), NUMBERS),
        (ColumnSchema("a", "date"), DATES),
        (ColumnSchema("a", "date", order="dmy", declared=True), DATES),
    ],
)
def test_a_few_texts_are_read_as_many_are(known, texts, monkeypatch):
    def read(text):
        try:
            values = np.array([text], object)
            return frame_columns.read_as_known(known, values, np.arange(1), ["-999"])[0].hex()
        except InputError as error:
            return str(error)

    as_few = list(map(read, texts))
    monkeypatch.setattr(frame_columns, "_FEW_VALUES", 0)
    assert as_few == list(map(read, texts))
