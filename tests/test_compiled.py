"""What is kept on disk is used again only if it is whole and up to date."""

import importlib
import re
import sys
from pathlib import Path

import numba
import pytest

import errbound
from errbound import compiled

FILES = {
    "loops": """
import settings
from errbound.compiled import compiled
from helpers import SCALE, called, inlined

@compiled
def loop(point):
    return SCALE * inlined(point.x) + called(point.x) + settings.SHIFT
""",
    "helpers": """
import numpy as np
from errbound.compiled import in_place, inner
from settings import BASE, TABLE

SCALE = BASE + 0

@inner
def deepest(x):
    return x + 0

@inner
def inlined(x):
    return deepest(x) + TABLE[0]

@in_place
def called(x):
    return 0 * x
""",
    "settings": """
from collections import namedtuple
import numpy as np

BASE = 1
SHIFT = 0
TABLE = np.array([0])
UNUSED = 0
Point = namedtuple("Point", "x y")
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import the files afresh, and return the loop's answer and whether it came from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    for name, text in FILES.items():
        (tmp_path / f"{name}.py").write_text(text)

    def run(meanwhile=lambda: None):
        importlib.invalidate_caches()
        try:
            loop = importlib.import_module("loops").loop
            meanwhile()
            return loop(sys.modules["settings"].Point(x=1, y=7)), bool(loop.stats.cache_hits)
        finally:
            for name in FILES:
                del sys.modules[name]

    return run


def edit(folder, name, old, new):
    (folder / f"{name}.py").write_text(FILES[name].replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("helpers", "x + 0", "x + 1"),
        ("helpers", "0 * x", "1 * x"),
        ("settings", "BASE = 1", "BASE = 2"),
        ("settings", "SHIFT = 0", "SHIFT = 1"),
        ("settings", "[0]", "[1]"),
    ],
)
def test_a_change_in_another_file_is_compiled(run, tmp_path, name, old, new):
    assert run() == (1, False)
    edit(tmp_path, name, old, new)
    assert run() == (2, False)
    assert run() == (2, True)


def test_an_argument_whose_fields_moved_and_a_change_that_it_cannot_see(run, tmp_path):
    assert run() == (1, False)
    edit(tmp_path, "settings", "UNUSED = 0", "UNUSED = 1")
    assert run() == (1, True)
    edit(tmp_path, "settings", "x y", "y x")
    assert run() == (1, False)


def test_an_upgrade_under_a_running_program(run, tmp_path):
    assert run(lambda: edit(tmp_path, "helpers", "x + 0", "x + 1")) == (1, False)
    assert run() == (2, False)


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 255]) + data[middle + 1 :]


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_file_is_replaced(run, tmp_path, ending):
    run()
    [path] = tmp_path.rglob(f"loops.*.{ending}")
    for damage in (lambda data: b"", lambda data: data[:-9], flipped):
        path.write_bytes(damage(path.read_bytes()))
        assert run() == (1, False)
        assert run() == (1, True)


def test_no_loop_is_described_by_an_address():
    """That would differ in every run, so the loop would never be found in the cache."""
    root = Path(errbound.__file__).parent
    loops = []
    for path in root.rglob("*.py"):
        if "errbound.compiled import" in path.read_text("utf-8"):
            name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            values = vars(importlib.import_module(name)).values()
            loops += [value for value in values if type(value) is type(compiled.draw_to_front)]
    assert len(loops) > 50
    unsteady = r" at 0x|frozenset\("
    assert not [loop for loop in loops if re.search(unsteady, loop._cache._source)]
