"""A monitor counts each row once: overlaps, half-written lines, kills and late labels."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from errbound import Monitor, Notice, read_results
from errbound.io import ledger
from errbound.results.files import watch

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")
WHOLE = "monitor f --loss x --binary --state s --json"
APPEND = f"{WHOLE} --append"
WRONG = (np.random.default_rng(0).random(1500) < 0.1).astype(int)


def log(rows, values=WRONG, name="id"):
    return f"{name},x\n" + "".join(f"r{row},{values[row]}\n" for row in rows)


def figures(certificate):
    return certificate.n, certificate.observed, certificate.lower, certificate.upper


def one_pass(values, **options):
    monitor = Monitor(binary=True, **options)
    monitor.update(values)
    return figures(monitor.certificate)


def reported(ran):
    return tuple(ran.json["certificate"][name] for name in ("n", "observed", "lower", "upper"))


def watched(text, *columns, append=False, **options):
    """Run a new monitor on the state, as a scheduled job would."""
    Path("f").write_bytes(text if isinstance(text, bytes) else text.encode())
    monitor = Monitor(binary=True, **options)
    monitor.watch(read_results("f"), *(columns or ["x"]), state="s", append=append)
    return monitor


class Killed(BaseException):
    pass


def kill_after(patch, saves):
    """End the run just after it has saved so many times."""
    save = watch.save_state
    done = []

    def save_and_die(path, state):
        save(path, state)
        done.append(state)
        if len(done) == saves:
            raise Killed

    patch.setattr(watch, "save_state", save_and_die)


@pytest.mark.parametrize("first", [WHOLE, APPEND])
@pytest.mark.parametrize("name", ["id", "request"])
def test_overlapping_batches_count_each_row_once(command, first, name):
    command(first, f=log(range(1000), name=name))
    ran = command(APPEND, f=log(range(500, 1500), name=name))
    assert (reported(ran), ran.json["new_rows"]) == (one_pass(WRONG), 500)
    assert "Passed over 500 rows" in ran.err
    assert command("verify s").status == 0


def test_rows_without_ids_are_known_after_their_dates_are_written_anew(command):
    def dated(rows, form, values=WRONG):
        start = datetime(2026, 3, 13)
        return "at,x\n" + "".join(
            f"{start + timedelta(minutes=row):{form}},{values[row]}\n" for row in rows
        )

    iso, excel = "%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M"
    command(APPEND, f=dated(range(1000), iso))
    assert reported(command(APPEND, f=dated(range(500, 1500), excel))) == one_pass(WRONG)
    Path("s").unlink()
    command(APPEND, f=dated(range(50), iso, [0] * 50))
    assert "--all-new" in command(APPEND, f=dated(range(80), excel, [0] * 80)).err


def test_equal_outcomes_beside_other_cells_are_new_only_if_they_cycle(command):
    cycle = [0, 0, 0, 1] * 100
    command(APPEND, f=log(range(200), cycle, "time"))
    assert command(APPEND, f=log(range(200, 400), cycle, "time")).json["rows"] == 400
    command(APPEND, f=log(range(400, 900), name="time"))
    ran = command(APPEND, f=log(range(400, 900), name="time").replace("r", "export-2-"))
    assert (ran.status, "already seen" in ran.err) == (2, True)


def test_ids_are_known_in_any_order_and_spelling(command):
    command(APPEND, f="id,x\n007,0\n8,1\n")
    assert command(APPEND, f="x,ID\nFALSE,9\nTRUE,8.0\nFALSE,7\n").json["rows"] == 3


def test_an_id_with_another_value_is_refused_unless_the_ids_start_again(command):
    command(APPEND, f=log(range(100)))
    ran = command(APPEND, f=log(range(100), WRONG[100:]))
    assert (ran.status, "another value" in ran.err) == (2, True)
    assert reported(command(f"{APPEND} --all-new")) == one_pass(WRONG[:200])


def test_the_state_is_bounded_and_refuses_what_it_has_forgotten(command, monkeypatch):
    monkeypatch.setattr(ledger, "WINDOW", 100)
    monkeypatch.setattr(ledger, "BATCHES", 3)
    monkeypatch.setattr(ledger, "_LANDMARKS", 16)
    sizes = []
    for start in range(0, 1400, 200):
        watched(log(range(start, start + 200)), append=True)
        sizes.append(Path("s").stat().st_size)
    assert sizes[-1] < 1.1 * sizes[2]
    ran = command(APPEND, f=log(range(700, 1500)))
    assert (ran.status, "before the latest 100" in ran.err) == (2, True)
    assert reported(command(APPEND, f=log(range(1200, 1500)))) == one_pass(WRONG)


LIVE = {
    "csv": 'id,note,y,p\n1,a,été,été\n2,"b\n""c",été,thé\n3,ü,thé,thé\n',
    "no ids": "y,p\r\nthé,thé\r\nété,thé\r\nété,été\r\n",
    "json": "".join(f'{{"y": "été", "p": "{p}"}}\n' for p in ("été", "thé", "été")),
}


@pytest.mark.parametrize(
    ("kind", "encoding", "append"),
    [
        ("csv", "utf-8", True),
        ("no ids", "utf-16", False),
        ("json", "utf-8", False),
    ],
)
def test_a_log_may_be_read_in_the_middle_of_a_line_or_character(command, kind, encoding, append):
    text = LIVE[kind].encode(encoding)
    first_line = len((LIVE[kind].partition("\n")[0] + "\n").encode(encoding))
    so_far = [one_pass([0, 1, 0][:rows]) for rows in range(4)]
    for end in [*range(first_line + 1, len(text), 3), len(text)]:
        monitor = watched(text[:end], "y", "p", append=append)
        assert figures(monitor.certificate) in so_far
    assert figures(monitor.certificate) == so_far[-1]


@pytest.mark.parametrize("source", ["f", "-"])
@pytest.mark.parametrize(
    ("options", "text", "rows"),
    [
        ("--binary", "id,x\na,0\nb,1", 2),
        ("--binary", "id,x\na,0\nb,tr", 1),
        ("", "x,note\n0.5,a\n0.25,b", 2),
        ("", "id,x\na,0.5\nb,0.2", 1),
        ("", "x,id\n0.5,a1\n0.5,a1", 1),
        ("", 'x,note\n0.5,a\n0.5,"b\n', 1),
        ("", '{"x": 0.5}\n{"x": 0.2}', 2),
        ("", '{"x": 0.5}\n{"x": 0.2', 1),
    ],
)
def test_a_last_line_with_no_end_counts_or_is_told_of(command, source, options, text, rows):
    ran = command(f"monitor {source} --loss x --json {options}", f=text, stdin=text)
    waits = rows == 1
    assert (ran.json["rows"], ran.json["half_written"]) == (rows, waits)
    assert ("half written" in ran.err) == waits


def test_a_counted_row_may_lose_its_line_end(command):
    command("monitor f --loss x --state s", f="id,x\n1,0.5\n2,0.30000000000000004\n")
    ran = command("monitor f --loss x --state s --json", f='"x";"id"\r\n0,5;1.0\r\n0,3;2.0')
    assert (ran.json["rows"], ran.json["half_written"]) == (2, False)


def test_a_stray_quote_in_a_long_log_is_refused(command):
    ran = command(WHOLE, f='id,x\na,0\n"b,0\n' + log(range(1500)))
    assert (ran.status, "unclosed quote" in ran.err) == (2, True)


@pytest.mark.parametrize("name", ["id", "time", None])
def test_a_killed_batch_goes_on_to_the_same_alarm(command, monkeypatch, name):
    for constant, rows in {"WINDOW": 100, "_OPENING": 64, "_PIECE": 100}.items():
        monkeypatch.setattr(ledger, constant, rows)
    values = [0] * 1000 + [1] * 50
    text = log(range(1050), values, name) if name else "x\n" + "".join(f"{v}\n" for v in values)
    line = f"{APPEND} --detect-change --require 0.05"
    with monkeypatch.context() as patch:
        kill_after(patch, 5)
        with pytest.raises(Killed):
            watched(text, append=True, require=0.05, detect_change=True)
    ran = command(line)
    assert (ran.status, reported(ran)) == (3, one_pass(values, require=0.05, detect_change=True))
    assert ran.json["new_rows"] == ran.json["rows"] - 500


@pytest.mark.parametrize("line", [WHOLE, APPEND])
@pytest.mark.parametrize("name", ["id", "time"])
def test_rows_wait_behind_one_with_no_label(command, line, name):
    early = [*WRONG[:50], "", *WRONG[51:70], "NA", *WRONG[71:]]
    ran = command(line, f=log(range(100), early, name))
    assert (reported(ran), ran.json["waiting_rows"]) == (one_pass(WRONG[:50]), 50)
    assert "line 52 has no 'x' yet" in ran.err
    ran = command(line, f=log(range(120), name=name))
    assert (reported(ran), ran.json["waiting_rows"]) == (one_pass(WRONG[:120]), 0)


def test_a_label_may_come_in_a_later_batch_or_line(command):
    line = "monitor f --truth y --prediction p --state s --append"
    assert "No row is counted yet" in command(line, f="id,y,p\na,,1\nb,1,1\nc,NA,0\n").out
    assert command(f"{line} --json", f="id,y,p\nd,1,0\nc,0,0\n").json["waiting_rows"] == 4
    ran = command(f"{line} --json", f="id,y,p\ne,,1\na,0,1\ne,1,1\nb,,1\n")
    assert (reported(ran), ran.json["waiting_rows"]) == (one_pass([1, 0, 0, 1, 0]), 0)


def test_rows_that_wait_cannot_be_left_behind(command, monkeypatch):
    command(APPEND, f="time,x\n1,0\n2,\n3,1\n")
    ran = command(APPEND, f="time,x\n4,0\n")
    assert (ran.status, "give that batch again" in ran.err) == (2, True)
    monkeypatch.setattr(ledger, "WINDOW", 10)
    Path("s").unlink()
    assert command(WHOLE, f=log(range(50), [0, "", *WRONG])).json["waiting_rows"] == 49
    assert "without --append" in command(APPEND, f=log(range(50, 60))).err
    assert command(WHOLE, f=log(range(50), [0, 0, *WRONG])).json["rows"] == 50


def test_labels_that_come_sooner_for_errors_give_no_false_claim(command):
    rng = np.random.default_rng(1)
    wrong = rng.random(1000) < 0.1
    due = np.arange(1000) + np.where(wrong, 10, 300)
    for now in range(100, 1400, 100):
        cells = np.where(due <= now, wrong.astype(int).astype(str), "")
        monitor = watched(log(range(min(now, 1000)), cells), append=True, require=0.12)
        assert not monitor.alarm
        assert monitor.n + monitor.waiting == min(now, 1000)
    assert figures(monitor.certificate) == one_pass(wrong)
    as_they_came = Monitor(binary=True, require=0.12)
    as_they_came.update(wrong[np.argsort(due)])
    assert as_they_came.alarm


@pytest.mark.parametrize("seed", range(6))
def test_any_batches_kills_and_truncations_end_where_one_pass_does(command, monkeypatch, seed):
    monkeypatch.setattr(ledger, "_PIECE", 64)
    monkeypatch.setattr(ledger, "_OPENING", 128)
    rng = np.random.default_rng(seed)
    values = (rng.random(1200) < np.repeat([0.1, 0.5], [1000, 200])).astype(int)
    options = {"require": 0.2, "detect_change": seed % 2 == 0}
    name = ["id", "time", "id"][seed % 3]
    end = 0
    while end < len(values):
        rows = range(max(end - rng.integers(200), 0), min(end + rng.integers(20, 400), 1200))
        early = np.where(rng.random(1200) < 0.01, "", values.astype(str))
        early[:end] = values[:end]
        for cells in (early, values):
            text = log(rows, cells, name)
            if seed % 3 == 2:
                objects = ({name: f"r{row}", "x": str(cells[row]) or None} for row in rows)
                text = "".join(json.dumps(entry) + "\n" for entry in objects)
            if cells is early:
                text = text[: rng.integers(200, len(text))]
            with monkeypatch.context() as patch, suppress(Killed):
                kill_after(patch, rng.integers(1, 5))
                watched(text, append=True, **options)
        monitor = watched(text, append=True, **options)
        end = rows.stop
    assert figures(monitor.certificate) == one_pass(values, **options)


def test_a_state_without_ids_says_so_and_learns_them(command):
    command(WHOLE, f=log(range(1000)))
    state = json.loads(Path("s").read_text())
    bare = {key: state[key] for key in state.keys() - {"batches", "remembered", "plain_digest"}}
    Path("s").write_text(json.dumps(bare))
    with pytest.warns(Notice, match="holds no ids"):
        Monitor(binary=True).watch(results(range(1000, 1100)), "x", state="s", append=True)
    for again in (WHOLE, APPEND):
        command(again, s=json.dumps(bare), f=log(range(1000)))
        assert reported(command(APPEND, f=log(range(500, 1500)))) == one_pass(WRONG)


def results(rows):
    Path("f").write_text(log(rows))
    return read_results("f")
