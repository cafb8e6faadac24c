"""What a selection claims, and which calls it makes for that."""

import base64
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from errbound import InputError, compare, evaluate, select, verify, write_report


def table(rates, items, seed=0):
    rng = np.random.default_rng(seed)
    difficulty = rng.random(items)
    return {name: difficulty + rng.normal(0, 0.1, items) < rate for name, rate in rates.items()}


def run(scores, calls=None, **options):
    def score(name, item):
        if calls is not None:
            calls.append((name, item))
        return scores[name][item]

    return select(score, list(scores), range(len(next(iter(scores.values())))), **options)


FIELD = table({f"m{place}": rate for place, rate in enumerate(np.linspace(0.2, 0.8, 12))}, 400)


def test_the_winner_has_the_certificate_of_a_full_evaluation():
    calls = []
    result = run(FIELD, calls)
    assert result.best == "m11"
    assert result.certificate == evaluate("score", FIELD["m11"], candidates=12).main
    right = int(FIELD["m11"].sum())
    assert result.certificate.lower == pytest.approx(stats.beta.ppf(0.05 / 12, right, 401 - right))
    assert result.calls == len(calls) == len(set(calls)) == 12 * 400 - result.saved
    assert result.calls < 0.3 * 12 * 400
    assert result
    assert result.gate is None
    assert "best" not in str(result)


def test_losses_in_a_range_with_groups():
    rng = np.random.default_rng(1)
    losses = {name: rng.uniform(0, top, 300) for name, top in {"a": 9, "b": 3, "c": 8}.items()}
    groups = rng.choice([f"user {number}" for number in range(80)], 300)
    options = {"range": (0, 1000), "unit": "ms", "groups": groups, "delta": 0.01}
    result = run(losses, losses=True, **options)
    assert result.best == "b"
    assert result.certificate == evaluate("loss", losses["b"], candidates=3, **options).main
    assert result.calls < 600
    assert verify(result)


def test_the_order_of_the_items_is_shuffled_and_owes_nothing_to_the_scores():
    first, second = [], []
    run({"a": np.arange(100) < 50}, first)
    run({"a": np.arange(100) % 3 == 0}, second)
    assert first == second != sorted(first)


def test_a_mapping_hands_over_its_objects_and_a_list_returns_one():
    settings = [{"skill": 2, "key": "secret"}, {"skill": 9, "key": "secret"}]

    def score(setting, item):
        return item % 10 < setting["skill"]

    assert select(score, dict(zip("ab", settings, strict=True)), range(99)).best == "b"
    result = select(score, settings, range(99))
    assert result.best is settings[1]
    assert "secret" not in result.to_json()


@pytest.mark.parametrize(
    ("rate", "outcome", "best"), [(0.8, "passed", "new"), (0.35, "worse", "old")]
)
@pytest.mark.parametrize("losses", [False, True])
def test_a_clear_gate_stops_early(rate, outcome, best, losses):
    scores = table({"old": 0.6, "new": rate}, 2000)
    values = {name: column ^ losses for name, column in scores.items()}
    result = run(values, baseline="old", margin=0.02, losses=losses)
    assert (result.gate.outcome, result.best, bool(result)) == (outcome, best, outcome == "passed")
    assert result.calls == 2 * result.certificate.n < 400
    assert result.certificate == result.gate.checks[0].certificate
    assert result.certificate.subject == "('new' minus 'old')"
    assert verify(result).verdict == str(result)


def test_the_last_look_is_the_gate_of_compare_at_four_fifths_of_delta():
    scores = table({"old": 0.6, "new": 0.6}, 300)
    result = run(scores, baseline="old", margin=0.01)
    [full] = compare(scores=scores, baseline="old", margin=0.01, delta=0.04).gate.checks
    assert (result.gate.outcome, result.calls, bool(result)) == ("undecided", 600, False)
    assert result.certificate.lower == pytest.approx(full.certificate.lower)
    assert result.gate.checks[0].more_items == full.more_items


def test_a_challenger_that_passed_is_not_called_again_and_one_that_is_worse_ends_the_run():
    scores = table({"old": 0.5, "good": 0.95, "level": 0.5, "bad": 0.3}, 2000)
    result = run(scores, baseline="old", margin=0.02)
    checks = {check.model: check for check in result.gate.checks}
    assert [check.outcome for check in checks.values()] == ["passed", "undecided", "worse"]
    assert checks["good"].certificate.n < checks["bad"].certificate.n < 2000
    assert "union over 3 candidates" in result.certificate.theorem
    assert not result
    assert verify(result)


def by_item(candidate, item):
    return candidate == "b"


@pytest.mark.parametrize(
    "make",
    [
        str,
        int,
        lambda n: (f"question {n}", n),
        lambda n: {"text": f"question {n}"},
        lambda n: {"id": n, "text": f"question {n}"},
        lambda n: {"sample_id": n, "text": f"question {n}"},
        lambda n: {"text": f"What is the square of the number {n}, in digits?", "answer": n * n},
    ],
)
@pytest.mark.parametrize("copies", [30, 17])
def test_copies_of_an_item_count_once(make, copies):
    texts = [make(number) for number in [*range(30), *range(copies)]]
    result = select(by_item, ["b"], texts)
    assert (result.certificate.n, result.calls) == (30, 30)
    assert result.certificate.on_distinct_rows
    assert select(by_item, ["b"], texts, independent=True).calls == 30 + copies


@pytest.mark.parametrize("make", [tuple, lambda row: dict(zip("ab", row, strict=True))])
def test_a_few_kinds_of_item_repeat_by_chance_and_all_count(make):
    rows = (np.random.default_rng(0).random((200, 2)) < 0.8).tolist()
    assert select(by_item, ["b"], [make(row) for row in rows]).certificate.n == 200


def test_items_that_share_an_id_are_tied():
    rows = [{"id": number // 2, "seed": number % 2} for number in range(40)]
    result = select(by_item, ["b"], rows)
    assert (result.certificate.n, result.calls) == (20, 40)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize(
    "form", [list, pd.DataFrame, lambda rows: pd.DataFrame(rows).set_index("user_id")]
)
@pytest.mark.parametrize("baseline", [None, "a"])
def test_a_source_that_repeats_is_the_group(form, baseline):
    rows = [{"user_id": number // 4, "text": f"text {number}"} for number in range(60)]
    result = select(by_item, ["a", "b"], form(rows), baseline)
    assert (result.certificate.n, result.certificate.group_column) == (15, "user_id")
    assert "'user_id'" in str(result)
    assert verify(result)
    assert select(by_item, ["b"], form(rows), categorical="user_id").certificate.n == 60
    assert select(by_item, ["b"], form(rows), groups="user_id").certificate.n == 15


def test_items_that_differ_only_in_a_list_are_no_copies():
    rows = [{"topic": n % 2, "level": n % 3, "messages": [f"text {n}"]} for n in range(60)]
    assert select(by_item, ["b"], rows).certificate.n == 60


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"candidates": "ab"}, "give a list"),
        ({"candidates": ["a", "a"]}, "listed 2 times"),
        ({"candidates": {"new": 1}, "baseline": "nwe"}, "did you mean 'new'"),
        ({"candidates": ["a"], "baseline": "a"}, "beside the baseline"),
        ({"items": []}, "no items"),
        ({"margin": 0.1}, "name one with"),
        ({"baseline": "a", "margin": 2}, "use 0.02"),
        ({"groups": [1, 2]}, "2 values for 5 rows"),
        ({"unit": "ms"}, "amounts"),
        ({"timeout": 1}, "cannot be stopped"),
        ({"delta": 5}, "delta"),
    ],
)
def test_bad_input_is_refused_before_any_call(options, words):
    calls = []
    arguments = {"candidates": ["a", "b"], "items": range(5)} | options
    with pytest.raises(InputError, match=words):
        select(lambda *call: calls.append(call), **arguments)
    assert not calls


@pytest.mark.parametrize(
    "forge",
    [
        lambda record: record.update(best="m3"),
        lambda record: record.update(saved=record["saved"] + 1),
        lambda record: record.update(verdict="'m11' is the best."),
        lambda record: record["plan"].update(earlier=5),
        lambda record: record["models"].pop(0),
        lambda record: record["models"][11]["scores"].pop(),
        lambda record: record.update(certificate=evaluate("score", FIELD["m11"]).main.to_dict()),
        lambda record: record.pop("selection"),
    ],
)
def test_an_edited_record_fails(forge):
    record = json.loads(run(FIELD).to_json())
    assert verify(record)
    forge(record)
    assert not verify(record)


def test_the_report_plots_the_race_and_verifies(tmp_path):
    result = run({"<b>$x$": FIELD["m11"], "other": FIELD["m0"]})
    write_report(result, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    picture = re.search(r"svg\+xml;base64,([^\"]*)", page)[1]
    assert b"items scored, of 400" in base64.b64decode(picture)
    assert "<b>$x$" not in page + result._repr_html_()
    assert verify(tmp_path / "page.html")


def test_a_selection_has_a_summary_for_a_pull_request():
    result = select(lambda skill, item: item % 10 < skill, {"a": 3, "b": 9}, range(200))
    assert result.to_markdown().startswith(f"### {result}\n")
