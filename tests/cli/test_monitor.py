"""`errbound monitor`: the drift alarm, rotated logs, labels, and the lock on its state."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from errbound.io import ledger

FIXTURES = Path(__file__).parents[1] / "fixtures"
PLAIN = "monitor f --loss x --binary --require 0.05 --json"
DRIFT = f"{PLAIN} --detect-change"
APPEND = "--state s --append"
WRONG = np.random.default_rng(0).random(23_000) < np.repeat([0.02, 0.2], [20_000, 3000])


def log(values, first_id=None, name="id"):
    if first_id is None:
        return "x\n" + "".join(f"{int(value)}\n" for value in values)
    return f"{name},x\n" + "".join(f"{n},{int(v)}\n" for n, v in enumerate(values, first_id))


def without_digest(ran):
    return ran.json["certificate"] | {"data_digest": None}


def test_a_late_change_gets_a_notice_or_with_the_flag_an_alarm(command):
    plain = command(PLAIN, f=log(WRONG))
    assert (plain.status, "--detect-change" in plain.err) == (0, True)
    ran = command(f"{DRIFT} --state s")
    assert (ran.status, 20_000 < ran.json["rows"] < 20_300) == (3, True)
    assert abs(ran.json["estimated_change"]["row"] - 20_000) < 100
    assert command("verify s").status == command("verify r", r=ran.out).status == 0
    said = command("verify s").out
    assert f"): Alarm at row {ran.json['rows']:,}: with 95% confidence" in said
    assert ("independently" in said, "never restarted" in said) == (False, True)
    assert command("verify s --require 0.5").status == 3
    again = command(f"{DRIFT} --state s".replace(" --json", ""))
    assert (again.status, "above 5%" in again.out, "(not certified)" in again.out) == (
        3,
        True,
        True,
    )
    quiet = command(DRIFT.replace("--json", "--every 10000"), f=log(WRONG[:20_000]))
    assert (quiet.status, quiet.out[:8], quiet.err.count("no alarm")) == (0, "No alarm", 2)


def test_a_live_run_tells_of_drift_once(command):
    ran = command("monitor --binary --every 500", stdin=log(WRONG)[2:])
    lines = ran.err.splitlines()
    assert [n for n, line in enumerate(lines) if "Notice" in line] == [41]


@pytest.mark.parametrize("line", [PLAIN, DRIFT])
def test_rotated_logs_and_replays_end_where_one_run_does(command, line):
    whole = command(line, f=log(WRONG))
    for part in np.split(WRONG, [5000, 19_990, 20_050]):
        appended = command(f"{line} {APPEND}", f=log(part))
    assert (without_digest(appended), appended.status) == (without_digest(whole), whole.status)
    assert appended.json["new_rows"] == whole.json["rows"] - 20_050
    assert command("verify s").status == 0
    assert "--append" in command(f"{line} --state s", f=log(WRONG)).err
    command(f"{line} --state t", f=log(WRONG[:20_050]))
    assert (
        command(f"{line} --state t", f=log(WRONG)).json["certificate"] == whole.json["certificate"]
    )


@pytest.mark.parametrize("first", ["--state s", APPEND])
def test_rows_without_ids_that_were_seen_are_passed_over(command, first):
    assert command(f"{DRIFT} {first}", f=log(WRONG[:2000])).status == 0
    assert command(f"{DRIFT} {APPEND}", f=log(WRONG[2000:4000])).status == 0
    saved = Path("s").read_bytes()
    saved_anew = "".join(f'{{"x": {value:.1f}}}\n' for value in WRONG[:2000])
    for again in (log(WRONG[:2000]), log(WRONG[2000:3500]), log(WRONG[500:3000]), saved_anew):
        ran = command(f"{DRIFT} {APPEND}".replace(" f ", " - "), stdin=again)
        assert (ran.status, "Passed over" in ran.err, Path("s").read_bytes()) == (0, True, saved)
    assert command(f"{DRIFT} {APPEND}", f=log(WRONG[2000:9000])).json["rows"] == 9000


def test_a_repeat_cannot_set_off_the_alarm(command):
    assert command(f"{DRIFT} {APPEND}", f=log([1, 1])).status == 0
    assert command(f"{DRIFT} {APPEND}").status == 2
    assert command(f"{DRIFT} {APPEND}", f=log([1, 0, 1, 1, 1])).status == 3
    late = command(f"{DRIFT} {APPEND}", f=log([0] * 9))
    assert (late.status, late.json["new_rows"], "has rung" in late.err) == (3, 0, True)


@pytest.mark.parametrize("name", ["time", "id"])
def test_days_without_errors_are_told_apart_by_another_column(command, name):
    line = f"{DRIFT} {APPEND}"
    for day in range(3):
        ran = command(line, f=log([0] * 100, 100 * day, name))
        assert (ran.json["rows"], ran.err) == (100 * day + 100, "")
    assert command(line).json["new_rows"] == 0
    assert command(line, f=f"{name},x\n").json["new_rows"] == 0
    assert command(line, f=log([0] * 150, 200, name)).json["rows"] == 350
    assert command(line, f=log([0] * 11, 349, name)).json["rows"] == 360


def test_a_match_that_may_be_chance_is_refused_until_declared_new(command):
    line = f"{DRIFT} {APPEND}"
    command(line, f=log([0] * 100))
    saved = Path("s").read_bytes()
    for rows in (100, 150):
        ran = command(line, f=log([0] * rows))
        assert (ran.status, "--all-new" in ran.err, Path("s").read_bytes()) == (2, True, saved)
    assert command(f"{line} --all-new").json["rows"] == 250
    assert command(line, f=log([0] * 20 + [1] + [0] * 200)).json["rows"] == 471


@pytest.mark.parametrize("earlier", [True, False])
def test_a_batch_with_a_bad_row_is_not_kept_and_can_be_mended(command, earlier):
    line, long = f"monitor --binary --json {APPEND}", "0\n0\n1\n" * 40_000
    if earlier:
        command(line, stdin="1\n")
    ran = command(line, stdin=long + "7\n")
    assert (ran.status, "line 120,001" in ran.err, Path("s").exists()) == (2, True, earlier)
    assert command(line, stdin=long + "1\n").json["rows"] == 120_001 + earlier


def test_a_released_state_takes_new_rows_and_knows_its_own(command):
    shutil.copy(FIXTURES / "monitor.json", "s")
    line, old = f"monitor f --loss loss --json {APPEND}", (FIXTURES / "losses.csv").read_text()
    assert command(line, f=old).json["rows"] == 40
    assert command(line, f=old + "0.5\n").json["rows"] == 41
    assert command(line, f="loss\n0.25\n").json["rows"] == 42
    assert command(line, f=old).json["rows"] == 42


def test_a_stored_drift_alarm_resumes(command):
    shutil.copy(FIXTURES / "drift-monitor.json", "s")
    assert "already seen" in command(f"{DRIFT} {APPEND}", f=log([0] * 99 + [1])).err
    found = command(f"{DRIFT} {APPEND}", f=log([1] * 20)).json
    whole = command(DRIFT, f=log([0] * 99 + [1] + [0] * 300 + [1] * 20)).json
    assert (found["rows"], found["estimated_change"]) == (
        whole["rows"],
        {"row": 401, "observed": 1},
    )


def test_an_edited_state_is_not_appended_to(command):
    command(f"{DRIFT} {APPEND}", f=log(WRONG[:100]))
    state = json.loads(Path("s").read_text())
    for edit in ({"rows": 5}, {"certificate": state["certificate"] | {"lower": 0.05}}):
        ran = command(f"{DRIFT} {APPEND}", s=json.dumps(state | edit), f=log([0]))
        assert (ran.status, "not a monitor's state" in ran.err) == (2, True)


@pytest.mark.parametrize("more", ["", "--require 0.05 --detect-change"])
def test_labels_give_the_certificate_of_their_errors(command, more):
    pairs = [("Cat", "dog" if wrong else "cat") for wrong in WRONG[19_900:20_300]]
    text = "y,p\n" + "".join(f"{y},{p}\n" for y, p in pairs)
    errors = command(f"monitor f --loss x --binary --json {more}", f=log(WRONG[19_900:20_300]))
    assert command(f"monitor g --truth y --prediction p --json {more}", g=text).json == errors.json
    assert (
        command(f"monitor --truth y --prediction p --json {more}", stdin=text).json == errors.json
    )
    assert "spelling" in command("monitor g --truth y --prediction p", g="y,p\na,0.7\n").err


@pytest.mark.parametrize(
    ("options", "text", "cause"),
    [
        ("--loss x --detect-change", "x\n0\n", "--require"),
        ("--loss x --append", "x\n0\n", "--state"),
        ("--loss x --state -", "x\n0\n", "name a file"),
        ("--truth x", "x\n0\n", "go together"),
        ("--truth x --prediction x", "x\n0\n", "one column"),
        ("--truth x --prediction p --loss x", "x,p\n0,0\n", "drop --loss"),
        ("--truth x --prediction p", "x,p\na,a\nb,\n", "line 3, column 'p'"),
        ("--truth x --prediction p", "x,p\n1,1\n1,NA\n", "line 3, column 'p'"),
        ("--loss x --state s --all-new", "x\n0\n", "--append"),
        ("--loss x", 'id,x\n1,0\n,""\n,1\n', "no name"),
        ("--loss x --require 0.1 --detect-change", "x\n0\n1.5\n", "line 3"),
        ("--loss x --require 0.1 --detect-change", "id,x\n1,0\n1,0\n", "listed twice"),
    ],
)
def test_bad_input_is_refused_with_its_cause(command, options, text, cause):
    ran = command(f"monitor f {options}", f=text)
    assert (ran.status, cause in ran.err) == (2, True), ran.err


def test_a_drift_alarm_keeps_its_limit_and_its_kind(command):
    command(f"{DRIFT} --state s", f=log([0] * 10))
    assert "require = 0.05" in command(f"{DRIFT} --state s".replace("0.05", "0.1")).err
    assert "detect_change = True" in command(f"{PLAIN} --state s").err


def test_a_monitor_remembers_only_the_latest_items(command, monkeypatch):
    monkeypatch.setattr(ledger, "WINDOW", 10)
    assert command(DRIFT, f=log([0] * 30, 0) + "20,0\n").status == 2
    assert command(DRIFT, f=log([0] * 30, 0) + "0,0\n").status == 0
    assert command(PLAIN).status == 0


def test_a_state_serves_one_run_at_a_time_and_a_killed_run_frees_it(command):
    words = "monitor --binary --state s --every 1"
    Path("link").symlink_to("s")
    line, pipes = [sys.executable, "-m", "errbound", *words.split()], subprocess.PIPE
    with subprocess.Popen(line, stdin=pipes, stderr=pipes) as first:
        first.stdin.write(b"0\n")
        first.stdin.flush()
        assert first.stderr.readline().startswith(b"After 1 row")
        refused = [command(f"monitor --binary --state {s}", stdin="0\n") for s in ("s", "link")]
        first.kill()
    assert [(ran.status, "in use" in ran.err) for ran in refused] == [(2, True)] * 2
    assert command(words, stdin="0\n0\n").status == 0


@pytest.mark.parametrize("mode", ["", "--detect-change"])
def test_a_unit_is_printed_and_kept_by_the_state(command, mode):
    line = f"monitor f --loss t --range 0 900 --require 400 --state s --append {mode}"
    assert " ms" in command(f"{line} --unit ms", f="t\n120\n310\n").out
    assert " ms" in command(line, f="t\n125\n300\n").out
    ran = command(f"{line} --unit $", f="t\n" + "899\n" * 200)
    assert (ran.status, "$400" in ran.err, " ms" in ran.out) == (3, True, False)
    assert command("verify s").status == 0
