"""The bounds on training rows against values worked out to 20 digits."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from errbound import bounds

TEXT = Path(__file__).with_name("training_values.json").read_text()


@pytest.mark.parametrize(
    ("row", "exact"),
    [
        pytest.param(row, Decimal(digits["value"]), id=row["result"])
        for row, digits in zip(json.loads(TEXT), json.loads(TEXT, parse_float=Decimal), strict=True)
    ],
)
def test_reference_value(row, exact):
    given = dict(row["args"])
    counts = given.pop("counts", None)
    named = {"ln_size": given.pop("ln_size")} if "ln_size" in given else {}
    first, *rest = given.values()
    first = first if counts is None else np.repeat(first, counts)
    got = Decimal(getattr(bounds, row["result"])(first, *rest, **named))
    assert Decimal("-1e-15") * abs(exact) <= got - exact <= Decimal("1e-11") * abs(exact)


@pytest.mark.parametrize(
    ("dimension", "errors", "vapnik", "hypergeometric"),
    [(3, 3, 0.6766, 0.495), (6, 3, 0.8112, 0.640), (15, 2, 1, 0.830), (45, 1, 1, 1)],
)
def test_the_classical_table_with_its_choice_paid_for(dimension, errors, vapnik, hypergeometric):
    nats = bounds.union_nats(4)
    got = bounds.vapnik_upper(errors, 50, dimension, 0.05, nats=nats)
    assert vapnik - 1e-4 < got <= vapnik  # the table is rounded outward
    got = bounds.vc_hypergeometric_upper(errors, 50, dimension, None, 0.05, nats=nats)
    assert got == pytest.approx(hypergeometric)
