"""certify, compare, plan and monitor, as a user meets them."""

import gzip
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from errbound import bounds
from errbound.io import content


def table(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def harness(marks, filters=("none",), question="q"):
    return "".join(
        json.dumps(
            {
                "doc_id": item,
                "doc_hash": f"{question}{item}",
                "filtered_resps": ["x"],
                "filter": name,
                "metrics": ["exact_match"],
                "exact_match": mark * place,
            }
        )
        + "\n"
        for place, name in zip((1, 0), filters, strict=False)
        for item, mark in enumerate(marks)
    )


def inspect(grades, epochs=1, model="m", status="success"):
    samples = [
        {"id": n, "epoch": e + 1, "input": "q", "scores": grade and {"match": {"value": grade}}}
        for e in range(epochs)
        for n, grade in enumerate(grades)
    ]
    header = {"status": status, "eval": {"model": model, "config": {"epochs": epochs}}}
    return header | {"results": {"total_samples": len(samples)}, "samples": samples}


LABELS = table(
    "id,y,said,site", [(n, "ab"[n % 2], "ab"[n % 2 and n > 20], n % 3) for n in range(200)]
)


def test_counts_and_the_gate(command):
    ran = command("certify --errors 3 --rows 100")
    assert ran.out.startswith("True error is at most 7.58%, with 95% confidence.\n")
    assert command("certify --errors 3 --rows 100 --require 0.08").status == 0
    assert command("certify --errors 3 --rows 100 --require 0.07").status == 3


def test_a_score_is_gated_from_below_and_the_flag_is_suggested(command):
    ran = command(
        "certify f --score s --bound betting --require 0.7", f="s\n" + "1\n1\n1\n0\n1\n" * 80
    )
    assert (ran.status, "--binary" in ran.err) == (0, True)
    assert command("certify f --score s --binary --require 0.8").status == 3


def test_every_figure_is_stored_rechecked_and_recounted(command):
    line = "certify f --truth y --prediction said --metric recall --by site --out c --json"
    record = command(line, f=LABELS).json
    assert len(record["certificates"]) == 6
    assert record["certificate"]["lower"] == min(c["lower"] for c in record["certificates"])
    assert command("verify c f --json").json["scope"] == "recounted"
    assert "Met:" not in (ran := command("verify c --require 0.9")).err
    assert ran.status == 3
    assert command("verify c --require 0.01").err.count("not below 1.0") == 6
    assert command("verify c g", g=LABELS.replace("\n1,b,a", "\n1,b,b")).status == 3
    record["certificates"][0]["lower"] = 0.999
    assert command("verify d", d=json.dumps(record)).status == 3


def test_costs_and_thresholds(command):
    line = "certify f --truth y --prediction said --costs k --out c --json"
    assert command(line, f=LABELS, k="y,a,b\na,0,1\nb,4,0\n").json["certificate"]["observed"] == 0.2
    assert command("verify c f").status == 0
    line = "certify f --truth y --score id --positive b --target-recall 0.89 --json"
    assert command(line).json["threshold"] == 10.5


@pytest.mark.parametrize(
    ("line", "text", "cause"),
    [
        ("certify f --loss x", "x\n0\n1.5\n", "line 3, column 'x': 1.5 is outside"),
        ("certify f --loss x", "x\n0\nNaN\n", "line 3, column 'x': the value is missing"),
        ("certify f --loss x", "x\n0\n\n1\n", "line 3"),
        ("certify f --loss x", "x\n0\nbad\n", "'bad' is not a number"),
        ("certify f --loss x", "x\n", "no rows"),
        ("certify f --loss x", "id,x\na,0\nb,0\na,1\n", "line 4, column 'id': item 'a' is listed"),
        ("certify f --truth x --prediction y", "x,y\na,a\nb,\n", "line 3, column 'y'"),
        ("certify f --loss x --metric recall", "x\n0\n", "--loss does not go"),
        ("certify f --loss x --score x", "x\n0\n", "not both"),
        ("certify f", "x\n0\n", "--loss"),
        ("certify nowhere --loss x", "", "cannot read"),
        ("certify --errors 5 --rows 3", "", "errors"),
        ("certify --errors 1 --rows 3 --group g", "", "needs a file"),
        ("certify f --loss x --out f", "x\n0\n", "is an input"),
        ("certify f", harness([1, 1], ("strict", "loose")), "--filter"),
        ("certify f", harness([1, 1]) * 2, "listed twice"),
        ("certify f", harness([1, 1]) + '{"doc_id', "line 3"),
        ("certify f --loss exact_match", harness([1]), "as a score"),
        ("certify f", json.dumps(inspect(["C", None])), "sample 2"),
        ("certify f", json.dumps(inspect("CC", status="cancelled")), "no fair sample"),
        ("compare f", "a,b\n0,1\n", "which way"),
        ("compare f --losses", "a,b\n0,1\n0,\n", "line 3, column 'b'.*--missing"),
        ("compare f --losses", "a,b,c\n0,1,0\n0,0,7\n", "line 3, column 'c'"),
        ("compare f --losses", "a,b,c\n0,1,0\n0,0,oops\n0,0,1\n", "'oops'"),
        ("compare f --losses", "id,a,b\nx,0,1\nx,0,1\n", "listed twice"),
        ("compare f --losses", "model,id,v\na,x,0\na,y,0\nb,x,0\n", "'b' in f lacks item 'y'"),
        ("monitor f --loss x", "x\n0\n2\n", "line 3"),
        ("monitor f --loss x", "id,x\n1,0\n1,0\n", "listed twice"),
        ("plan --target 0.07", "", "--expected"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, line, text, cause):
    status, out, err = command(line, f=text)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert all(part in err for part in cause.split(".*")), err


@pytest.mark.parametrize("note", ["plain", '"two\n\nlines, quoted"'])
def test_batches_give_what_a_whole_file_does(command, monkeypatch, note):
    text = table("id,note,x", [(n, note, int(n % 7 == 0)) for n in range(60)])
    whole = command("certify f --loss x --binary --json", f=text).json
    monkeypatch.setattr(content, "_CHUNK", 101)
    Path("z").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode() + b"\r\n"))
    pl.read_csv("f").with_columns(pl.col("x").cast(pl.Boolean)).write_parquet("p")
    for name in "fzp":
        assert command(f"certify {name} --loss x --binary --json").json == whole
    for last, cause in [("99,a,2", "neither"), ("99,a", "2 cells"), ("3,a,0", "twice")]:
        err = command("certify g --loss x --binary", g=text + last).err
        assert f"line {text.count(chr(10)) + 1}" in err
        assert cause in err


def test_a_blank_line_in_a_long_single_column_is_a_gap(command, monkeypatch):
    monkeypatch.setattr(content, "_CHUNK", 8)
    for rows in range(4, 10):
        assert (
            f"line {rows + 2},"
            in command("certify f --loss x", f="x\n" + "0\n" * rows + "\n1\n").err
        )
        ran = command("certify f --loss x --json", f="x\n" + "0\n" * rows + "\n\n")
        assert ran.json["certificate"]["n"] == rows


def test_harness_filters_are_not_pooled(command):
    ran = command(
        "certify f --filter strict --binary --json", f=harness([1, 1, 0], ("strict", "loose"))
    )
    assert ran.json["certificate"]["lower"] == bounds.binomial_lower(2, 3, 0.05)
    assert (
        "another question"
        in command("compare g h --scores", g=harness([1]), h=harness([1], question="r")).err
    )
    assert command("compare g h --scores --json", h=harness([0])).json["may_be_best"] == ["g", "h"]


def test_inspect_epochs_are_one_group_in_both_formats(command):
    log = inspect("CCIP", epochs=3)
    found = command("certify f --json", f=json.dumps(log)).json["certificate"]
    assert (found["n"], found["unit"], found["observed"]) == (4, "group", 0.625)
    with zipfile.ZipFile("e", "w") as bundle:
        for sample in reversed(log.pop("samples")):
            bundle.writestr(
                f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample)
            )
        bundle.writestr("header.json", json.dumps(log))
    assert command("certify e --json").json["certificate"] == found
    record = command("compare e g --scores --json", g=json.dumps(inspect("IIII", 3, "other"))).json
    assert (record["may_be_best"], record["certificate"]["n"]) == (["m", "other"], 4)


def test_wide_long_and_separate_files_agree(command):
    rows = [(n, "easy", int(n % 9 > 0), n % 2) for n in range(90)]
    wide = command("compare f --scores --binary --json --out c", f=table("number,set,a,b", rows))
    assert wide.json["may_be_best"] == ["a"]
    assert "'number', 'set'" in wide.err
    assert command("verify c").status == 0
    long = table("model,item,pass", [(m, r[0], r[2 + k]) for k, m in enumerate("ab") for r in rows])
    a, b = table("id,ok", [r[::2] for r in rows]), table("id,ok", [r[::3] for r in rows[::-1]])
    for files in ("g", "a b"):
        ran = command(f"compare {files} --scores --binary --json", g=long, a=a, b=b)
        assert ran.json["models"] == wide.json["models"]
    assert command("compare f --losses --binary").out.startswith("'b' is better than 'a'")


def test_plan(command):
    assert command("plan --target 0.07 --expected 0.05").out.startswith("Label 961 rows")
    assert command("plan --target 0.1 --expected 0.05 --bits 100 --json").json["rows"] > 4000
    assert command("plan --target 0.1 --expected 0.05 --vc 9 --json").json["rows"] > 4000
    assert command("plan --target 0.07 --expected 0.05 --rows 50 --json").json["candidates"] == 0
    assert command("plan --difference 0.1 --disagreement 0.2 --json").json["items"] > 100


def test_plan_sizes_a_holdout_for_its_dearest_look(command):
    # Of three looks, the first has delta / 3. After one answer of each kind, the last has 1 / 24.
    forms = {"items": "--margin 0.03 --disagreement 0.1", "labels": "--target 0.15 --expected 0.1"}
    for key, form in forms.items():
        sealed = command(f"plan {form} --looks 3 --json").json
        assert sealed["first_look"] == command(f"plan {form} --delta {0.05 / 3} --json").json[key]
        assert sealed[key] == command(f"plan {form} --delta {0.05 / 24} --json").json[key]
        assert "drop the candidates" in command(f"plan {form} --looks 3 --candidates 2").err
    assert "a score of 93%" in command("plan --target 0.7 --expected 0.75").err


def test_monitor_resumes_without_counting_a_row_twice(command):
    line, old = "monitor f --loss x --binary --state s --json", "x\n" + "0\n0\n1\n" * 10
    assert command(line, f=old).json["rows"] == 30
    assert command(line).json["new_rows"] == 0
    grown = command(line.replace(" f ", " - "), stdin=old + "0\n" * 5).json
    assert (grown["rows"], grown["new_rows"]) == (35, 5)
    assert grown["certificate"]["upper"] == bounds.anytime_binomial_upper(10, 35, 0.05)
    assert command("verify s").status == 0
    saved = Path("s").read_bytes()
    assert "only 30 rows" in command(line).err
    assert "other rows" in command(line, f="x\n" + "0\n" * 99).err
    assert "delta" in command(line + " --delta 0.1").err
    assert Path("s").read_bytes() == saved


def test_monitor_stops_only_on_proof_and_stays_stopped(command):
    assert command("monitor --require 0.1", stdin="0\n1\n").status == 0
    for _ in range(2):
        ran = command("monitor --loss x --require 0.1 --state s --every 1", stdin='{"x": 1}\n' * 50)
        assert (ran.status, "at row 2" in ran.err, "sorted" in ran.out) == (3, True, True)


def test_monitor_does_not_wait_for_the_pipe_to_close():
    line = [sys.executable, "-m", "errbound", "monitor", "--binary", "--require", "0.1"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(b"1\n" * 5)
        process.stdin.flush()
        assert process.wait(timeout=60) == 3


def test_predicted_labels_are_compared_by_their_errors(command):
    text = table("id,y,old,new", [(n, "a", "ab"[n % 4 == 0], "a") for n in range(80)])
    record = command("compare f --truth y --json", f=text).json
    assert (record["best"], record["models"][1]["difference"]["observed"]) == ("new", 0.25)
    assert command("compare f --truth y --scores --json").json["certificate"]["observed"] == 1


def test_negative_numbers_are_values_and_not_options(command):
    line = "certify f --loss x --range -5 -1 --require -2 --out c"
    assert command(line, f="x\n" + "-4\n-3\n" * 50).status == 0
    assert command("verify c f --require -3.5").status == 3
    line = "certify g --truth y --prediction p --metric recall --positive -1"
    assert "class '-1'" in command(line, g="y,p\n-1,-1\n1,-1\n").out


def test_a_threshold_on_singles_keeps_its_ties(command):
    scores = pl.Series([0.7] * 100, dtype=pl.Float32)
    pl.DataFrame({"y": [1] * 100, "s": scores}).write_parquet("p")
    line = "certify p --truth y --score s --positive 1 --target-recall 0.9 --json"
    assert command(line).json["threshold"] == 0.65 < scores[0] < 0.7


def test_where_is_part_of_the_claim(command):
    rows = "site,x\n" + "A,0.1\nB,0.9\n" * 20
    ran = command("certify f --loss x --where site=A --out c", f=rows)
    assert ran.out.startswith("True loss where 'site' is 'A' is at most")
    assert command("verify c f").status == 0
    record = json.loads(Path("c").read_text())
    record["certificate"]["subject"] = ""
    assert command("verify d", d=json.dumps(record)).status == 3
    del record["certificate"]["inputs"]["scope"]
    assert command("verify d f", d=json.dumps(record)).status == 3


def test_a_threshold_names_its_assumption_and_its_report_is_recounted(command):
    scores = np.random.default_rng(0).random(400)
    line = "certify f --truth y --score s --positive 1 --target-recall 0.8 --report r.html"
    for digits, edge in ((1, 0.15), (2, 0.175)):
        ran = command(line, f="y,s\n" + "".join(f"1,{s:.{digits}f}\n" for s in scores))
        assert f"score >= {edge} is" in ran.out
        assert "rounded alike or not at all" in " ".join(ran.out.split())
        assert command("verify r.html f").out.startswith("Verified (recounted)")
