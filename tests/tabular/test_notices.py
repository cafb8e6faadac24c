import numpy as np
import pytest

from errbound.data.sample import read_sample
from errbound.tabular.fitting.notices import find_notices


def notices(X, y, groups=None):
    return " ".join(find_notices(read_sample(X, y, groups, keep_raw=False)))


@pytest.mark.parametrize("rows", [40, 150, 2000])
def test_clean_tables_get_none(patients, rows):
    assert [notices(*patients(rows, seed)) for seed in range(15)] == [""] * 15


@pytest.mark.parametrize(
    "values", [np.random.default_rng(0).permutation(200) + 5000, [f"u{i}" for i in range(200)]]
)
def test_identifier(patients, values):
    X, y = patients(200)
    assert "Identifier column: 'who'" in notices(X.assign(who=values), y)


def test_a_column_that_gives_the_label_away(patients):
    X, y = patients(200)
    X = X.assign(drug=y.map({"sick": "yes", "well": "no"}), bill=(y == "sick") * 100 + X["age"])
    assert "label away: 'drug', 'bill'." in notices(X, y)


def test_drift_in_the_label_or_a_column(patients):
    X, y = patients(300)
    assert "drift with their order: see the label" in notices(X, y.sort_values().to_numpy())
    assert "drift with their order: see 'age'" in notices(X.assign(age=X["age"] + X.index / 10), y)


def test_a_counter_is_no_drift(patients):
    X, y = patients(300)
    said = notices(X.assign(loan_id=1000 + X.index), y)
    assert "Identifier column: 'loan_id'" in said
    assert "drift" not in said
    rising = X.assign(body_mass_index=20 + X.index / 30)
    assert "drift with their order: see 'body_mass_index'" in notices(rising, y)


def test_numbers_held_as_text(patients):
    X, y = patients(400)
    assert "mostly numbers" in notices(X.assign(age=X["age"].round().astype(str)), y)


def test_a_class_that_few_units_have_is_not_named(patients):
    X, y = patients(300)
    y[:7], y[7:9] = "gout", "kuru"
    assert "classes: 'gout' and 1 label that fewer than 5 rows have (9 rows)" in notices(X, y)
    assert "classes: 2 labels that fewer than 5 groups have" in notices(X, y, X.index // 3)
