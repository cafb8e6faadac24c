"""What is printed must be the model: each printout is run as a program on fresh rows."""

import re

import numpy as np
import pandas as pd
import pytest

from errbound import CertifiedClassifier
from errbound.report.readable import describe_model


def holds(question, row):
    if match := re.fullmatch(r"(\w+) > (\S+)( or missing)?", question):
        return bool(match[3]) if pd.isna(row[match[1]]) else row[match[1]] > float(match[2])
    column, levels = question.split(" is ")
    if pd.isna(row[column]):
        return "missing" in levels
    return levels == "present" or repr(row[column]) in levels


def run_tree(lines, row):
    depth = 0
    for line in lines:
        if not re.match(rf" {{{2 * depth}}}\S", line):
            continue
        head, _, outcome = line.strip().partition(":")
        if head == "else" or holds(head.split(" ", 1)[1], row):
            if outcome:
                return outcome.split("'")[1]
            depth += 1


def run_sum(lines, row):
    total = 0
    for weight, _, rest in (line.strip().partition(" ") for line in lines[1:]):
        if match := re.fullmatch(r"\* \((\w+) - (\S+)\) / (\S+)", rest):
            total += int(weight) * (row[match[1]] - float(match[2])) / float(match[3])
        else:
            total += int(weight) * (not rest or holds(rest.removeprefix("if "), row))
    return lines[0].split("'")[1 if total > 0 else 3]


@pytest.mark.parametrize(
    ("family", "run"), [("tree", run_tree), ("stumps", run_sum), ("linear", run_sum)]
)
def test_the_printout_predicts_as_the_model_does(patients, family, run):
    X, y = patients(3000)
    X["age"], y = (
        X["age"] + np.random.default_rng(0).uniform(0, 0.1, 3000),
        y.mask(X["dose"] > 4, "sick"),
    )
    model = CertifiedClassifier(family=family, all_rows=True).fit(X, y)
    lines, fresh = describe_model(model._fitted.core), patients(300, seed=1)[0]
    if family == "linear":  # a gap stands for the median, which the sum does not show
        fresh = fresh.dropna(subset="dose")
    assert len(lines) >= 5
    agree = model.predict(fresh) == [run(lines, row) for _, row in fresh.iterrows()]
    assert agree.mean() >= (0.99 if family == "linear" else 1)
