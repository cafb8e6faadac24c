"""Bounds on a true mean loss, as pure functions of numbers.

Every function rounds outward: an upper bound is never below its exact value and a lower
bound never above it. They check their arguments. The caller vouches that the units are
independent draws and that the predictor, `n` and `delta` were fixed beforehand.
"""

from errbound.bounds.bentkus import hoeffding_bentkus_upper
from errbound.bounds.binomial import binomial_lower, binomial_upper
from errbound.bounds.groups import group_total, row_weighted_upper
from errbound.bounds.kl import kl_bound, kl_lower, kl_upper
from errbound.bounds.union import occam_kl_upper, occam_upper, split_delta, union_nats

__all__ = [
    "binomial_lower",
    "binomial_upper",
    "group_total",
    "hoeffding_bentkus_upper",
    "kl_bound",
    "kl_lower",
    "kl_upper",
    "occam_kl_upper",
    "occam_upper",
    "row_weighted_upper",
    "split_delta",
    "union_nats",
]
