"""How much a class of classifiers can fit: in the worst case, and on the points at hand.

A figure measured on given points describes those points. Only a figure that holds for every
sample, such as a VC dimension, may go into a bound.
"""

from errbound.bounds.counting import ln_sauer, margin_vc, poly_kernel_vc
from errbound.capacity.classes import Boxes, FiniteClass, HypothesisClass, Intervals, Thresholds
from errbound.capacity.geometry import Ball, RadiusMargin, enclosing_ball, radius_margin
from errbound.capacity.growth import (
    box_vc,
    finite_vc,
    halfspace_growth,
    halfspace_vc,
    interval_growth,
    interval_vc,
    ln_natarajan,
    sauer,
    threshold_growth,
    threshold_vc,
)
from errbound.capacity.linear import HalfSpaces, Polynomials
from errbound.capacity.shattering import Shattering, count_labellings, labellings, shatters

__all__ = [
    "Ball",
    "Boxes",
    "FiniteClass",
    "HalfSpaces",
    "HypothesisClass",
    "Intervals",
    "Polynomials",
    "RadiusMargin",
    "Shattering",
    "Thresholds",
    "box_vc",
    "count_labellings",
    "enclosing_ball",
    "finite_vc",
    "halfspace_growth",
    "halfspace_vc",
    "interval_growth",
    "interval_vc",
    "labellings",
    "ln_natarajan",
    "ln_sauer",
    "margin_vc",
    "poly_kernel_vc",
    "radius_margin",
    "sauer",
    "shatters",
    "threshold_growth",
    "threshold_vc",
]
