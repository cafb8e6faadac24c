"""The certificates of many calls, by Python and by command, stay as they are stored here.

Numbers may differ in their last digits between machines. Notices are advice, and may be reworded.
`python tests/test_pinned_results.py` adds the calls that are not stored yet, and changes no other.
"""

import json
import os
import shlex
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss

import errbound
from errbound.cli import run

STORE = Path(__file__).parent / "fixtures" / "pinned_results.jsonl"


def uniform(column, rows=240):
    """Return numbers that no library's version can change."""
    return np.random.PCG64(column).random_raw(rows) % 10**6 / 10**6


def table():
    rows = np.arange(240)
    label = np.array(["cat", "dog", "eel"])[(3 * uniform(0) ** 2).astype(int)]
    y = (100 * uniform(1)).round(2)
    return pd.DataFrame(
        {
            "label": label,
            "said": np.where(uniform(2) < 0.8, label, "dog"),
            "p": (0.3 * (label == "cat") + 0.7 * uniform(3)).round(6),
            "ok": (uniform(4) < 0.7).astype(int),
            "grade": (uniform(5) * 4).round() / 4,
            "stars": 1 + (uniform(6) * 5).astype(int),
            "gaps": np.where(uniform(7) < 0.02, np.nan, (uniform(5) * 4).round() / 4),
            "human": np.where(rows % 16 < 4, (uniform(5) * 4).round() / 4, np.nan),
            "bot": uniform(5).round(1),
            "y": y,
            "guess": (y + 20 * uniform(8) - 10).round(2),
            "block": rows // 4,
            "site": np.where(rows < 96, "east", "west"),
            "side": np.where(rows % 2, "left", "right"),
        }
    )


T = table()
COSTS = {a: {b: float(a != b) * (1 + (a == "eel") * 4) for b in T.label} for a in T.label}
LABELS, NUMBERS = "--truth label --prediction said", "--truth y --prediction guess"
COMMANDS = [
    "--loss ok --binary",
    "--score ok",
    "--score ok --binary --two-sided --candidates 7 --delta 0.01",
    "--score grade",
    "--loss grade --range 0 1 --unit %",
    "--score stars --range 1 5 --group block --unit stars",
    "--score gaps --missing worst --by site",
    "--score grade --bound betting --seed 3",
    "--loss grade --bound mixture --group block --by site",
    "--loss ok --bound bentkus --two-sided",
    "--score grade --where site=east",
    "--score ok --binary --by site --overall size",
    "--score grade --by site --overall equal --two-sided",
    "--score grade --by side --group block --overall equal",
    "--score ok --by site --overall-only",
    LABELS,
    f"{LABELS} --metric accuracy --metric recall --by site",
    f"{LABELS} --metric error --metric f1 --metric fpr --positive cat --group block",
    f"{LABELS} --metric precision --classes eel --classes dog --classes cat --classes fox",
    f"{LABELS} --metric macro-f1 --two-sided",
    f"{LABELS} --metric macro-f1 --group block",
    f"{LABELS} --metric balanced-error --by site",
    f"{LABELS} --metric balanced-error --bound betting",
    f"{LABELS} --metric error --metric balanced-error --group block --bound bentkus",
    f"{LABELS} --costs costs.csv --unit $ --metric cost --metric error",
    f"{LABELS} --costs costs.csv --by site --overall size",
    f"{LABELS} --metric error --metric accuracy --by site --overall equal",
    "--truth label --score p --metric auc --positive cat",
    "--truth ok --score p --metric roc_auc --by site --two-sided --candidates 2",
    f"{NUMBERS} --cap 8",
    f"{NUMBERS} --cap 50 --metric mse --group block --bound mixture",
    f"{NUMBERS} --cap 7.1 --metric rmse --by site --unit kg --two-sided",
    f"{NUMBERS} --cap 0.5 --metric mape --by site --overall equal",
    f"{NUMBERS} --coverage 0.8 --by site",
    f"{NUMBERS} --coverage 0.7 --group block --candidates 2",
    "--loss y --quantile 0.9 --unit ms --by site",
    "--score y --quantile 0.25 --two-sided --group block",
    "--loss gaps --quantile 0.5 --missing worst --range 0 1",
    "--score ok --item block --pass-at 2",
    "--score ok --item block --pass-at 3 --by site --overall equal --bound betting",
    "--score ok --item block --pass-at 1 --group site --two-sided",
    "--score human --judge bot",
    "--loss human --judge stars --judge-range 1 5 --judge-weight 0.3 --range 0 1 --by site",
    "--score human --judge bot --group block --seed 2 --two-sided",
]
CALLS = {
    "errors": lambda: errbound.certify(T.ok == 1),
    "losses": lambda: errbound.certify(T.grade),
    "outcomes": lambda: errbound.certify(scores=T.ok, two_sided=True),
    "grouped scores": lambda: errbound.certify(None, 0.1, T.block, scores=T.stars, range=(1, 5)),
    "betting": lambda: errbound.certify(T.grade, bound="betting", seed=1, candidates=3),
    "counts": lambda: errbound.certify_counts(3, 100, two_sided=True, candidates=2),
    "slices": lambda: errbound.certify_slices(T.ok, T.site, groups=T.block, binary=True),
    "run": lambda: errbound.certify_run(T.grade, T.site, weighting="size", unit="%"),
    "shared run": lambda: errbound.certify_run(T.ok == 1, T.side, groups=T.block),
    "run alone": lambda: errbound.certify_run(None, T.site, scores=T.ok, overall_only=True),
    "error": lambda: errbound.certify_predictions(T.label, T.said),
    "recalls": lambda: errbound.certify_predictions(T.label, T.said, metric="recall", by=T.site),
    "grouped rates": lambda: errbound.certify_predictions(
        T.label, T.said, 0.1, T.block, metric=["precision", "f1", "balanced-error"]
    ),
    "costs": lambda: errbound.certify_predictions(T.label, T.said, costs=COSTS, bound="mixture"),
    "auc": lambda: errbound.certify_auc(T.ok, T.p, two_sided=True),
    "mae": lambda: errbound.certify_regression(T.y, T.guess, cap=8, unit="kg"),
    "rmse": lambda: errbound.certify_regression(T.y, T.guess, 0.1, T.block, metric="rmse", cap=9),
    "pinball": lambda: errbound.certify_regression(T.y, T.guess, metric=mean_pinball_loss, cap=4),
    "band": lambda: errbound.certify_regression(T.y, T.guess, coverage=0.9),
    "quantile": lambda: errbound.certify_quantile(T.y, 0.8, groups=T.block, unit="ms"),
    "low quantile": lambda: errbound.certify_quantile(None, 0.1, scores=T.y, candidates=4),
    "pass@2": lambda: errbound.certify_pass_at(T.ok, T.block, 2, groups=T.block // 2),
    "judged": lambda: errbound.certify_judged(T.human, T.bot, range=(0, 1)),
    "judged losses": lambda: errbound.certify_judged(None, T.bot, losses=T.human, weight=0.2),
}


def flattened(result):
    if isinstance(result, errbound.Certificate):
        return [result.to_dict()]
    parts = result.values() if isinstance(result, dict) else result
    return [record for part in parts for record in flattened(part)]


def records(name, folder):
    if name in CALLS:
        return flattened(CALLS[name]())
    os.chdir(folder)
    T.to_csv("results.csv", index=False)
    pd.DataFrame(COSTS).T.rename_axis("truth").to_csv("costs.csv")
    with redirect_stdout(StringIO()) as out:
        run(["certify", "results.csv", *shlex.split(name), "--json"])
    answer = json.loads(out.getvalue())
    return [answer["certificate"], *answer.get("certificates", [])]


def without_notices(found):
    return [{key: value for key, value in one.items() if key != "notices"} for one in found]


def assert_same(actual, expected, place=""):
    if isinstance(expected, dict):
        assert list(actual) == list(expected), place
        for key in expected:
            assert_same(actual[key], expected[key], f"{place}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, f"{place}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-9, abs=0), place
    elif not place.endswith(".packed"):  # deflated doubles, whose bytes depend on the zlib
        assert actual == expected, place


def stored():
    return dict(map(json.loads, STORE.read_text("utf-8").splitlines()))


@pytest.mark.parametrize("name", [*CALLS, *COMMANDS])
def test_a_call_gives_the_stored_certificates(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_same(without_notices(records(name, tmp_path)), stored()[name])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    STORE.touch()
    with TemporaryDirectory() as scratch, STORE.open("a", encoding="utf-8") as store:
        for call in [name for name in [*CALLS, *COMMANDS] if name not in stored()]:
            print(json.dumps([call, without_notices(records(call, scratch))]), file=store)
