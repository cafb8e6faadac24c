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
