"""Drawing the rows to label, and certifying the pool from them."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest

import errbound
from errbound import InputError, evaluate, sample
from errbound.bounds import gaffke_upper

RNG = np.random.default_rng(0)
CONFIDENCE = (1 - RNG.random(2000) ** 6 / 2).round(4)
IS_WRONG = RNG.random(2000) > CONFIDENCE
POOL = pd.DataFrame(
    {
        "id": [f"{row:05}" for row in range(2000)],
        "user_id": np.arange(2000) // 50,
        "said": "yes",
        "sure": CONFIDENCE,
        "site": np.where(np.arange(2000) % 3, "east", "west"),
    }
)
CERTIFY = "certify l --truth label --prediction said"


def labelled(command, rows=400):
    ran = command(f"sample p --confidence sure --rows {rows} --seed 3", p=POOL.to_csv(index=False))
    table = pd.read_csv(io.StringIO(ran.out), dtype={"id": str}, float_precision="round_trip")
    return table.assign(label=np.where(IS_WRONG[table.id.astype(int)], "no", "yes"))


def test_rows_come_as_often_as_their_weights_say():
    confidence = np.array([0, 0.75, 1, 1])
    drawn = sample(confidence, 100_000, seed=0)
    chances = (1 + np.array([1, 0.5, 0, 0]) / 0.375) / 8
    assert np.bincount(drawn.rows) / 100_000 == pytest.approx(chances, abs=0.005)
    assert drawn.weights == pytest.approx(1 / (4 * chances[drawn.rows]), rel=1e-5)
    assert set(sample(np.ones(5), 20).weights) == {1}
    assert sample(confidence, 5).seed != sample(confidence, 5).seed


def test_the_bound_is_gaffkes_on_the_weighted_losses_and_a_score_mirrors_it():
    drawn = sample(CONFIDENCE, 300, seed=1)
    wrong = IS_WRONG[drawn.rows]
    loss = evaluate("loss", wrong, sample_weight=drawn, two_sided=True).main
    halves = wrong * drawn.weights / 2
    upper = 2 * gaffke_upper(halves, None, 0.025)
    lower = 2 - 2 * gaffke_upper(1 - halves, None, 0.025)
    assert upper < loss.upper < upper + 1e-4
    assert lower - 1e-4 < loss.lower < lower
    score = evaluate("score", ~wrong, sample_weight=drawn, two_sided=True).main
    assert (score.lower, score.upper) == pytest.approx((1 - loss.upper, 1 - loss.lower))
    assert score.observed == pytest.approx(1 - loss.observed)
    assert errbound.verify(score)


def test_certify_understands_the_file_with_its_repeats_and_needs_no_flag(command):
    table = labelled(command)
    drawn = sample(CONFIDENCE, 400, seed=3)
    assert table.id.tolist() == POOL.id[drawn.rows].tolist()
    assert table.id.duplicated().any()
    expected = evaluate("loss", IS_WRONG[drawn.rows], sample_weight=drawn).main
    for flags in ("", "--weight weight --max-weight 2"):
        stated = command(f"{CERTIFY} {flags} --json --out o", l=table.to_csv(index=False)).json
        assert stated["certificate"]["upper"] == expected.upper
        assert stated["certificate"]["subject"] == expected.subject
        assert command("verify o l --json").json["scope"] == "recounted"


def test_a_part_of_the_sample_is_bounded_as_a_ratio(command):
    table = labelled(command)
    east = table[table.site == "east"]
    expected = np.average(east.label == "no", weights=east.weight)
    only = command(f"{CERTIFY} --where site=east --json", l=table.to_csv(index=False)).json
    slices = command(f"{CERTIFY} --by site --json").json["certificates"]
    assert only["certificate"]["observed"] == pytest.approx(expected)
    assert pytest.approx(expected) in [each["observed"] for each in slices]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("certify l --truth label --score sure --positive yes --metric auc", "weighted sample"),
        (
            "certify l --truth label --score sure --positive yes --target-recall 0.5",
            "weighted sample",
        ),
        (f"{CERTIFY} --group user_id", "weighted sample"),
        ("monitor l --truth label --prediction said", "weighted sample"),
        ("compare l m --scores --value sure", "weighted sample"),
        ("sample l --confidence sure --rows 5", "rename it"),
    ],
)
def test_what_would_ignore_the_weights_is_refused(command, line, message):
    text = labelled(command, 40).to_csv(index=False)
    ran = command(line, l=text, m=text)
    assert ran.status == 2
    assert message in ran.err


def test_a_sample_that_lost_its_repeats_is_refused(command):
    text = labelled(command).drop_duplicates().to_csv(index=False)
    assert "repeats included" in command(CERTIFY, l=text).err


def test_bad_confidences_are_refused():
    with pytest.raises(InputError, match="outside the range"):
        sample([50, 90], 5)
    with pytest.raises(InputError, match="missing"):
        sample([0.5, np.nan], 5)


def test_a_record_cannot_change_the_pool_or_the_limit_of_its_weights(command):
    table = labelled(command)
    text = json.dumps(command(f"{CERTIFY} --json", l=table.to_csv(index=False)).json)
    larger = re.sub(r'("pool(_rows)?": )2000', r"\g<1>9000", text).replace("2,000", "9,000")
    assert command("verify r", r=larger).status == 0
    assert command("verify r l").status == 3
    plain = table.drop(columns=["pool_rows", "sample_rows"]).to_csv(index=False)
    assert command("verify r plain", r=text, plain=plain).status == 3
    halved = text.replace('"max_weight": 2.0', '"max_weight": 1.0')
    assert "limit on the weights" in command("verify r", r=halved).out
