"""What results say in the terminal, in Markdown and as a `repr`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import errbound
from errbound import goals
from errbound.report.blocks import Code, Report
from errbound.report.markdown import as_markdown

ROWS = np.arange(400)
LOSSES = {"old": ROWS < 60, "new": (ROWS > 20) & (ROWS < 75)}


def test_every_repr_is_one_short_line(fitted, patients):
    comparison = errbound.compare(LOSSES, baseline="old", by=np.where(ROWS % 2, "a\nb", "c"))
    monitor = errbound.Monitor()
    monitor.update(LOSSES["old"])
    results = [
        comparison,
        comparison.certificate,
        comparison.gate,
        comparison.gate.checks[0],
        comparison.standings[0],
        errbound.verify(comparison),
        errbound.certify_classes(fitted, *patients(240)),
        errbound.certify_threshold(ROWS % 2, ROWS, positive=1, recall=0.9),
        errbound.certify_goal(goals.Recall(0.9, positive=1), ROWS % 2, ROWS),
        errbound.certify_run(LOSSES["old"], ROWS % 2),
        errbound.evaluate("error", ROWS % 2, ROWS % 3, by=ROWS % 5),
        monitor,
    ]
    for result in results:
        line = repr(result)
        assert line.startswith(f"<{type(result).__name__}")
        assert line.isprintable()
        assert len(line) < 250
    assert repr(errbound.certify_counts(3, 100)) == (
        "<Certificate: True error is at most 7.58%, with 95% confidence>"
    )


@pytest.mark.parametrize("name", ["", "fit", "certify", "compare"])
def test_help_puts_every_entry_in_a_panel_for_its_job(command, name):
    titles = re.findall(r"╭─ ([\w ,]+) ─", command(f"{name} --help").out)
    assert len(titles) >= 5
    assert not {"Parameters", "Commands"} & set(titles)


def unfolded(markdown):
    return re.sub(r"<details>.*?</details>", "", markdown, flags=re.DOTALL)


def test_a_gate_gives_one_verdict(command):
    table = pd.DataFrame(LOSSES).astype(int).to_csv(index=False)
    assert "Cannot tell" in command("compare f --losses", f=table).out
    for flags in ("", "--all", "--markdown"):
        ran = command(f"compare f --losses --baseline old --margin 0.05 {flags}")
        assert (ran.status, ran.out.count("Passed: ")) == (0, 1)
        assert "cannot tell" not in ran.out.lower()


def test_a_summary_for_a_pull_request_fits_a_screen_and_loses_nothing():
    gate = errbound.compare(LOSSES, baseline="old", by=[f"task{row % 40}" for row in ROWS])
    markdown = gate.to_markdown(every=True)
    assert len([line for line in unfolded(markdown).splitlines() if line]) <= 20
    assert all(f"| task{task} |" in markdown for task in range(40))
    assert all(line in unfolded(markdown) for line in gate.certificate.assumptions[:2])


def test_certify_writes_markdown_in_which_names_stay_text(command):
    name = "</details><img src=x> *a* | `b`"
    table = pd.DataFrame(
        {"wrong": LOSSES["old"].astype(int), "site": np.where(ROWS % 2, name, "b")}
    )
    line = "certify f --loss wrong --binary --by site --markdown"
    ran = command(f"{line} --require 0.01", f=table.to_csv(index=False))
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(ran.out)
    parts = [part for token in tokens if token.type == "inline" for part in token.children]
    assert {part.type for part in parts} <= {"text", "code_inline"}
    assert "html_block" not in {token.type for token in tokens}
    assert any(name in part.content for part in parts)
    assert (ran.status, "is not met" in ran.out) == (3, True)
    certificates = errbound.evaluate("loss", table["wrong"] == 1, by=table["site"])
    assert certificates.to_markdown().splitlines()[:6] == command(line).out.splitlines()[:6]
    assert "choose one" in command(f"{line} --json").err


def test_code_cannot_leave_its_fence():
    report = Report("Model", "A model.", opening=[Code(["```", "# title"])])
    [fence] = [t for t in MarkdownIt().parse(as_markdown(report)) if t.type == "fence"]
    assert fence.content == "```\n# title\n"


def test_a_notice_is_told_once_in_each_command(command):
    table = "user_id,wrong\n" + "".join(f"u{row // 5},{row % 7 == 0:d}\n" for row in ROWS)
    for flags in ("", "", "--markdown"):
        ran = command(f"certify f --loss wrong --binary {flags}", f=table)
        assert (ran.out + ran.err).count("Grouped by") == 1


def test_a_gate_on_runs_says_once_what_all_their_tasks_share(command):
    for model, wrong in LOSSES.items():
        Path(model).mkdir()
        for turn, task in enumerate(("arc", "gsm", "mmlu")):
            table = pd.DataFrame({"id": ROWS, "note": "x", "wrong": np.roll(wrong, turn) * 1})
            table.to_csv(f"{model}/{task}.csv", index=False)
    line = "compare old new --losses --baseline old --margin 0.1"
    assert command(line).err == "Notice: Set aside, as not models: 'note'.\n"
    assert command(f"{line} --value wrong").err == ""


def test_an_unmet_requirement_says_whether_more_rows_could_help(command):
    line = "certify --errors 3 --rows 100 --require"
    assert "more rows may prove it" in command(f"{line} 0.05").err
    assert "more rows" not in command(f"{line} 0.02").err
