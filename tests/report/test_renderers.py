"""What results say in the terminal, in Markdown and as a `repr`."""

import numpy as np
import pytest
from markdown_it import MarkdownIt

import errbound
from errbound import goals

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
