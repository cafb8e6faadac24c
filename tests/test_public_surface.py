"""Programs written against the released names, parameters and flags keep working.

Each `surface.json` in `fixtures` records a release, and is never made again. Later versions may add
to it. A parameter is written as "name kind", with its default after " = " if it has one.
"""

import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

import errbound
from errbound import goals, simulate

FIXTURES = Path(__file__).parent / "fixtures"
SURFACES = {
    path.parent.name: json.loads(path.read_text("utf-8"))
    for path in sorted(FIXTURES.rglob("surface.json"))
}

# Defaults that were changed on purpose, each with its new value as the snapshot would write it:
# ("errbound.certify", "seed"): "1", or ("errbound certify", "--seed"): "1".
CHANGED_DEFAULTS = {
    ("errbound.certify", "bound"): "'gaffke'",
    ("errbound.certify_predictions", "bound"): "'gaffke'",
    ("errbound.certify_slices", "bound"): "'gaffke'",
    ("errbound certify", "--bound"): "gaffke",
    ("errbound fit", "--jobs"): "-1",
    ("errbound rerank train", "--jobs"): "-1",
    # None tells an undeclared range from a declared one.
    ("errbound.Monitor", "range"): "None",
    ("errbound.certify", "range"): "None",
    ("errbound.certify_judged", "range"): "None",
    ("errbound.certify_run", "range"): "None",
    ("errbound.certify_slices", "range"): "None",
    ("errbound.compare", "range"): "None",
    ("errbound compare", "--range"): "None",
    ("errbound monitor", "--range"): "None",
}

# What the released class inherited from scikit-learn, and an older scikit-learn does not have.
NOT_INHERITED = {"set_callbacks"} - set(dir(GridSearchCV))

_KINDS = {
    inspect.Parameter.POSITIONAL_ONLY: "positional",
    inspect.Parameter.POSITIONAL_OR_KEYWORD: "either",
    inspect.Parameter.KEYWORD_ONLY: "keyword",
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}


def stored(name):
    return errbound.load(FIXTURES / f"{name}.errbound")


def trees():
    return errbound.read_treebank(FIXTURES / "trees.ptb").trees


def comparison():
    return errbound.compare({"a": [0, 1, 0, 0], "b": [1, 1, 0, 1]}, binary=True)


def labelled():
    """Return one column that tells two classes apart, and the classes."""
    return pd.DataFrame({"x": [row % 2 + row / 200 for row in range(100)]}), [0, 1] * 50


def search():
    return errbound.ComplexitySearch(GaussianNB(), {"var_smoothing": [0.1, 1]}).fit(*labelled())


def certified_rule():
    X, y = labelled()
    return errbound.certify_goal(goals.Recall(0.5, 1), y, X["x"])


# What a class alone does not show: fitted attributes, and results whose types have no public name.
OBJECTS = {
    "classifier": lambda: stored("stumps"),
    "classifier of a frame": lambda: stored("release_1/models/python-patient-id"),
    "regressor": lambda: stored("release_1/models/python-user-id-numbers"),
    "search": search,
    "certified rule": certified_rule,
    "refusal": lambda: goals.Unproven("too few rows"),
    "source grammar": lambda: simulate.SourceGrammar({("S", ("A", "A")): 1.0}, {("A", "a"): 1.0}),
    "rung": lambda: stored("stumps").ladder_[0],
    "reranker": lambda: stored("reranker"),
    "n-gram model": lambda: stored("harbour-trigrams"),
    "grammar": lambda: stored("grammar"),
    "parser": lambda: stored("parser"),
    "lists": lambda: errbound.read_lists(FIXTURES / "lists.txt"),
    "treebank": lambda: errbound.read_treebank(FIXTURES / "trees.ptb"),
    "monitor": lambda: errbound.Monitor(),
    "standing": lambda: comparison().standings[0],
    "verification": lambda: errbound.verify(errbound.certify_counts(3, 100)),
    "labels needed": lambda: errbound.labels_needed(0.1, 0.05),
    "choice of grammar": lambda: errbound.choose_grammar(trees(), vertical=[1], horizontal=[1]),
    "threshold": lambda: errbound.certify_threshold(
        [0, 1] * 50, range(100), positive=1, recall=0.5
    ),
}


def parameters(function):
    def written(parameter):
        default, start = parameter.default, f"{parameter.name} {_KINDS[parameter.kind]}"
        if default is parameter.empty:
            return start
        return f"{start} = {'a function' if callable(default) else repr(default)}"

    return [written(p) for p in inspect.signature(function).parameters.values()]


def parsed(lines):
    """Return each parameter's name, kind and default, which is None if it has none."""
    return [re.fullmatch(r"(\S+) (\S+)(?: = (.*))?", line).groups() for line in lines]


def breaks(owner, released, current):
    """Yield each way in which a call that suited the released parameters may now go wrong."""
    old, new = parsed(released), parsed(current)
    by_name = {p[0]: p for p in new if p[1] in ("either", "keyword")}
    by_place = [p for p in new if p[1] in ("positional", "either")]
    kept = set()
    for place, (name, kind, default) in enumerate(old):
        if kind in ("*", "**"):
            found = next((p for p in new if p[1] == kind), None)
        elif kind == "keyword":
            found = by_name.get(name)
        else:
            found = by_place[place] if place < len(by_place) else None
        if found is None or (kind == "either" and found != by_name.get(name)):
            yield f"{name} is gone or has moved"
            continue
        kept.add(found[0])
        expected = CHANGED_DEFAULTS.get((owner, name), default)
        if expected is not None and found[2] != expected:
            yield f"{name} has the default {found[2]}, not {expected}"
    for name, kind, default in new:
        if name not in kept and default is None and kind not in ("*", "**"):
            yield f"{name} is new and required"
    if any(p[1] == "*" for p in old) and any(p[0] not in kept for p in by_place):
        yield "a new parameter takes one of the further arguments"


def attributes(thing):
    fields = getattr(thing, "__dataclass_fields__", ())
    return sorted({name for name in [*dir(thing), *fields] if not name.startswith("_")})


def usage(command, line):
    """Read a command's subcommands, parameters and choices from its help."""
    ran = command(f"{line.removeprefix('errbound')} --help")
    assert ran.status == 0, ran.err
    found = {"commands": [], "parameters": [], "choices": {}}
    for title, panel in re.findall(r"╭─ (\w+)(.*?)╰", ran.out, re.DOTALL):
        for name, rest in re.findall(r"^│[ *]+(\S+)(.*)", panel, re.MULTILINE):
            is_word = name.islower() and not name.startswith("-")  # an argument is in capitals
            if is_word or name in ("--help", "--version") or title == "Commands":
                found["commands"].append(name)
                continue
            kind = "keyword" if name.startswith("-") else "positional"
            default = re.search(r"\[default: (.*?)\]", rest)
            ending = "" if "[required]" in rest else f" = {default[1] if default else None}"
            found["parameters"].append(f"{name} {kind}{ending}")
            if choices := re.search(r"\[choices: (.*?)\]", rest):
                found["choices"][name] = choices[1].split(", ")
    return found


def each_of(part):
    """Run a test on each name in this part of each surface, with what was released under it."""
    cases = [
        pytest.param(name, released, id=f"{release}/{name}")
        for release, surface in SURFACES.items()
        for name, released in surface[part].items()
    ]
    return pytest.mark.parametrize(("name", "released"), cases)


@each_of("modules")
def test_every_released_name_is_public_and_takes_its_arguments(name, released):
    home, faults = import_module(name), []
    assert set(released) - set(home.__all__) == set()
    for member, shape in released.items():
        thing, owner = getattr(home, member), f"{name}.{member}"
        lost = set(shape.get("attributes", ())) - set(attributes(thing))
        faults += [f"{owner}.{attribute} is gone" for attribute in sorted(lost - NOT_INHERITED)]
        calls = [(owner, thing, shape["parameters"])] if "parameters" in shape else []
        for method, lines in shape.get("methods", {}).items():
            if method not in lost:
                calls.append((f"{owner}.{method}", getattr(thing, method), lines))
        for called, function, lines in calls:
            faults += [f"{called}: {f}" for f in breaks(called, lines, parameters(function))]
    assert faults == []


@each_of("objects")
def test_a_result_keeps_its_attributes(name, released):
    assert set(released) - set(attributes(OBJECTS[name]())) == set()


@each_of("commands")
def test_a_command_keeps_its_subcommands_and_flags(command, name, released):
    current = usage(command, name)
    assert set(released["commands"]) - set(current["commands"]) == set()
    assert list(breaks(name, released["parameters"], current["parameters"])) == []
    for flag, choices in released["choices"].items():
        assert set(choices) <= set(current["choices"].get(flag, choices))


@pytest.mark.parametrize(
    ("later", "compatible"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a=0, b=1, d=3, c=2, **more: 0, True),
        (lambda a, b=1: 0, False),
        (lambda a, d=3, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, /, b=1, *, c=2: 0, False),
        (lambda z, b=1, *, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, b=1, *, c=3: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
    ],
)
def test_only_additions_count_as_compatible(later, compatible):
    faults = list(breaks("f", parameters(lambda a, b=1, *, c=2: 0), parameters(later)))
    assert (not faults) == compatible
