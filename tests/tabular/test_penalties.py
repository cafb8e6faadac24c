"""Faults that users of other tools have met in penalties and priors."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from errbound import CertifiedClassifier, codes
from errbound.guarantee.evidence import all_rows
from errbound.tabular.verifying.recount import check_complexity


@pytest.mark.parametrize("length", [codes.kt_bits, codes.laplace_bits, codes.nml_bits])
@pytest.mark.parametrize("outcomes", [2, 3, 7])
def test_a_distribution_over_k_outcomes_costs_k_minus_1_parameters(length, outcomes):
    """Each free parameter costs one more bit when the rows are multiplied by four."""
    few, many = (length([n] * outcomes) - n * outcomes * math.log2(outcomes) for n in (1000, 4000))
    assert many - few == pytest.approx(outcomes - 1, abs=0.1)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_k_classes_have_k_minus_1_free_weight_vectors(classes):
    y = np.arange(600) % classes
    X = np.c_[np.cos(2 * np.pi * y / classes), np.sin(2 * np.pi * y / classes)]
    X += np.random.default_rng(0).normal(0, 0.05, X.shape)
    model = CertifiedClassifier(criterion="vc", family="polynomial", all_rows=True).fit(X, y)
    assert max(model.ladder_, key=lambda rung: rung.weight).name == "degree 1"
    terms = all_rows.AllRows.of(model.certificate_).terms
    assert (terms.dimension, terms.rivals) == (3 * (classes - 1), classes - 1)


def test_a_prior_outside_its_declared_grid_is_refused_and_the_grid_named(patients):
    model = CertifiedClassifier(criterion="margin", family="polynomial", all_rows=True)
    fitted = model.fit(*patients(100)).state_
    rule = fitted.core.rule
    centre = np.ones(rule.predictor.centre.shape)
    for change, grid in [
        ({}, None),
        ({"centre": 5 * centre / np.linalg.norm(centre)}, "0, 4, 16, 64"),
        ({"theta": 0.7}, "0, 0.5, 1, 1.5"),
    ]:
        core = replace(fitted.core, rule=replace(rule, predictor=replace(rule.predictor, **change)))
        model.state_ = replace(fitted, core=core)
        faults = [check.text for check in check_complexity(model.fitted_) if not check.passed]
        assert [grid in fault for fault in faults] == [True] * len(change)
