"""Files of results as people write them, certified with the default options.

Each would give false claims if its rows were taken for independent draws, or its values for
shares. A refusal claims nothing, so it counts as true.
"""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from errbound.arrays import Array
from errbound.audit.route import Generator, Route
from errbound.errors import InputError
from errbound.simulate.claims import Claims

_SOURCES, _REPEATS = 40, 10
_RATE = 0.3


def certified_text(text: str, truth: float, delta: float, **options: Any) -> Claims:
    """Certify a file that holds `text`, and set its first claim beside the truth."""
    from errbound.results.files.certifying import certify_file
    from errbound.results.files.request import Request

    with TemporaryDirectory() as folder:
        path = Path(folder) / "results"
        path.write_text(text, encoding="utf-8")
        try:
            findings = certify_file(path, Request(bound="gaffke", **options), delta)
        except InputError:
            return True
    return findings.certificates[0], truth


def as_csv(columns: Mapping[str, Array]) -> str:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [tuple(columns), *rows])


def _clustered(rng: Generator) -> tuple[Array, Array, Array]:
    """Return each row's source, its place within that, and an outcome that follows the source."""
    rates = rng.beta(_RATE, 1 - _RATE, _SOURCES)
    source, place = np.divmod(np.arange(_SOURCES * _REPEATS), _REPEATS)
    return source, place, (rng.random(len(source)) < rates[source]).astype(int)


def _users(rng: Generator) -> str:
    user, _, outcome = _clustered(rng)
    return as_csv({"user_id": user, "value": outcome})


def _epochs(rng: Generator) -> str:
    item, epoch, outcome = _clustered(rng)
    return as_csv({"name": item, "epoch": epoch, "value": outcome})


def _clusters_of_a_log(rng: Generator) -> str:
    story, _, outcome = _clustered(rng)
    samples = [
        {"id": n, "input": n, "metadata": {"story": key}, "scores": {"value": {"value": value}}}
        for n, (key, value) in enumerate(zip(story.tolist(), outcome.tolist(), strict=True))
    ]
    scorers = [{"metrics": [{"name": "stderr", "options": {"cluster": "story"}}]}]
    return json.dumps({"status": "success", "eval": {"scorers": scorers}, "samples": samples})


def _repeated_tests(rng: Generator) -> str:
    test, _, outcome = _clustered(rng)
    entries = [
        {"testIdx": n, "promptIdx": 0, "vars": {"q": key}, "value": value}
        for n, (key, value) in enumerate(zip(test.tolist(), outcome.tolist(), strict=True))
    ]
    return "\n".join(map(json.dumps, entries))


def _copies(rng: Generator) -> str:
    rows = rng.permutation(np.arange(_SOURCES * _REPEATS) % _SOURCES)
    outcome = (rng.random(_SOURCES) < _RATE).astype(int)
    confidence, length = rng.random((2, _SOURCES))
    return as_csv({"confidence": confidence[rows], "length": length[rows], "value": outcome[rows]})


def _dependent(write: Callable[[Generator], str], rng: Generator, delta: float) -> Claims:
    return certified_text(write(rng), _RATE, delta, score="value", binary=True)


def _models_as_samples(rng: Generator, delta: float) -> Claims:
    """Each of five models always solves its own fifth of the problems, and never another."""
    solver = rng.integers(5, size=_SOURCES)
    problem, model = np.divmod(np.arange(_SOURCES * 5), 5)
    passed = (solver[problem] == model).astype(int)
    text = as_csv({"model": model, "example_id": problem, "passed": passed})
    return certified_text(text, 0.2, delta, score="passed", pass_at=5)


def _samples_twice(rng: Generator, delta: float) -> Claims:
    """Two samples that are each listed twice look like four that agree more than they do."""
    problem, sample = np.divmod(np.arange(800), 2)
    passed = (rng.random(800) < 0.5).astype(int)
    columns = {"problem": problem, "sample_id": sample, "passed": passed}
    text = as_csv({name: np.tile(column, 2) for name, column in columns.items()})
    options = {"score": "passed", "item": "problem", "pass_at": 2, "two_sided": True}
    return certified_text(text, 0.75, delta, **options)


def _rare_large_cost(rng: Generator, delta: float) -> Claims:
    costs = np.where(rng.random(200) < 0.005, 5.0, rng.uniform(0, 0.02, 200))
    truth = 0.005 * 5 + 0.995 * 0.01
    return certified_text(as_csv({"cost_usd": costs}), truth, delta, loss="cost_usd")


ROUTES = {
    "file-users": Route("40 users with 10 rows each, and no --group", partial(_dependent, _users)),
    "file-epochs": Route("40 items with 10 epochs each", partial(_dependent, _epochs)),
    "file-clusters": Route(
        "an Inspect log that declares 40 clusters", partial(_dependent, _clusters_of_a_log)
    ),
    "file-repeats": Route(
        "40 promptfoo tests, repeated 10 times", partial(_dependent, _repeated_tests)
    ),
    "file-copies": Route("40 rows, each listed 10 times", partial(_dependent, _copies)),
    "file-pass-at-models": Route("five models in one file", _models_as_samples),
    "file-pass-at-twice": Route("every sample listed twice", _samples_twice),
    "file-amount": Route("1 row in 200 costs $5, and no --range", _rare_large_cost),
}
