"""The routes for the default options fail once the product stops looking at the file."""

import pytest

from errbound.audit import audit_route, select
from errbound.results.files import certifying
from errbound.results.files.grouping import Units


@pytest.mark.parametrize("name", select(["file-*"]))
def test_rows_and_values_taken_as_they_stand_are_caught(monkeypatch, name):
    monkeypatch.setattr(certifying, "find_units", lambda results, request: ({}, Units()))
    monkeypatch.setattr(certifying, "_refuse_amounts", lambda results, request: None)
    assert audit_route(name, trials=100).caught
