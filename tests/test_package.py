import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import errbound


def test_every_public_name_exists():
    assert all(getattr(errbound, name) is not None for name in errbound.__all__)


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, errbound.cli; print({'sklearn', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("errbound", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_no_two_classes_share_a_name():
    source = "".join(p.read_text("utf-8") for p in Path(errbound.__file__).parent.rglob("*.py"))
    names = Counter(re.findall(r"^class (\w+)", source, re.MULTILINE))
    names.subtract(errbound.metrics.__all__)  # these are used by their module: `metrics.Recall`
    assert [name for name, times in names.items() if times > 1] == []
