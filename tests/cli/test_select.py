"""`errbound select`, with commands that behave and misbehave in the usual ways."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from errbound import select
from errbound.cli import run
from errbound.results.selection import calls
from errbound.results.selection.scorers import command_digest

PRELUDE = """
import json, os, sys, time
def score(request):
    with open("calls.log", "a") as log:
        log.write(request["id"] + "\\n")
    return int(request["item"]["n"] % 10 < int(request["candidate"]))
def answer(request):
    return json.dumps({"id": request["id"], "score": score(request)})
def once():
    return not os.path.exists("done") and not open("done", "w").close()
requests = map(json.loads, sys.stdin)
"""
STREAMS = "for r in requests: print(answer(r))"
CHILDREN = {
    "streams": STREAMS,
    "answers backwards at the end": "print('\\n'.join(map(answer, list(requests)[::-1])))",
    "logs": "for r in requests: print('1\\n{}\\n', json.dumps(r), '\\nnext...', answer(r))",
    "dies": "for n, r in enumerate(requests): n == 9 and os._exit(1); print(answer(r))",
    "hangs": "for n, r in enumerate(requests): n == 5 and once() and time.sleep(60); "
    "print(answer(r))",
    "skips one": "for n, r in enumerate(requests): n == 3 and once() or print(answer(r))",
}
ITEMS = [{"n": number} for number in range(30)]


def expected(items=ITEMS):
    return select(lambda name, item: int(item["n"] % 10 < int(name)), ["1", "9"], items)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(calls, "_PAUSES", (0,))
    write_items(ITEMS)


def write_items(items):
    Path("items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))


def words(body, options, items="items.jsonl"):
    Path("score.py").write_text(PRELUDE + body)
    return ["select", items, *options.split(), "--", sys.executable, "-S", "score.py", "--json"]


def paid():
    return Path("calls.log").read_text().split()


@pytest.mark.parametrize("child", CHILDREN)
def test_each_score_reaches_its_own_item_and_is_paid_once(child, capsys):
    patience = "--timeout 2" if child == "hangs" else ""
    assert run(words(CHILDREN[child], f"--candidate 1 9 --concurrency 2 --json {patience}")) == 0
    assert json.loads(capsys.readouterr().out) == expected().to_dict()
    assert len(paid()) == len(set(paid())) == expected().calls


def test_bare_scores_get_a_process_each(capsys):
    write_items(ITEMS[:4])
    backwards = "for r in list(requests)[::-1]: print('thinking'); print(score(r))"
    assert run(words(backwards, "--candidate 1 --candidate 9 --json")) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["models"] == expected(ITEMS[:4]).to_dict()["models"]
    assert "carry no id" in record["notices"][0]


@pytest.mark.parametrize(
    ("body", "message", "starts"),
    [
        ("print(1); print(0)", "wrote 2 numbers", 1),
        ("print(1); sys.exit(4)", "failed 3 times (the command ended with status 4)", 3),
        ("print('hello')", "wrote no line", 3),
        ("print(7)", "7.0 is outside the range", 1),
        ("print(json.dumps({'id': next(requests)['id'], 'score': float('nan')}))", "NaN", 1),
        ("print(json.dumps({'id': next(requests)['id'], 'error': 'quota'}))", "(quota)", 3),
    ],
)
def test_a_command_that_gives_no_sound_score_stops_the_run(body, message, starts, capsys):
    counting = f"open('calls.log', 'a').write('start ')\n{body}"
    assert run(words(counting, "--candidate 1 9 --cache c")) == 2
    assert message in capsys.readouterr().err
    assert len(paid()) == starts
    assert '"kind":"score"' not in Path("c").read_text()


def test_bare_scores_are_noticed_once():
    command = [sys.executable, "-S", "-c", "print(1)"]
    assert len(select(command, ["a", "b"], range(13)).notices) == 1


def test_a_script_that_is_edited_during_the_run_stops_it(capsys):
    editing = f"{STREAMS}\nopen('score.py', 'a').write(' ')"
    assert run(words(editing, "--candidate 9 --cache c")) == 2
    assert "edited during the run" in capsys.readouterr().err
    assert len(paid()) == Path("c").read_text().count('"kind":"score"') == 1


def test_an_edited_script_is_refused_with_both_cures(capsys):
    assert run(words(STREAMS, "--candidate 9 --cache c")) == 0
    mended = f"{STREAMS}  # mended"
    assert run(words(mended, "--candidate 9 --cache c")) == 2
    assert "--keep-scores" in capsys.readouterr().err
    assert run(words(mended, "--candidate 9 --cache c --keep-scores")) == 0
    assert len(paid()) == 30
    assert run(words(mended, "--candidate 9 --cache c --revision 2")) == 0
    assert len(paid()) == 60


@pytest.mark.parametrize(
    ("command", "file"),
    [("./score", "score"), ("python -m score", "score.py"), ("run --config=a.yaml", "a.yaml")],
)
def test_a_command_is_known_by_the_files_that_it_names(command, file):
    digests = set()
    for text in ("#! one", "#! one", "#! two"):
        Path(file).write_text(text)
        digests.add(command_digest(command.split()))
    assert len(digests) == 2


def test_a_kill_loses_no_call(capsys):
    killing = """
for n, r in enumerate(requests):
    if n == 10 and once():
        for _ in range(500):
            if open("c").read().count('"kind":"score"') < 11:
                time.sleep(0.01)
        os.kill(os.getppid(), 9)
        sys.exit()
    print(answer(r))
"""
    arguments = words(killing, "--candidate 1 9 --cache c --out r.json")
    killed = subprocess.run([sys.executable, "-m", "errbound", *arguments], capture_output=True)
    assert (killed.returncode, len(paid())) == (-9, 11)
    assert run(arguments) == 0
    assert "with 11 scores from the cache" in capsys.readouterr().out
    assert len(paid()) == len(set(paid())) == expected().calls
    assert run(["verify", "r.json", "c"]) == 0
    assert "Verified (recounted): Selected '9'" in capsys.readouterr().out


def test_an_interrupt_ends_a_command_that_hangs_and_keeps_its_answers():
    hanging = """
for n, r in enumerate(requests):
    if n == 3:
        os.kill(os.getppid(), 2)
        time.sleep(60)
    print(answer(r))
"""
    start = "import signal as s, errbound.cli as c; s.signal(2, s.default_int_handler); c.main()"
    command = [sys.executable, "-c", start, *words(hanging, "--candidate 1 9 --cache c")]
    assert subprocess.run(command, capture_output=True, timeout=50).returncode == 130
    assert Path("c").read_text().count('"kind":"score"') == len(paid()) == 4


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--candidate 9 --baseline 1", 0),
        ("--candidate 1 --baseline 9 --margin 0.02", 3),
        ("--candidate 1 --baseline 9 --losses", 0),
        ("--candidate 9 --require 0.5", 0),
        ("--candidate 9 --require 0.9", 3),
        ("--candidate 9 --cache items.jsonl", 2),
        ("--candidate 9 --cache c --out c", 2),
        ("--candidate 9 --out score.py", 2),
    ],
)
def test_the_exit_status(options, status):
    assert run(words(STREAMS, options)) == status
    assert Path("calls.log").exists() == (status != 2)


def test_no_shell_reads_the_command(capsys):
    assert run(["select", "items.jsonl", "--candidate", "a", "--", "echo 1 > made"]) == 2
    assert "no shell" in capsys.readouterr().err
    assert not Path("made").exists()


def test_items_arrive_as_they_were_written():
    nested = [{"id": 7, "turns": [{"text": " hi "}]}, {"id": 8, "turns": []}]
    write_items(nested)
    pl.DataFrame(nested).write_parquet("items.parquet")
    Path("items.csv").write_text('id,text\n007,"a,\n b"\n008,\n')
    Path("items.txt").write_text("one, two\n\nthree\n")
    files = {
        "items.jsonl": nested,
        "items.parquet": nested,
        "items.csv": [{"id": "007", "text": "a,\n b"}, {"id": "008", "text": ""}],
        "items.txt": ["one, two", "three"],
    }
    seen = []
    for name, items in files.items():
        seen.clear()
        select(lambda _, item: seen.append(item) or 1, ["a"], name)
        assert sorted(seen, key=str) == items
