import json

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import errbound
from errbound import InputError
from errbound.audit import audit_route

ROWS = np.arange(500)


def pair(only_old, only_new, n=500):
    rows = np.arange(n)
    return {"old": rows < only_old, "new": (rows >= only_old) & (rows < only_old + only_new)}


def judged(losses, **options):
    return errbound.compare(losses, baseline="old", **options).gate


def test_the_three_outcomes():
    assert judged(pair(30, 30), margin=0.028)
    close = judged(pair(30, 30), margin=0.027)
    assert (bool(close), close.outcome) == (False, "undecided")
    assert "cannot tell whether 'new' is no more than 2.7 points worse" in str(close)
    assert "never decide" in str(judged(pair(30, 30)))
    assert str(judged(pair(5, 60), margin=0.01)) == (
        "Failed: 'new' is proven more than 1 point worse than 'old', with 95% confidence."
    )


@pytest.mark.parametrize("only_new", range(5, 45, 3))
def test_with_no_margin_it_is_the_sign_test_either_way(only_new):
    better, worse = (stats.binom.cdf(k, 20 + only_new, 0.5) <= 0.05 for k in (only_new, 20))
    expected = "passed" if better else "worse" if worse else "undecided"
    assert judged(pair(20, only_new)).outcome == expected
    scores = {name: ~wrong for name, wrong in pair(20, only_new).items()}
    assert errbound.compare(scores=scores, baseline="old").gate.outcome == expected


@pytest.mark.parametrize(("only_new", "outcome"), [(30, "passed"), (50, "worse")])
def test_the_forecast_decides_about_four_times_in_five(only_new, outcome):
    n = 500 + judged(pair(30, only_new), margin=0.02).checks[0].more_items
    draws = np.random.default_rng(0).multinomial(n, [0.06, only_new / 500, 0], 100)
    found = [judged(pair(a, b, n), margin=0.02).outcome for a, b, _ in draws]
    assert 68 <= found.count(outcome) <= 92


def test_one_bad_slice_or_challenger_shuts_the_gate():
    losses = {"old": (ROWS < 100) & (ROWS % 2 == 0), "new": (ROWS < 60) & (ROWS % 2 == 1)}
    assert judged(losses)
    found = judged(losses, by=np.where(ROWS % 2, "odd", "even"))
    assert "proven worse than 'old' in slice 'odd'" in str(found)
    assert [c.certificate.delta + c.reverse.delta for c in found.checks] == [
        pytest.approx(0.05)
    ] * 2
    assert "union over 2 figures" in found.checks[0].reverse.theorem
    assert "'third' is proven worse" in str(judged(losses | {"third": ROWS < 300}))


@pytest.mark.parametrize(("only_new", "state"), [(30, "are undecided"), (200, "failed")])
def test_the_verdict_counts_the_checks_that_share_it(only_new, state):
    found = judged(pair(30, only_new), by=np.where(ROWS % 2, "odd", "even"))
    assert str(found).endswith(f" In all, 2 of 2 checks {state}.")


@pytest.mark.parametrize("bound", ["gaffke", "betting", "mixture", "bentkus"])
def test_groups_ranges_and_older_bounds(bound):
    losses = {"old": 10 + ROWS % 7, "new": 10.5 + ROWS % 7}
    found = errbound.compare(
        losses, 0.05, ROWS // 2, range=(10, 20), baseline="old", margin=3, bound=bound
    )
    assert "no more than 3 worse than 'old', averaged over groups, with 95%" in str(found)
    assert errbound.verify(found).verdict == str(found)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"baseline": "olf"}, "did you mean 'old'"),
        ({"margin": 0.1}, "--baseline"),
        ({"baseline": "old", "margin": 2}, "use 0.02"),
        ({"baseline": "old", "margin": -0.1}, "margin"),
        ({"baseline": "old", "margin": float("nan")}, "margin"),
        ({"baseline": "old", "by": [1, 2]}, "by"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(InputError, match=cause):
        errbound.compare(pair(3, 4), **options)


def test_a_slice_is_never_dropped_for_its_gaps():
    with pytest.raises(InputError, match="slice 'b'"):
        judged({"old": [0, 1], "new": [0, np.nan]}, by=["a", "b"], missing="common")


@pytest.mark.parametrize(
    "name",
    ["a|b", "*a* _b_", "[a](b)", "<img src=x>", "`a`@b|c\\", "a\\|b", "&amp;", "1. a", "#1 $x$ ~~"],
)
def test_names_stay_text_in_markdown(name):
    found = errbound.compare({"old": ROWS < 9, name: ROWS < 0}, baseline="old", by=[name] * 500)
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(found.to_markdown())
    lines = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for line in lines for part in line} <= {"text", "code_inline"}
    texts = ["".join(part.content for part in line) for line in lines]
    assert (texts[0], texts.count(name)) == (str(found), 3)
    assert not any(
        c in p.content for line in lines for p in line if p.type == "text" for c in "@#$"
    )


@pytest.mark.parametrize("name", ["gate-pass", "gate-worse", "gate-slices-pass"])
def test_the_audit_catches_a_gate_that_spends_too_much(monkeypatch, name):
    monkeypatch.setattr(
        "errbound.guarantee.comparison.levels", lambda delta, count: [2.4 * delta] * 2
    )
    assert audit_route(name, 0.2, trials=80).caught


def test_a_gated_comparison_is_true_only_if_it_passed():
    assert errbound.compare(pair(5, 60))
    assert errbound.compare(pair(60, 5), baseline="old")
    assert not errbound.compare(pair(5, 60), baseline="old")
    assert not errbound.compare(pair(30, 30), baseline="old")


@pytest.mark.parametrize(
    ("losses", "start", "end"),
    [(pair(60, 5), "between -1", "and 2%"), (pair(5, 60), "between 2% and 1", "%")],
)
def test_a_lone_checks_interval_reaches_the_margin(losses, start, end):
    truly = judged(losses, margin=0.02).table()[1][3]
    assert (truly.startswith(start), truly.endswith(end)) == (True, True)


def suite(lost):
    """The challenger gains in the second task, and loses so many items in the first."""
    return {"old": ROWS >= 350, "new": lost > ROWS}


@pytest.mark.parametrize("others", [{}, {"third": ROWS < 0}])
@pytest.mark.parametrize("bound", ["gaffke", "betting"])
def test_a_gate_over_tasks_fails_just_when_its_table_proves_one_worse(bound, others):
    outcomes = set()
    for lost in range(8, 40, 3):
        options = {"tasks": np.where(ROWS < 250, "t0", "t1"), "margin": 0.02, "bound": bound}
        result = errbound.compare(suite(lost) | others, baseline="old", **options)
        proven = result.slices["t0"].standings[-1].difference.lower > 0.02
        assert result.gate.outcome == ("worse" if proven else "passed")
        assert ("in slice 't0'" in str(result)) == proven
        outcomes.add(proven)
    assert outcomes == {False, True}


@pytest.mark.parametrize("others", [{}, {"third": ROWS < 0}])
def test_a_record_cannot_lose_the_task_that_failed(others):
    def faults(gate):
        text = json.dumps(record | {"gate": gate}).encode()
        return " ".join(errbound.verify(json.loads(text)).faults)

    record = errbound.compare(suite(60) | others, baseline="old", tasks=ROWS >= 250).to_dict()
    gate, (failed, *rest) = record["gate"], record["gate"]["guards"]
    assert (faults(gate), failed["failed"]) == ("", True)
    assert "one guard for each" in faults(gate | {"guards": rest})
    assert "another's" in faults(gate | {"guards": []})
    assert "has failed" in faults(gate | {"guards": [failed | {"failed": False}, *rest]})
    swapped = failed | {"certificate": rest[-1]["certificate"]}
    assert "another's" in faults(gate | {"guards": [swapped, *rest]})


@pytest.mark.parametrize("options", [{}, {"baseline": "old"}, {"baseline": "new"}])
@pytest.mark.parametrize("new", [0.1, 0.5])
def test_an_assumed_range_is_stated_once(new, options):
    losses = {"old": np.full(100, 0.5), "new": np.full(100, new)}
    result = errbound.compare(losses, **options)
    words = "if every possible value lies in 0 to 1"
    assert (str(result).count(words), result.to_markdown().count(words)) == (1, 1)
    assert all(words in str(certificate) for certificate in result.certificates)
    assert errbound.verify(result)
    assert "0 to 1" not in errbound.compare(losses, range=(0, 1), **options).to_markdown()
    outcomes = {"old": np.ones(100), "new": np.zeros(100)}
    assert "0 to 1" not in errbound.compare(outcomes, **options).to_markdown()


def crowd(models):
    """The first model errs least, and each of the others errs wherever the one before does."""
    return {f"m{model}": 15 * model > ROWS for model in range(models)}


def test_a_large_gate_tests_no_pair_of_challengers(monkeypatch):
    losses = crowd(12)
    ranked = errbound.compare(losses)
    monkeypatch.delattr("errbound.results.pairs.pairwise_tests")
    gated = errbound.compare(losses, baseline="m3", margin=0.05, by=ROWS % 2)
    assert gated.gate.outcome == "worse"
    assert gated.best == ranked.best == "m0"
    assert [s.ranks for s in ranked.standings] == [(rank, rank) for rank in range(1, 13)]
    assert [s.ranks for s in gated.standings] == [(1, 1)] + [(2, 12)] * 11
    assert errbound.verify(gated.to_dict())


def test_a_gates_record_says_which_pairs_were_tested(monkeypatch):
    assert "all_pairs" not in errbound.compare(crowd(10), baseline="m3").to_dict()
    record = errbound.compare(crowd(11), baseline="m3").to_dict()
    assert record.pop("all_pairs") is False
    assert not errbound.verify(record)
    monkeypatch.setattr("errbound.results.ranking._MOST_IN_PAIRS", 11)
    in_pairs = errbound.compare(crowd(11), baseline="m3").to_dict()
    monkeypatch.undo()
    assert errbound.verify(in_pairs)
    assert in_pairs["gate"] == record["gate"]
