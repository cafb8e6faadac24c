"""Faults to plant in the product."""

import sys

import pytest

from errbound.audit.route import forget
from errbound.bounds import pac_bayes_kl_upper
from errbound.bounds.rounding import log_inverse_delta


def _replace(monkeypatch, function, faulty):
    """Replace it in every module that has imported it."""
    for name, module in list(sys.modules.items()):
        if name.startswith("errbound.") and vars(module).get(function.__name__) is function:
            monkeypatch.setattr(module, function.__name__, faulty)


def _twice_delta(delta, nats=0.0):
    return log_inverse_delta(2 * delta, nats)


def _no_divergence(mean, kl, n, delta, *, nats=0.0):
    return pac_bayes_kl_upper(mean, 0.0, n, delta, nats=nats)


@pytest.fixture(autouse=True)
def _no_kept_certificates():
    forget()
    yield
    forget()


@pytest.fixture
def plant(monkeypatch):
    """From the call on, every bound spends "twice delta", or PAC-Bayes has "no KL" term."""
    faults = {
        "twice delta": (log_inverse_delta, _twice_delta),
        "no KL": (pac_bayes_kl_upper, _no_divergence),
    }

    def planted(fault):
        _replace(monkeypatch, *faults[fault])
        forget()

    return planted
