"""Calling a function: side by side, again after a failure, and never twice with a cache."""

import asyncio
import functools
import json
import random
import shutil
import tempfile
import threading
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest

from errbound import InputError, select, verify
from errbound.results.selection import calls as calling

STORED = Path(__file__).parents[2] / "fixtures" / "selection"
SKILLS = {"weak": 30, "fair": 60, "good": 85}
ITEMS = [f"item {number}" for number in range(80)]


def is_right(skill, item):
    return zlib.crc32(item.encode()) % 100 < skill


class Scorer:
    """Records its calls, and raises at each from the `fails_at`th on."""

    def __init__(self, fails_at=None):
        self.calls = []
        self.outage = [] if fails_at is None else [fails_at]

    def __call__(self, skill, item):
        self.calls.append((skill, item))
        if self.outage and len(self.calls) >= self.outage[0]:
            raise ConnectionError("refused")
        return is_right(skill, item)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(calling, "_PAUSES", (0,))


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache.jsonl"


@pytest.mark.parametrize("baseline", [None, "fair"])
@pytest.mark.parametrize("kind", ["threads", "async", "async in a loop", "returns an awaitable"])
def test_timing_changes_neither_the_result_nor_the_calls(kind, baseline):
    plain = Scorer()
    expected = select(plain, SKILLS, ITEMS, baseline)
    made, active, peaks = [], set(), []

    def start(call):
        made.append(call)
        active.add(call)
        peaks.append(len(active))
        return random.random() / 500

    def threaded(*call):
        time.sleep(start(call))
        active.remove(call)
        return is_right(*call)

    async def awaited(*call):
        await asyncio.sleep(start(call))
        active.remove(call)
        return is_right(*call)

    async def in_a_loop():
        return select(awaited, SKILLS, ITEMS, baseline, concurrency=5)

    if kind == "async in a loop":
        result = asyncio.run(in_a_loop())
    else:
        score = {"threads": threaded, "async": awaited}.get(kind, lambda c, i: awaited(c, i))
        result = select(score, SKILLS, ITEMS, baseline, concurrency=5)
    assert result.to_dict() == expected.to_dict()
    assert sorted(made) == sorted(plain.calls)
    assert 1 < max(peaks) <= 5


def test_a_call_that_raises_stops_the_run_ready_to_resume(cache):
    failing = Scorer(fails_at=40)
    with pytest.raises(InputError, match=r"failed 4 times \(ConnectionError.*resume") as stop:
        select(failing, SKILLS, ITEMS, cache=cache, retries=3)
    assert isinstance(stop.value.__cause__, ConnectionError)
    assert len(failing.calls) == 43
    resumed, whole = Scorer(), Scorer()
    result = select(resumed, SKILLS, ITEMS, cache=cache)
    assert result.certificate == select(whole, SKILLS, ITEMS).certificate
    assert failing.calls[:39] + resumed.calls == whole.calls
    again = select(Scorer(fails_at=0), SKILLS, ITEMS, cache=cache)
    assert (again.calls, again.cached, again.notices) == (0, len(whole.calls), ())
    assert verify(again, cache).recounted


def test_a_run_without_a_cache_keeps_what_it_paid_for(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(InputError) as stop:
        select(Scorer(fails_at=40), SKILLS, ITEMS)
    [rescued] = tmp_path.iterdir()
    assert str(rescued) in str(stop.value)
    assert select(Scorer(), SKILLS, ITEMS, cache=rescued).cached == 39


def test_calls_in_flight_are_kept_when_one_fails(cache):
    barrier = threading.Barrier(4)

    def score(skill, item):
        if barrier.wait(5) == 0:
            raise ConnectionError
        time.sleep(0.05)
        return is_right(skill, item)

    with pytest.raises(InputError):
        select(score, SKILLS, ITEMS, cache=cache, concurrency=4, retries=0)
    assert select(is_right, SKILLS, ITEMS, cache=cache).cached == 3


def test_an_async_call_that_hangs_has_failed():
    async def score(skill, item):
        await asyncio.sleep(60)

    with pytest.raises(InputError, match="TimeoutError"):
        select(score, SKILLS, ITEMS, timeout=0.01)


@pytest.mark.parametrize("bad", [1.5, -1, float("nan"), float("inf"), None, "1", 10**400])
def test_a_bad_score_is_refused_and_not_tried_again(bad, cache):
    calls = []
    with pytest.raises(InputError, match=r"'weak' on item 'item \d+' is refused"):
        select(lambda *call: calls.append(call) or bad, SKILLS, ITEMS, cache=cache)
    assert len(calls) == 1
    assert select(is_right, SKILLS, ITEMS, cache=cache).cached == 0


def test_a_cached_score_is_held_to_the_range_too(cache):
    select(lambda *_: 3, ["a"], ITEMS, cache=cache, range=(0, 5))
    with pytest.raises(InputError, match="cached score"):
        select(lambda *_: 3, ["a"], ITEMS, cache=cache)


@pytest.mark.parametrize(("cut", "lost"), [(1, 0), (2, 1), (30, 1)])
def test_a_torn_last_line_costs_at_most_its_own_call(cache, cut, lost):
    select(is_right, SKILLS, ITEMS, cache=cache)
    whole = cache.read_bytes()
    cache.write_bytes(whole[:-cut])
    assert select(is_right, SKILLS, ITEMS, cache=cache).calls == lost
    assert cache.read_bytes() == whole


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,text", "not a cache"),
        ('{"format":"errbound select cache","version":2}\n', "upgrade"),
        ('{"format":"errbound select cache","version":1}\nrubbish\n\n', "line 2 is damaged"),
    ],
)
def test_another_file_is_refused_and_left_alone(cache, content, words):
    cache.write_text(content)
    with pytest.raises(InputError, match=words):
        select(is_right, SKILLS, ITEMS, cache=cache)
    assert cache.read_text() == content


def test_a_second_run_on_the_cache_is_locked_out(cache):
    def score(skill, item):
        with pytest.raises(InputError, match="in use by another run"):
            select(is_right, SKILLS, ITEMS, cache=cache)
        return 1

    assert select(score, ["a"], [1], cache=cache).calls == 1


@dataclass
class Prompt:
    text: str


def closing_over(text):
    return lambda: text


def in_class(text):
    return type("Prompt", (), {"text": text})()


def in_partial(text):
    return functools.partial(print, {text})


def in_file(text):
    Path("prompt.txt").write_text(text)
    return "prompt.txt"


def in_folder(text):
    Path("model").mkdir(exist_ok=True)
    Path("model/weights").write_text(text)
    return Path("model")


@pytest.mark.parametrize(
    "make", [str, Prompt, closing_over, in_class, in_partial, in_file, in_folder]
)
def test_an_edited_candidate_is_called_anew_and_paid_for(make, cache, monkeypatch):
    monkeypatch.chdir(cache.parent)

    def run(text):
        return select(lambda *_: 1, {"prompt": make(text)}, ITEMS, cache=cache)

    assert [run("Be brief.").calls, run("Be brief.").calls] == [80, 0]
    edited = run("Be very brief.")
    assert edited.calls == 80
    assert "union over 2 candidates" in edited.certificate.theorem
    assert any("needs fresh items" in notice for notice in edited.certificate.notices)


def test_only_an_edited_item_is_called_anew(cache):
    select(is_right, [50], ITEMS, cache=cache)
    assert select(is_right, [50], ["edited", *ITEMS[:0:-1]], cache=cache).calls == 1


def test_a_failure_that_passed_excuses_no_later_edit(cache):
    with pytest.raises(InputError):
        select(Scorer(fails_at=40), SKILLS, ITEMS, cache=cache)
    select(Scorer(), SKILLS, ITEMS, cache=cache)
    with pytest.raises(InputError, match="has changed"):
        select(is_right, SKILLS, ITEMS, cache=cache)
    assert (
        "as declared" in select(is_right, SKILLS, ITEMS, cache=cache, keep_scores=True).notices[0]
    )


def test_a_changed_function_is_refused_and_a_revision_calls_anew(cache):
    first = select(is_right, [50], ITEMS, cache=cache)
    before = cache.read_bytes()
    with pytest.raises(InputError, match=r"keep_scores=True.*revision="):
        select(lambda *_: 0, [50], ITEMS, cache=cache)
    assert cache.read_bytes() == before
    anew = select(lambda *_: 0, [50], ITEMS, cache=cache, revision="2")
    assert (anew.calls, anew.certificate.observed) == (80, 0)
    assert select(is_right, [50], ITEMS, cache=cache).calls == 0
    assert verify(first, cache).recounted


def test_a_mended_failure_resumes_and_its_scores_stay_good_until_the_next_edit(cache):
    with pytest.raises(InputError):
        select(Scorer(fails_at=40), SKILLS, ITEMS, cache=cache)
    mended = select(is_right, SKILLS, ITEMS, cache=cache)
    assert mended.cached == 39
    assert "edited after it failed" in mended.notices[0]
    assert select(is_right, SKILLS, ITEMS, cache=cache).calls == 0
    with pytest.raises(InputError, match="has changed"):
        select(lambda *_: 0, SKILLS, ITEMS, cache=cache)


def test_each_score_is_held_to_the_scorer_that_gave_it(cache):
    with pytest.raises(InputError, match="ZeroDivisionError"):
        select(lambda *_: 1 / 0, [50], ITEMS, cache=cache)
    select(is_right, [50], ITEMS[:20], cache=cache)
    select(lambda *_: 0, [50], ITEMS[40:], cache=cache)
    assert select(is_right, [50], ITEMS[:40], cache=cache).calls == 20
    assert select(is_right, [50], ITEMS[:40], cache=cache).calls == 0
    with pytest.raises(InputError, match="has changed"):
        select(is_right, [50], ITEMS, cache=cache)


@pytest.mark.parametrize(
    "source",
    [
        "LIMIT = {}\ndef score(c, i): return LIMIT",
        "def score(c, i, limit={}): return limit",
        "score = (lambda limit: lambda c, i: limit)({})",
        "score = functools.partial(lambda c, i, limit: limit, limit={})",
        "def grade(): return {}\ndef score(c, i): return grade()",
        "@functools.cache\ndef grade(): return {}\nasync def score(c, i): return grade()",
        "PROMPTS = dict(a='{}')\ndef score(c, i): return int(PROMPTS[c])",
        "SHOTS = [dict(a='{}')]\ndef score(c, i): return int(SHOTS[0][c])",
        "class J:\n def __init__(s): s.limit = {}\ndef score(c, i): return J().limit",
        "class J:\n @staticmethod\n def grade(): return {}\ndef score(c, i): return J.grade()",
        "class S:\n def __call__(s, c, i): return s.grade()\n def grade(s): return s.limit\n"
        "score = S(); score.limit = {}",
        "n = 0\nlog = []\ndef score(c, i):\n global n\n n += 1\n log.append(i)\n return {}",
    ],
)
def test_a_scorer_is_known_by_its_helpers_and_settings_and_not_by_its_state(source, cache):
    def made(value):
        scope = {"functools": functools}
        exec(source.format(value), scope)
        return scope["score"]

    score = made(1)
    runs = [select(same, ["a"], ITEMS[:3], cache=cache) for same in (score, score, made(1))]
    assert [run.calls for run in runs] == [3, 0, 0]
    with pytest.raises(InputError, match="has changed"):
        select(made(0), ["a"], ITEMS[:3], cache=cache)


def test_a_gate_keeps_its_first_seed(cache):
    first = select(is_right, SKILLS, ITEMS, "weak", cache=cache)
    again = select(is_right, SKILLS, ITEMS, "weak", cache=cache, seed=7)
    assert (again.calls, again.board.scores) == (0, first.board.scores)
    assert "seed 0" in again.notices[0]
    assert verify(again, cache).recounted


def test_each_further_attempt_at_a_gate_is_paid_for(cache):
    def gate(items, **options):
        return select(is_right, {"old": 60, "new": 61}, items, "old", 0.01, **options)

    for items, share in [(ITEMS[:30], 1), (ITEMS[:50], 2), (ITEMS[49::-1], 6), (ITEMS[:50], 2)]:
        result = gate(items, cache=cache)
        alone = gate(items, delta=0.05 / share)
        assert result.certificate.lower == pytest.approx(alone.certificate.lower)
        assert result.gate.checks[0].more_items == alone.gate.checks[0].more_items
        assert verify(result, cache).recounted
    assert not gate(ITEMS[50:], cache=cache).notices
    swapped = select(is_right, {"old": 60, "new": 61}, ITEMS[50:], "new", cache=cache)
    assert "attempt 2" in swapped.notices[0]


def test_a_recount_finds_a_winner_that_was_renamed(cache):
    text = select(is_right, SKILLS, ITEMS, cache=cache).to_json()
    assert verify(json.loads(text), cache).recounted
    [fault] = verify(json.loads(text.replace("good", "other")), cache).faults
    assert "no run in the cache" in fault


def test_what_cannot_be_keyed_is_refused_only_with_a_cache(cache):
    clients = [threading.Lock(), threading.Lock()]
    assert select(lambda *_: 1, clients, clients).calls == 4
    with pytest.raises(InputError, match="could not tell if it changed"):
        select(lambda *_: 1, clients, ITEMS, cache=cache)


def test_dropping_the_losers_from_the_list_makes_nothing_cheaper(cache):
    first = select(is_right, SKILLS, ITEMS, cache=cache)
    alone = select(is_right, {"good": 85}, ITEMS, cache=cache)
    assert alone.certificate.lower == first.certificate.lower
    assert "2 other candidates" in alone.notices[0]
    assert not verify(select(is_right, {"good": 85}, ITEMS, cache=cache.with_name("new")), cache)
    fresh = select(is_right, {"good": 85}, [f"new {item}" for item in ITEMS], cache=cache)
    assert "union" not in fresh.certificate.theorem


def test_a_gate_keeps_a_seed_that_it_drew(cache):
    options = {"baseline": "weak", "independent": True, "cache": cache}
    first = select(is_right, SKILLS, sorted(ITEMS[:3] * 100), **options)
    again = select(is_right, SKILLS, sorted(ITEMS[:3] * 100), **options)
    assert "drawn at random" in first.notices[0]
    assert (again.calls, again.certificate) == (0, first.certificate)


def test_a_recount_finds_a_score_that_differs(cache):
    result = select(is_right, SKILLS, ITEMS, cache=cache)
    cache.write_text(cache.read_text().replace('"score":true', '"score":false', 1))
    assert verify(result, cache).faults == ("1 of the scores differ from the cache's",)


@pytest.mark.parametrize(("name", "baseline"), [("race", None), ("gate", "fair")])
def test_a_stored_cache_resumes_and_recounts(name, baseline, cache):
    assert verify(STORED / f"{name}.json", STORED / "cache.jsonl").recounted
    shutil.copy(STORED / "cache.jsonl", cache)
    resumed = select(Scorer(fails_at=0), SKILLS, ITEMS, baseline, cache=cache, keep_scores=True)
    assert resumed.calls == 0


def test_a_stored_cache_of_a_failed_run_resumes(cache):
    cache.write_bytes((STORED / "failed.jsonl").read_bytes())
    assert select(is_right, SKILLS, ITEMS, cache=cache).cached == 5
