"""The audit catches a fit that goes without each of its defences."""

import pytest
from msgspec import UNSET
from msgspec.structs import replace

from errbound.audit import audit_route, select
from errbound.guarantee import keys
from errbound.tabular import estimator
from errbound.tabular.fitting import in_time, independence


@pytest.mark.parametrize("name", select(["fit*-found-group*", "all-rows-found-group"]))
def test_a_group_that_goes_unseen_is_caught(monkeypatch, name):
    monkeypatch.setattr(independence, "find_group", lambda *given, **options: None)
    assert audit_route(name, trials=4).caught


def test_numbered_copies_that_go_unseen_are_caught(monkeypatch):
    monkeypatch.setattr(independence, "find_identifiers", lambda table: [])
    assert audit_route("fit-distinct-rows", trials=4).caught


def test_a_fixed_seed_on_few_shuffles_is_caught(monkeypatch):
    monkeypatch.setattr(keys, "has_few_shuffles", lambda *given: False)
    assert audit_route("fit-few-shuffles", trials=200).caught


def test_a_claim_for_whole_stays_is_caught(monkeypatch):
    def without_end(*given):
        return replace(in_time.last_period(*given), end=UNSET)

    monkeypatch.setattr(estimator, "last_period", without_end)
    assert audit_route("fit-time-stays", trials=4).caught
