"""Distributions whose truth is known, and audits of any procedure that claims a bound on them."""

from errbound.simulate.auditing import audit, audit_claims
from errbound.simulate.boundaries import PolynomialBoundary
from errbound.simulate.distribution import Distribution, Expectation
from errbound.simulate.excess import Split, excess_error_curve, split_excess_error
from errbound.simulate.finding import Finding
from errbound.simulate.gaussians import GaussianMixture
from errbound.simulate.grammar import SourceGrammar
from errbound.simulate.tables import FiniteTable, PlantedLists

__all__ = [
    "Distribution",
    "Expectation",
    "Finding",
    "FiniteTable",
    "GaussianMixture",
    "PlantedLists",
    "PolynomialBoundary",
    "SourceGrammar",
    "Split",
    "audit",
    "audit_claims",
    "excess_error_curve",
    "split_excess_error",
]
