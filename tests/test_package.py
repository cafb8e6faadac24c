import ast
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


def reads_of_inputs_by_key(source):
    """Yield the line of each `.inputs["key"]`, `.inputs.get(...)` and `"key" in ....inputs`."""

    def is_inputs(node):
        return isinstance(node, ast.Attribute) and node.attr == "inputs"

    def is_text(node):
        return isinstance(node, ast.Constant) and isinstance(node.value, str)

    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Subscript):
            by_key = is_inputs(node.value) and is_text(node.slice)
        elif isinstance(node, ast.Compare):
            by_key = is_text(node.left) and is_inputs(node.comparators[0])
        else:
            by_key = (
                isinstance(node, ast.Attribute) and node.attr == "get" and is_inputs(node.value)
            )
        if by_key:
            yield node.lineno


def test_only_the_certificate_reads_its_inputs_by_key():
    """Other code reads the typed evidence, which `evidence_of` gives."""
    example = 'c.inputs["a"]\nc.inputs.get(b)\n"c" in c.inputs\ntable.inputs[0]'
    assert sorted(reads_of_inputs_by_key(example)) == [1, 2, 3]
    root = Path(errbound.__file__).parent
    readers = {
        path.relative_to(root).as_posix()
        for path in root.rglob("*.py")
        if any(reads_of_inputs_by_key(path.read_text("utf-8")))
    }
    assert readers == {"guarantee/certificate.py"}
