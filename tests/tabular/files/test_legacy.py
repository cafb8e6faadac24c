"""Models that the released version stored, with no schema, read their own rows."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest

import errbound

FIXTURES = Path(__file__).parents[2] / "fixtures" / "columns"


@pytest.mark.parametrize("data", ["thou_train.tsv", "enc_train.csv", "cat_train.csv"])
def test_a_released_model_predicts_and_recounts_its_own_file(command, data):
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)
    name = data.partition("_")[0] + ".errbound"
    errbound.save(errbound.load(name), "again")
    for model in (name, "again"):
        found = pd.read_csv(io.StringIO(command(f"predict {model} {data} --keep label").out))
        assert len(found) == 40
        assert found["prediction"].tolist() == found["label"].tolist()
        assert command(f"verify {model} {data}").out.startswith("Verified (recounted)")


def test_a_released_model_takes_a_frames_text_as_it_is():
    model, frame = errbound.load(FIXTURES / "cat.errbound"), pd.read_csv(FIXTURES / "cat_train.csv")
    assert model.score(frame, frame["label"]) == 1
    assert errbound.verify(model, frame, frame["label"]).recounted
