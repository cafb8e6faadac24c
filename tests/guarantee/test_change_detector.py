from functools import cache

import numpy as np
import pytest

import errbound
from errbound import Certificate, InputError, Monitor
from errbound.audit import audit_route, drift
from errbound.bounds import change
from errbound.guarantee import change_detector


def drifting(seed, before=20_000, after=3000):
    return np.random.default_rng(seed).random(before + after) < np.repeat(
        [0.02, 0.2], [before, after]
    )


def alarm_for(**options):
    return Monitor(**{"require": 0.05, "detect_change": True} | options)


def test_a_late_change_is_caught_soon_and_placed_well():
    delays, misses = [], []
    for seed in range(41):
        monitor = alarm_for(binary=True)
        delays.append(monitor.update(drifting(seed)) - 20_000)
        misses.append(abs(monitor.estimated_change.row - 20_001))
        assert (monitor.alarm, monitor.certificate.lower, monitor.update([1])) == (True, 0.05, 0)
    assert 0 < min(delays) < np.median(delays) <= 150
    assert np.median(misses) <= 20


def test_scores_mirror_losses():
    losses = np.random.default_rng(0).integers(0, np.repeat([2, 5], 500)) / 4
    loss, score = alarm_for(require=0.25), alarm_for(scores=True, range=(1, 5), require=4)
    assert 500 < loss.update(losses) == score.update(5 - 4 * losses) < 1000
    assert (score.certificate.sides, score.certificate.upper) == ("upper", 4)
    row, observed = score.estimated_change
    assert observed == pytest.approx((5 - 4 * losses)[row - 1 : score.n].mean())
    assert errbound.verify(score.certificate)


def test_batching_and_resuming_change_nothing():
    values = np.random.default_rng(1).random(400) * np.repeat([0.08, 0.3], 200)
    whole, single = alarm_for(), alarm_for()
    for value in values[: whole.update(values)]:
        assert (single.alarm, single.estimated_change, single.certificate.lower) == (False, None, 0)
        single.update(value)
        single = Monitor.resume(Certificate.from_json(single.certificate.to_json()))
    assert single.alarm
    assert (single.certificate, single.estimated_change) == (
        whole.certificate,
        whole.estimated_change,
    )


@pytest.mark.parametrize(
    ("require", "delta", "taken"), [(0, 0.05, 51), (0, 1e-290, 53), (1, 0.05, 550)]
)
def test_the_ends_of_the_range_can_be_limits(require, delta, taken):
    monitor = alarm_for(require=require, delta=delta)
    assert monitor.update([0] * 50 + [1] * 500) == taken
    assert (monitor.alarm, bool(errbound.verify(monitor.certificate))) == (require == 0, True)


def test_the_limit_is_needed_and_cannot_change():
    with pytest.raises(InputError, match="needs the limit"):
        Monitor(detect_change=True)
    with pytest.raises(InputError, match="midway"):
        Monitor.resume(alarm_for().certificate, 0.1)
    with pytest.raises(InputError, match="position 1"):
        alarm_for().update([0, np.nan])


def test_wealth_that_the_losses_could_not_have_won_does_not_verify():
    (monitor := alarm_for()).update([0] * 100)
    record = monitor.certificate.to_dict() | {"lower": 0.05}
    assert not errbound.verify(Certificate.from_dict(record))
    record["inputs"]["gamblers"][0]["wealth"] = 1000
    assert "damaged" in errbound.verify(Certificate.from_dict(record)).faults[0]


def test_the_audit_is_near_delta_and_catches_an_alarm_that_rings_early(monkeypatch):
    assert 0.2 < audit_route("drift-bold", 0.3, trials=400).false / 400 < 0.33
    assert audit_route("invalid-restarted-alarm", trials=30).caught
    proven = change.is_proven
    monkeypatch.setattr(change, "is_proven", lambda w, n, delta: proven(w, n, 1.8 * delta))
    advance = change_detector._advance
    monkeypatch.setattr(change_detector, "_advance", lambda *a: advance(*a[:4], a[4] / 1.8))
    monkeypatch.setattr(drift, "_least_to_ring", cache(drift._least_to_ring.__wrapped__))
    assert audit_route("drift-bold", 0.3, trials=400).caught


def test_a_report_claims_nothing_of_new_rows(tmp_path):
    (monitor := alarm_for()).update([1] * 9)
    errbound.write_report(monitor.certificate, tmp_path / "page.html")
    assert "about the rows that were watched" in (tmp_path / "page.html").read_text("utf-8")
