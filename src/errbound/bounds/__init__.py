"""Bounds on a true mean loss, as pure functions of numbers.

Every function rounds outward: an upper bound is never below its exact value and a lower
bound never above it. They check their arguments. The caller vouches that the units are
independent draws and that the predictor, `n` and `delta` were fixed beforehand.
"""

from errbound.bounds.anytime import anytime_binomial_lower, anytime_binomial_upper
from errbound.bounds.bentkus import hoeffding_bentkus_upper
from errbound.bounds.bernstein import empirical_bernstein_upper
from errbound.bounds.betting import betting_upper
from errbound.bounds.binomial import binomial_lower, binomial_upper
from errbound.bounds.f1 import f1_lower
from errbound.bounds.groups import group_total, row_weighted_upper
from errbound.bounds.kl import kl_bound, kl_lower, kl_upper
from errbound.bounds.mixture import mixture_upper
from errbound.bounds.paired import paired_upper, sign_test_p
from errbound.bounds.sequence import errors_allowed, fixed_sequence
from errbound.bounds.transfer import transfer_upper
from errbound.bounds.union import occam_kl_upper, occam_upper, split_delta, union_nats

__all__ = [
    "anytime_binomial_lower",
    "anytime_binomial_upper",
    "betting_upper",
    "binomial_lower",
    "binomial_upper",
    "empirical_bernstein_upper",
    "errors_allowed",
    "f1_lower",
    "fixed_sequence",
    "group_total",
    "hoeffding_bentkus_upper",
    "kl_bound",
    "kl_lower",
    "kl_upper",
    "mixture_upper",
    "occam_kl_upper",
    "occam_upper",
    "paired_upper",
    "row_weighted_upper",
    "sign_test_p",
    "split_delta",
    "transfer_upper",
    "union_nats",
]
