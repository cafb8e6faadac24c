"""Every public name says what it takes and what it gives, and has an example.

The examples themselves are run as doctests.
"""

import doctest
import inspect
import re

import pytest

import errbound
from errbound import bounds, capacity, codes, goals, metrics, simulate
from errbound.language import grammar
from errbound.report import plots

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (errbound, bounds, capacity, codes, goals, grammar, metrics, plots, simulate)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


def entries(thing, heading):
    """Return the names in a numpydoc section that have a description indented below them."""
    section = re.search(rf"^{heading}\n-+\n((?:.+\n)+)", inspect.getdoc(thing) + "\n", re.MULTILINE)
    heads = re.findall(r"^(\S.*?)(?: : .*)?\n    \S", section[1] if section else "", re.MULTILINE)
    return {name.lstrip("*") for head in heads for name in head.split(", ")}


def parameters(thing):
    if inspect.isclass(thing) and issubclass(thing, Exception) and "__init__" not in vars(thing):
        return set()
    return set(inspect.signature(thing).parameters)


def returned(function):
    annotation = inspect.signature(function).return_annotation
    return [annotation, *getattr(annotation, "__args__", ())]


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_described_and_no_other(name):
    thing = PUBLIC[name]
    # A record that is returned describes its fields as attributes.
    described = entries(thing, "Parameters") or entries(thing, "Attributes")
    assert described == parameters(thing)


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_what_is_returned_is_described_and_its_type_exported(name):
    types = returned(PUBLIC[name])
    assert bool(entries(PUBLIC[name], "Returns")) == (types != [None])
    ours = [kind for kind in types if getattr(kind, "__module__", "").startswith("errbound")]
    assert [kind for kind in ours if kind not in PUBLIC.values()] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_there_is_an_example_that_imports_from_the_package(name):
    examples = (PUBLIC[name].__doc__ or "").partition("Examples\n")[2]
    sources = [example.source for example in doctest.DocTestParser().get_examples(examples)]
    assert any(source.startswith("from errbound") for source in sources)
    assert not sources[-1].startswith(("from ", "import "))
