"""A folder is read whole, as one model's tasks, each once."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from errbound import InputError, evaluate, read_results

GATE = "certify run --score score --binary --require 0.6"


def rows(prefix, wrong=2):
    return [{"id": f"{prefix}{n}", "score": int(n >= wrong)} for n in range(40)]


def write(path, table):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frame = pl.DataFrame(table)
    writers = {".json": frame.write_json, ".jsonl": frame.write_ndjson}
    (writers | {".parquet": frame.write_parquet}).get(Path(path).suffix, frame.write_csv)(path)


@pytest.fixture
def gate(command):
    write("run/easy.csv", rows("a"))
    write("run/medium.csv", rows("b", 4))
    return lambda options="": command(f"{GATE} {options}")


def tasks():
    return read_results("run").tasks


@pytest.mark.parametrize("name", ["hard.json", "hard.jsonl", "deep/hard.parquet", "results.json"])
def test_a_task_in_another_format_is_read(gate, command, name):
    assert gate().status == 0
    write(f"run/{name}", rows("c", 30))
    assert gate("--out c").status == 3
    assert len(tasks()) == 3
    assert command("verify c run --json").json["scope"] == "recounted"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hard.json", json.dumps({"results": rows("c")[:3]})),
        ("hard.json", json.dumps({row["id"]: row["score"] for row in rows("c")})),
        ("hard.json", json.dumps({"score": {"0": 1, "1": 0}}, indent=1)),
        ("hard.json", '[{"id": "c", "sco'),
        ("hard.txt", "id\tscore\nc0\t0\nc1\t0\n"),
        ("hard", "id,score\nc0,0\nc1,0\n"),
        ("hard.csv.part", "id,sc"),
        ("hard.csv", ""),
        ("hard.xls", "?"),
        ("hard.feather", "?"),
    ],
)
def test_what_may_be_a_task_is_refused_by_name(gate, name, text):
    Path("run", name).write_text(text)
    ran = gate()
    assert (ran.status, name in ran.err) == (2, True)


def test_notes_settings_and_records_are_passed_over(gate, command):
    gate("--out run/record.json")
    assert command("compare run run --scores --out run/compared.json").status == 0
    Path("run/config.json").write_text('{"model": "m", "seed": 1, "stop": ["a", "b"]}')
    Path("run/summary.json").write_text('{"easy": {"score": 0.9}, "medium": {"score": 0.8}}')
    Path("run/notes.txt").write_text("The score was fine.\nRun it again on Monday.\n")
    Path("run/plot.png").write_bytes(b"\x89PNG")
    ran = gate()
    assert (ran.status, "'config.json'" in ran.err, tasks()) == (0, True, ["easy", "medium"])


def test_litter_is_ignored_in_silence(gate):
    clean = gate()
    litter = ["~$easy.xlsx", ".~lock.easy.csv#", "._easy.csv", ".DS_Store", "Thumbs.db"]
    litter += ["desktop.ini", "easy.csv~", "#easy.csv#", ".easy.csv.swp", "easy.csv.bak"]
    litter += ["__MACOSX/easy.csv", ".ipynb_checkpoints/easy-checkpoint.csv"]
    for name in litter:
        write(f"run/{name}", rows("z", 40))
    Path("run/.#easy.csv").symlink_to("someone@somewhere.123")
    assert gate() == clean


def test_links_are_followed_and_each_file_is_read_once(gate):
    write("elsewhere/hard.csv", rows("c", 30))
    write("other_run/easy.csv", rows("a", 9))
    Path("run/linked").symlink_to("../elsewhere")
    Path("run/linked_again").symlink_to("../elsewhere")
    Path("run/a_link.csv").symlink_to("easy.csv")
    Path("run/up").symlink_to("..")
    Path("elsewhere/back").symlink_to("../run")
    assert (gate().status, tasks()) == (3, ["easy", "hard", "medium"])


@pytest.mark.parametrize(("name", "target"), [("hard.csv", "x"), ("hard", "x"), ("loop", "loop")])
def test_a_link_that_leads_nowhere_is_refused(gate, name, target):
    Path("run", name).symlink_to(target)
    assert f"{name} leads nowhere" in gate().err


@pytest.mark.parametrize(
    "name",
    ["easy.jsonl", "easy copy.csv", "easy (1).csv", "Copy of easy.csv", "Easy - Copy (2).csv"],
)
def test_a_task_named_as_a_copy_is_refused_even_if_it_was_changed(gate, command, name):
    write(f"run/{name}", rows("a", 3))
    assert gate().status == command("compare run run --scores").status == 2
    with pytest.raises(InputError, match=r"easy\.csv"):
        read_results("run")


def test_a_copy_under_any_name_and_in_any_order_is_refused(gate):
    write("run/final.jsonl", [row | {"score": bool(row["score"])} for row in rows("a")[::-1]])
    assert "has the same rows as" in gate().err


def test_tasks_that_only_number_their_items_may_be_equal(command):
    for name in ("level 1", "level 2"):
        write(f"run/{name}.csv", [row | {"id": n} for n, row in enumerate(rows(""))])
    ran = command(GATE)
    assert (ran.status, "If it is a copy" in ran.err) == (0, True)


def test_tables_of_different_models_are_not_pooled(command):
    write("run/a.csv", [row | {"model": "small"} for row in rows("a")])
    write("run/b.csv", [row | {"model": "large"} for row in rows("b")])
    assert "several models" in command(GATE).err
    with pytest.raises(InputError, match="several models"):
        evaluate("score", read_results("run"), "score")
    assert command(f"{GATE} --categorical model").status == 0


def test_the_pieces_of_a_table_are_one_task(gate):
    write("run/hard/part-0.parquet", rows("c", 30))
    write("run/hard/part-1.parquet", rows("d", 30))
    assert (gate().status, tasks()) == (3, ["easy", "hard", "medium"])


def test_a_record_is_recounted_by_the_rules_that_it_was_made_with(gate, command):
    gate("--out c")
    write("run/hard.json", rows("c", 30))
    assert command("verify c run").status != 0
    shutil.copy(Path(__file__).parents[1] / "fixtures/logs/records/first_kind.json", "c")
    assert command("verify c run --json").json["scope"] == "recounted"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hard.yaml", "- id: h\n  score: 0\n" * 30),
        ("hard.xml", '<testcase name="h"><failure/></testcase>' * 30),
        ("h1.json", '{"id": "h1", "score": 0}'),
    ],
)
def test_results_in_markup_or_one_to_a_file_are_refused(gate, name, text):
    Path("run/settings.yaml").write_text("id: nightly\nscore: exact\n")
    assert gate().status == 0
    Path("run", name).write_text(text)
    assert "may hold a task's results" in gate().err


def test_repeats_of_a_task_are_not_pooled(gate):
    write("run/qa_seed1.csv", rows("q", 3))
    write("run/qa_seed2.csv", rows("r", 5))
    assert gate().status == 0
    write("run/qa_seed2.csv", rows("q", 5))
    assert "repeats of one task" in gate().err
