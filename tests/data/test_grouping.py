"""The one rule for the independent unit."""

import numpy as np
import pytest

from errbound import InputError
from errbound.data.grouping import find_group
from errbound.data.table import Categories

ROWS = np.arange(240)


def words(*levels):
    return Categories.of(levels[row % len(levels)] for row in ROWS)


def codes(count, prefix="K"):
    return Categories.of(f"{prefix}{row % count}" for row in ROWS)


def numbers(count):
    return (ROWS % count).astype(float)


SOURCES = ["patient_id", "PatientID", "userId", "userid", "id_customer", "Account Number", "MRN"]
SOURCES += ["subject#", "session", "doc.question", "prompt", "author_name", "clinic_id", "id"]
SOURCES += [
    "user_id_x",
    "user_id.1",
    "patient_id_hashed",
    "patient_identifier",
    "subjectkey",
    "rater",
]


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("column", [codes(30), numbers(30)], ids=["codes", "numbers"])
def test_a_source_that_repeats_is_the_group(name, column):
    assert find_group({"region": words("north", "south"), name: column}) == name


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("region", codes(30)),
        ("region_id", numbers(30)),
        ("product_type_id", numbers(30)),
        ("customer_type", codes(30)),
        ("user_age", numbers(60)),
        ("n_user", numbers(60)),
        ("households", numbers(60)),
        ("age_group", codes(12)),
        ("store_id", numbers(6)),
        ("family", numbers(8)),
        ("checking_account", words("A11", "A12", "A13", "A14")),
        ("usage.prompt", numbers(60)),
        ("household", numbers(6)),
        ("customer", words("retail", "small", "large", "public")),
        ("student", words("Yes", "No")),
        ("customer", words("new", "returning")),
        ("subject", words(*(letter * 3 for letter in "abcdefghijklmnopqrstuvwxyz"))),
        ("account", numbers(30) + 0.25),
        ("patient_id", numbers(240)),
        ("patient_id", numbers(1)),
    ],
)
def test_other_columns_are_not(name, column):
    assert find_group({name: column}) is None


def test_addresses_are_a_source_under_any_name():
    contacts = Categories.of(f"p{row % 30}@clinic.example" for row in ROWS)
    assert find_group({"contact": contacts}) == "contact"


def test_the_coarsest_of_nested_columns_is_the_group():
    assert find_group({"session_id": numbers(60), "user_id": numbers(20)}) == "user_id"


def test_a_counter_of_repeats_yields_to_the_item():
    assert find_group({"sample_id": numbers(24), "problem": ROWS // 24 + 0.0}) == "problem"


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"user_id": numbers(20), "question_id": ROWS // 20 + 0.0}, "'user_id', 'question_id'"),
        ({"patient_id": codes(5)}, "only 5 groups"),
        ({"speaker": words("a", "b", "c", "d", "e", "f")}, "only 6 groups"),
        ({"user_id": np.where(ROWS < 3, np.nan, ROWS % 30)}, "missing in 3 rows"),
    ],
)
def test_a_doubtful_unit_is_refused_with_the_choices(columns, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        find_group(columns)
    for choice in ("--group", "--categorical", "--independent"):
        assert choice in str(refusal.value)


def test_declared_clusters_may_be_few_and_few_slices_are_no_source():
    assert find_group({"story": codes(4)}, tied=["story"], declared=["story"]) == "story"
    assert find_group({"prompt": codes(3)}, slices=["prompt"]) is None


def test_an_identifier_may_look_like_a_fraction_and_a_bare_one_may_have_few_values():
    assert find_group({"paper_id": 2401 + numbers(30) / 100_000}) == "paper_id"
    assert find_group({"id": numbers(15)}) == "id"
