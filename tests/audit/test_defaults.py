"""Every metric is audited, and the routes for the default options can fail."""

import numpy as np
import pytest

from errbound import metrics
from errbound.audit import ROUTES, audit_route, select
from errbound.results.files import certifying
from errbound.results.files.grouping import Units


@pytest.mark.parametrize("name", select(["file-*"]))
def test_rows_and_values_taken_as_they_stand_are_caught(monkeypatch, name):
    monkeypatch.setattr(
        certifying, "_find_units", lambda results, request, of_samples: ({}, Units())
    )
    monkeypatch.setattr(certifying, "names_amount", lambda name: False)
    assert audit_route(name, trials=100).caught


ELSEWHERE = {
    "mae": "worst-capped",
    "rmse": "regression-rmse",
    "coverage": "worst-band",
    "loss": "certify-binary",
    "score": "file-users",
    "quantile": "worst-quantile",
    "pass": "worst-pass-at",
    "judged": "judge-lenient",
}


@pytest.mark.parametrize("kind", metrics.METRICS)
def test_every_metric_has_a_route_that_counts_by_it(monkeypatch, kind):
    name = ELSEWHERE.get(kind.names[0], f"metric-{kind.names[0]}")
    assert name in ROUTES, f"add a Route called {name} to audit/metrics.py"
    used, figures = [], kind.figures

    def spy(metric, data, part):
        used.append(type(metric))
        return figures(metric, data, part)

    monkeypatch.setattr(kind, "figures", spy)
    ROUTES[name].trial(np.random.default_rng(0), 0.05)
    assert kind in used
