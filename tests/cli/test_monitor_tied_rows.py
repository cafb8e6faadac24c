"""A monitor refuses the rows that `certify` would group."""

import json

import pytest


def test_promptfoo_repeats(command):
    results = [
        {"testIdx": n, "promptIdx": 0, "vars": {"q": n // 2}, "success": n % 3 > 0}
        for n in range(40)
    ]
    lines = [json.dumps(result) + "\n" for result in results]
    flags = "--score success --binary"
    assert "'test case' repeats" in command(f"monitor f {flags}", f="".join(lines)).err
    assert "'test case' repeats" in command(f"monitor {flags}", stdin="".join(lines)).err
    assert command(f"monitor f {flags} --independent").status == 0
    assert command(f"monitor f {flags}", f="".join(lines[::2])).status == 0


def test_a_logs_clusters(command):
    samples = [
        {"id": n, "epoch": 1, "metadata": {"topic": n // 4}, "scores": {"s": {"value": 1}}}
        for n in range(12)
    ]
    metrics = {"stderr": {"name": "stderr", "value": 0, "params": {"cluster": "topic"}}}
    log = {
        "version": 2,
        "status": "success",
        "eval": {"task": "t", "model": "m"},
        "results": {"scores": [{"name": "s", "scorer": "s", "metrics": metrics}]},
        "samples": samples,
    }
    assert "'metadata.topic' repeats" in command("monitor f --score s", f=json.dumps(log)).err


@pytest.mark.parametrize(
    ("column", "status"), [("prompt", 2), ("patient", 2), ("region_id", 0), ("run_id", 0)]
)
def test_a_source_of_rows(command, column, status):
    rows = "".join(f"p{n // 3},{n % 2}\n" for n in range(90))
    assert command("monitor f --loss wrong", f=f"{column},wrong\n{rows}").status == status


FLAGS = "--loss wrong --binary --state s.json --append --json"


def timed(rows):
    return [f"{1_700_000_000 + 7 * n},{int(n * n % 7 == 1)}\n" for n in rows]


@pytest.mark.parametrize("later", [range(199, 99, -1), range(200)])
def test_old_rows_further_down_a_batch(command, later):
    command(f"monitor a {FLAGS}", a="ts,wrong\n" + "".join(timed(range(50, 150))))
    ran = command(f"monitor b {FLAGS}", b="ts,wrong\n" + "".join(timed(later)))
    assert (ran.status, "in another place" in ran.err) == (2, True)
    ran = command(f"monitor c {FLAGS}", c="ts,wrong\n" + "".join(timed(range(150, 200))))
    assert ran.json["certificate"]["n"] == 150


def test_an_index_that_starts_again_hides_no_overlap(command):
    for start in (0, 50):
        rows = [f"{n},{row}" for n, row in enumerate(timed(range(start, start + 100)))]
        ran = command(f"monitor f {FLAGS}", f=",ts,wrong\n" + "".join(rows))
    assert ran.json["certificate"]["n"] == 150
