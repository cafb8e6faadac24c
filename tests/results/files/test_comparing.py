"""A comparison of files records how they were read, and is made again from that record."""

import json

import msgspec
import numpy as np
import pandas as pd
import pytest

from errbound import InputError
from errbound.guarantee.claims import evidence_of
from errbound.results.files.comparing import compare_files
from errbound.results.files.request import ComparisonRequest


def table(seed=0, rows=200):
    rng = np.random.default_rng(seed)
    columns = {"id": np.arange(rows), "user_id": np.arange(rows) // 4}
    return pd.DataFrame({**columns, "old": rng.integers(0, 2, rows), "new": np.ones(rows, int)})


def again(paths, comparison, **changes):
    source = json.loads(json.dumps(comparison.to_dict()))["source"] | changes
    request = msgspec.convert(source, ComparisonRequest)
    return compare_files(paths, request, evidence_of(comparison.certificate))


def test_the_source_makes_the_same_comparison(tmp_path):
    table().to_csv(path := tmp_path / "wide.csv", index=False, sep=";")
    request = ComparisonRequest(scores=True, baseline="old", delta=0.1, reading={"delimiter": ";"})
    first = compare_files([path], request)
    assert first.source["units"] == [{"group": "user_id"}]
    assert again([path], first).to_dict() == first.to_dict()


def test_a_recount_follows_the_recorded_units_and_finds_none(tmp_path):
    table().to_csv(path := tmp_path / "wide.csv", index=False)
    first = compare_files([path], ComparisonRequest(scores=True))
    assert first.certificate.n == 50
    assert again([path], first, units=[]).certificate.n == 200
    with pytest.raises(InputError, match="made from 2 files"):
        again([path], first, units=[{}, {}])


def test_files_that_are_named_by_their_paths_may_move(tmp_path):
    for place in ("here", "there"):
        for model in ("old", "new"):
            (tmp_path / place / model).mkdir(parents=True)
            table()[["id", model]].to_csv(tmp_path / place / model / "results.csv", index=False)
    here, there = (sorted(tmp_path.glob(f"{place}/*/*.csv")) for place in ("here", "there"))
    first = compare_files(here, ComparisonRequest(scores=True, baseline=str(here[1])))
    assert again(there, first).certificates == first.certificates
