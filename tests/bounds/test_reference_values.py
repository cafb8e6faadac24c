import json
from decimal import Decimal
from pathlib import Path

import pytest

from errbound import bounds

TEXT = Path(__file__).with_name("reference_values.json").read_text()
ROWS = json.loads(TEXT, parse_float=Decimal)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["result"])
def test_reference_value(row):
    arguments = [float(a) if isinstance(a, Decimal) else a for a in row["args"].values()]
    got, exact = Decimal(getattr(bounds, row["result"])(*arguments)), Decimal(row["value"])
    outward = exact - got if row["result"].endswith("lower") else got - exact
    # The references take their arguments as decimals, and we get the nearest doubles.
    assert Decimal("-1e-15") * exact <= outward <= Decimal("1e-11") * exact


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (bounds.binomial_upper, (0, 18, 0.005), 0.254985),
        (bounds.binomial_lower, (18, 18, 0.005), 0.745015),
        (bounds.binomial_upper, (0, 1000, 0.5e-7), 0.01667072),
        (bounds.binomial_upper, (0, 25, 0.05), 0.112928),
        (bounds.binomial_upper, (0, 5000, 0.05), 0.000599),
    ],
)
def test_edges_that_other_tools_have_got_wrong(function, arguments, expected):
    assert function(*arguments) == pytest.approx(expected, abs=1e-6)
