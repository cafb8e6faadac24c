"""The results that promptfoo writes, one JSON object for each test, prompt and provider."""

import hashlib
import json
from collections.abc import Collection, Mapping
from typing import Any

from errbound.io.tables.dataset import Log

TEST = "test case"  # a column that is added: equal for the repeats of one test
_MODEL_COLUMNS = ("provider.label", "provider.id", "promptIdx")


def is_result(entry: Mapping[str, Any]) -> bool:
    return "testIdx" in entry and "promptIdx" in entry


def test_of(entry: Mapping[str, Any]) -> str:
    """Name a result's test by its variables, since --repeat gives each repeat a new index.

    Variables that start with two underscores are promptfoo's own, and change between repeats.
    """
    case = entry.get("testCase")
    variables = case.get("vars") if isinstance(case, dict) else None
    variables = variables or entry.get("vars")
    if isinstance(variables, dict):
        variables = {name: value for name, value in variables.items() if name[:2] != "__"}
    text = json.dumps(variables or case or entry["testIdx"], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def promptfoo_log(names: Collection[str]) -> Log:
    models = tuple(name for name in _MODEL_COLUMNS if name in names)
    return Log(clusters=(TEST,), model_columns=models, about_items="vars.")
