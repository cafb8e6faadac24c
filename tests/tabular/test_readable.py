"""What is printed must be the model: each printout is run as a program on fresh rows.

The interpreter here sees the text and the row, and nothing of the model.
"""

import math
import re
from ast import literal_eval

import numpy as np
import pandas as pd
import pytest

from errbound import CertifiedClassifier, goals
from errbound.tabular.reporting.readable import describe_model

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")


def matches(pattern, lines):
    return [match for match in (re.fullmatch(pattern, line) for line in lines) if match]


def read_row(lines, row):
    """Return the row with its gaps marked and filled, and with all that is derived from it."""
    row = dict(row)
    for match in matches(r"these values are missing too: (.*)", lines):
        words = literal_eval(f"[{match[1]}]")
        row = {n: np.nan if str(v).removesuffix(".0") in words else v for n, v in row.items()}
    for match in matches(r"in (\w+), Monday and January are 1, and hours are in UTC", lines):
        date = row[match[1]]
        parts = {"weekday": date.weekday() + 1, "month": date.month, "hour": date.hour}
        row |= {f"{part} of {match[1]}": value for part, value in parts.items()}
    for match in matches(r"(\w+) is in seconds since 1970, in UTC", lines):
        row[match[1]] = row[match[1]].timestamp()
    for match in matches(r"in (\w+), whole words count in any case; .*", lines):
        text = row[match[1]]
        row[f"characters in {match[1]}"] = len(text)
        for words in re.findall(r'count of "(.*?)"', "".join(lines)):
            times = len(re.findall(rf"(?=\b{words}\b)", text.lower()))
            row[f'count of "{words}" in {match[1]}'] = times
    row |= {f"gap {name}": pd.isna(value) for name, value in row.items()}
    for match in matches(r"a missing (.+) counts as (\S+)", lines):
        if pd.isna(row[match[1]]):
            row[match[1]] = float(match[2])
    score = r"(z\((.+)\)) = \(\2 (.) (\S+)\) / (\S+), within (\S+) and (\d+)(?:, .* 1/(\d+))?"
    for match in matches(score, lines):
        z = (row[match[2]] + float(match[3] + match[4])) / float(match[5])
        z = min(max(z, float(match[6])), float(match[7]))
        row[match[1]] = round(z * int(match[8])) / int(match[8]) if match[8] else z
    return row


def reaches(value, sign, cutoff):
    return value >= float(cutoff) if sign == ">=" else value > float(cutoff)


def holds(question, row):
    match = re.fullmatch(r"(.+) (>=?) (\S+)", question)
    if match:
        return reaches(row[match[1]], match[2], match[3])
    column, levels = question.split(" is ")
    gap = row[f"gap {column}"]
    named = "missing" in levels if gap else levels == "present" or repr(row[column]) in levels
    return named != levels.startswith("none of")


def read_answer(words):
    """Return the label, or None, and the set if there is one."""
    if words == "no answer":
        return None, None
    label, _, members = words.partition(" of the set ")
    return literal_eval(label), set(literal_eval(members)) if members else None


def run_tree(lines, row):
    depth = 0
    for line in lines:
        if not re.match(rf" {{{2 * depth}}}\S", line):
            continue
        head, _, outcome = line.strip().partition(":")
        if head == "else" or holds(head.split(" ", 1)[1], row):
            if outcome:
                return read_answer(outcome.strip().rpartition(" (")[0])
            depth += 1


def sums(lines, row):
    """Return each class's sum, or the one sum of two classes under None."""
    totals = {}
    label = None
    for line in lines:
        if re.fullmatch(r"'\w+'", line):
            label = literal_eval(line)
        for match in matches(r" +([-+][\d.]+) ?(.*)", [line]):
            if match[2].startswith("if "):
                value = holds(match[2].removeprefix("if "), row)
            else:
                value = math.prod(row[name] for name in re.findall(r"z\(.+?\)", match[2]))
            totals[label] = totals.get(label, 0) + float(match[1]) * value
    for match in matches(r" +all divided by \(1 \+ \((\d+) .* / (\d+)\) \^ (\S+)", lines):
        squares = sum(value**2 for name, value in row.items() if name.startswith("z("))
        totals[None] /= (1 + (int(match[1]) + squares) / int(match[2])) ** float(match[3])
    return totals


def run_heading(lines, row):
    total = sums(lines, row)[None]
    heading = " ".join(lines).partition(":")[0]
    *steps, last = heading.split(", else ")
    for step in steps:
        answer, cutoff = step.split(" if the sum is above ")
        if total > float(cutoff):
            return read_answer(answer)
    return read_answer(last.removeprefix("always ").removesuffix(", whatever the sum"))


def probabilities(lines, row, classes):
    totals = sums(lines, row)
    for match in matches(r"p\((.*)\) = 1 / \(1 \+ exp\((\S+) \* sum\)\)", lines):
        p = 1 / (1 + math.exp(float(match[2]) * totals[None]))
        return {label: p if label == literal_eval(match[1]) else 1 - p for label in classes}
    (match,) = matches(r"p\(class\) = exp\((\S+) \* its sum\) / .*", lines)
    weights = {label: math.exp(float(match[1]) * total) for label, total in totals.items()}
    return {label: weight / sum(weights.values()) for label, weight in weights.items()}


def run_goal(lines, p):
    best = max(p, key=p.get)
    goal = [match[1] for match in matches("the goal: (.*)", lines)]
    for match in matches(r"predict '(\w+)' where its p (>=?) ([^,]+).*", goal):
        others = {label: p[label] for label in p if label != match[1]}
        flagged = reaches(p[match[1]], match[2], match[3])
        return match[1] if flagged else max(others, key=p.get), None
    for match in matches(r"answer where the highest p >= (\S+), and else abstain", goal):
        return best if p[best] >= float(match[1]) else None, None
    for match in matches(r"a set holds the likeliest class(?:.* whose p >= (\S+)| alone)", goal):
        return best, {best, *(label for label in p if p[label] >= float(match[1] or "inf"))}
    merits = dict(p)
    for match in matches(r" +expected cost of '(\w+)' = (.*)", lines):
        terms = re.findall(r"(\S+) \* p\('(\w+)'\)", match[2])
        merits[match[1]] = -sum(float(cost) * p[label] for cost, label in terms)
    for match in matches(r" +share of '(\w+)' = (.*)", lines):
        merits[match[1]] /= float(match[2])
    return max(merits, key=merits.get), None


def answers_of(model, fresh):
    sets = [None] * len(fresh)
    if isinstance(model.goal, goals.Sets):
        sets = [set(model.classes_[inside]) for inside in model.predict_set(fresh)]
    return list(zip(model.predict(fresh), sets, strict=True))


def assert_the_printout_is_the_model(model, fresh, error=1e-9):
    lines = describe_model(model.state_.core)
    rows = [read_row(lines, row) for row in fresh.to_dict("records")]
    answers = answers_of(model, fresh)
    assert len({label for label, _ in answers}) > 1
    if lines[0].startswith("if "):
        assert [run_tree(lines, row) for row in rows] == answers
        return
    if len(model.classes_) == 2:
        assert [run_heading(lines, row) for row in rows] == answers
    shares = [probabilities(lines, row, model.classes_) for row in rows]
    assert pd.DataFrame(shares).to_numpy() == pytest.approx(model.predict_proba(fresh), abs=error)
    assert [run_goal(lines, p) for p in shares] == answers


def costs(classes):
    return {a: {b: (a != b) * (4.5 if a == "sick" else 1) for b in classes} for a in classes}


GOALS = {
    "none": lambda _: None,
    "recall": lambda _: goals.Recall(0.75, "sick"),
    "precision": lambda _: goals.Precision(0.7, "well"),
    "false positives": lambda _: goals.FalsePositiveRate(0.1, "sick"),
    "cost": lambda classes: goals.Cost(costs(classes)),
    "balanced": lambda _: goals.BalancedError(),
    "abstain": lambda _: goals.Abstain(0.12),
    "sets": lambda _: goals.Sets(0.95),
}


def fresh_patients(patients):
    fresh = patients(300, seed=1)[0]
    fresh["age"] += np.resize([0, np.nan, 0.05, 0, 0.013, 500], 300)
    fresh.loc[::7, "ward"] = "south"
    return fresh


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("family", ["tree", "stumps", "linear"])
def test_the_printout_predicts_as_the_model_does(patients, family, classes, goal):
    X, y = patients(1200)
    y = y.mask(X["dose"] > 4, "sick" if classes == 2 else "high")
    model = CertifiedClassifier(family=family, criterion="mdl", folds=1, goal=GOALS[goal](set(y)))
    assert_the_printout_is_the_model(model.fit(X, y), fresh_patients(patients))


@pytest.mark.parametrize("family", ["tree", "stumps", "linear"])
def test_so_does_that_of_a_model_on_all_rows(patients, family):
    X, y = patients(3000)
    model = CertifiedClassifier(family=family, all_rows=True).fit(X, y.mask(X["dose"] > 4, "sick"))
    assert_the_printout_is_the_model(model, fresh_patients(patients))


@pytest.mark.parametrize("family", ["tree", "stumps", "linear"])
def test_it_says_how_dates_texts_and_codes_for_a_gap_are_read(family):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.choice([-999, 1, 2, 3], 1500)})
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=1500), "D")
    X["note"] = [" ".join(rng.choice(["Late", *"abcdefgh"], 4)) for _ in range(1500)]
    risk = 1.0 * (X["day"].dt.day_of_week > 3) + (X["day"] > "2021-03-01") + (X["size"] == -999)
    y = np.where(risk + X["note"].str.contains("Late") > 1, "sick", "well")
    model = CertifiedClassifier(family=family, folds=1, na_values=-999, text="note")
    assert_the_printout_is_the_model(model.fit(X[:1200], y[:1200]), X[1200:])


@pytest.mark.parametrize("goal", ["none", "recall"])
def test_a_polynomial_can_be_worked_out_by_hand(goal):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(5, 2, (1300, 2)), columns=["a", "b"])
    y = np.where((X["a"] - 5) * (X["b"] - 4) + rng.normal(size=1300) > 0, "sick", "well")
    model = CertifiedClassifier(criterion="vc", family="polynomial", folds=1, goal=GOALS[goal](y))
    assert_the_printout_is_the_model(model.fit(X[:1000], y[:1000]), X[1000:], error=1e-3)


def test_a_row_on_a_threshold_goes_where_the_model_sends_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(1, 24, 2000) * 0.2}).round(1)
    y = np.where(np.round(X["x"] * 5) % 4 < 2, "sick", "well")
    model = CertifiedClassifier(family="tree", folds=1, independent=True).fit(X, y)
    assert ">=" in "".join(describe_model(model.state_.core))
    assert_the_printout_is_the_model(model, pd.DataFrame({"x": np.arange(50) / 10}))


def test_a_threshold_keeps_the_digits_that_matter():
    X = pd.DataFrame({"x": np.random.default_rng(0).choice([0, 0, 0, 1000001, 1000002.0], 1000)})
    model = CertifiedClassifier(family="tree", all_rows=True).fit(X, X["x"] == 1000002)
    assert re.match(r"if x >=? 1000001\.5:", describe_model(model.state_.core)[0])
