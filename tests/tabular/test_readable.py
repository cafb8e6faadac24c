"""What is printed must be the model: each printout is run as a program on fresh rows."""

import re

import numpy as np
import pandas as pd
import pytest

from errbound import CertifiedClassifier
from errbound.tabular.reporting.readable import describe_model


def read_legend(lines, row):
    """Return the rules, and the row with its gaps filled and its standard scores added."""
    rules, row = [], {**row, **{f"gap {name}": pd.isna(value) for name, value in row.items()}}
    for line in reversed(lines):
        if match := re.fullmatch(r"a missing (\w+) counts as (\S+)", line):
            row[match[1]] = float(match[2]) if pd.isna(row[match[1]]) else row[match[1]]
        elif match := re.fullmatch(r"(z\(\w+\)) = \((\w+) (.) (\S+)\) / (\S+), (.*)", line):
            z = np.clip((row[match[2]] + float(match[3] + match[4])) / float(match[5]), -6, 6)
            row[match[1]] = round(z * 64) / 64 if "1/64" in match[6] else z
        else:
            rules.insert(0, line)
    return rules, row


def holds(question, row):
    if match := re.fullmatch(r"(\w+) > (\S+)", question):
        return row[match[1]] > float(match[2])
    column, levels = question.split(" is ")
    gap = row[f"gap {column}"]
    named = "missing" in levels if gap else levels == "present" or repr(row[column]) in levels
    return named != levels.startswith("none of")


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
        if rest.startswith("if "):
            total += float(weight) * holds(rest.removeprefix("if "), row)
        else:
            total += float(weight) * np.prod([row[name] for name in re.findall(r"z\(\w+\)", rest)])
    return lines[0].split("'")[1 if total > 0 else 3]


def agreement(model, run, fresh):
    lines = describe_model(model.state_.core)
    return np.mean(
        model.predict(fresh) == [run(*read_legend(lines, r)) for _, r in fresh.iterrows()]
    )


@pytest.mark.parametrize(
    ("family", "run"), [("tree", run_tree), ("stumps", run_sum), ("linear", run_sum)]
)
def test_the_printout_predicts_as_the_model_does(patients, family, run):
    X, y = patients(3000)
    model = CertifiedClassifier(family=family, all_rows=True).fit(X, y.mask(X["dose"] > 4, "sick"))
    fresh = patients(300, seed=1)[0]
    fresh["age"] += np.resize([0.013, np.nan, 0.013, 500], 300)  # off the thresholds, and far out
    fresh.loc[::7, "ward"] = "south"
    assert len(describe_model(model.state_.core)) >= 7
    assert agreement(model, run, fresh) == 1


def test_a_polynomial_can_be_worked_out_by_hand():
    X = pd.DataFrame(np.random.default_rng(0).normal(5, 2, (1300, 2)), columns=["a", "b"])
    y = np.where((X["a"] - 5) * (X["b"] - 4) > 0, "hi", "lo")
    model = CertifiedClassifier(criterion="vc", family="polynomial", all_rows=True)
    assert agreement(model.fit(X[:1000], y[:1000]), run_sum, X[1000:]) > 0.99


def test_a_threshold_keeps_the_digits_that_matter():
    X = pd.DataFrame({"x": np.random.default_rng(0).choice([0, 0, 0, 1000001, 1000002.0], 1000)})
    model = CertifiedClassifier(family="tree", all_rows=True).fit(X, X["x"] == 1000002)
    assert describe_model(model.state_.core)[0].startswith("if x > 1000001.5:")
