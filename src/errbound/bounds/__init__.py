"""Bounds on a true mean loss, as pure functions of numbers.

Every function rounds outward: an upper bound is never below its exact value and a lower
bound never above it. They check their arguments. The caller vouches that the units are
independent draws and that the predictor, `n` and `delta` were fixed beforehand.
"""

from errbound.bounds.anytime import anytime_binomial_lower, anytime_binomial_upper
from errbound.bounds.balanced import balanced_error_upper
from errbound.bounds.bernstein import empirical_bernstein_upper
from errbound.bounds.betting import betting_upper
from errbound.bounds.binomial import binomial_lower, binomial_upper
from errbound.bounds.candidate_margins import (
    candidate_margin_closed_upper,
    candidate_margin_upper,
    candidate_row_term,
    monte_carlo_upper,
)
from errbound.bounds.compression import compression_upper, mdl_total_upper
from errbound.bounds.counting import ln_sauer, margin_vc, poly_kernel_vc
from errbound.bounds.f1 import f1_lower
from errbound.bounds.finite_class import (
    erm_excess,
    finite_class_penalty,
    finite_class_upper,
    precision_penalty,
    sparse_ln_size,
    sparse_penalty,
    srm_penalty,
)
from errbound.bounds.gaffke import gaffke_upper
from errbound.bounds.groups import group_total, row_weighted_upper
from errbound.bounds.hoeffding import (
    hoeffding_bentkus_upper,
    hoeffding_lower,
    hoeffding_penalty,
    hoeffding_sample_size,
    hoeffding_tail,
    hoeffding_upper,
)
from errbound.bounds.kl import kl_bound, kl_lower, kl_upper
from errbound.bounds.margins import loglinear_objective, margin_loss, ramp_loss
from errbound.bounds.mixture import mixture_upper
from errbound.bounds.pac_bayes import (
    kernel_kl,
    kernel_margins,
    linear_gibbs_upper,
    linear_kl,
    linear_margin_upper,
    linear_margins,
    pac_bayes_kl_upper,
)
from errbound.bounds.paired import paired_upper, sign_test_p
from errbound.bounds.rademacher import linear_rademacher, rademacher_upper
from errbound.bounds.sequence import errors_allowed, fixed_sequence
from errbound.bounds.transfer import transfer_upper
from errbound.bounds.union import occam_kl_upper, occam_upper, split_delta, union_nats
from errbound.bounds.vc import (
    vapnik_penalty,
    vapnik_penalty_printed,
    vapnik_upper,
    vc_hypergeometric_upper,
)
from errbound.bounds.votes import l1_margin_upper, l1_rademacher_upper

__all__ = [
    "anytime_binomial_lower",
    "anytime_binomial_upper",
    "balanced_error_upper",
    "betting_upper",
    "binomial_lower",
    "binomial_upper",
    "candidate_margin_closed_upper",
    "candidate_margin_upper",
    "candidate_row_term",
    "compression_upper",
    "empirical_bernstein_upper",
    "erm_excess",
    "errors_allowed",
    "f1_lower",
    "finite_class_penalty",
    "finite_class_upper",
    "fixed_sequence",
    "gaffke_upper",
    "group_total",
    "hoeffding_bentkus_upper",
    "hoeffding_lower",
    "hoeffding_penalty",
    "hoeffding_sample_size",
    "hoeffding_tail",
    "hoeffding_upper",
    "kernel_kl",
    "kernel_margins",
    "kl_bound",
    "kl_lower",
    "kl_upper",
    "l1_margin_upper",
    "l1_rademacher_upper",
    "linear_gibbs_upper",
    "linear_kl",
    "linear_margin_upper",
    "linear_margins",
    "linear_rademacher",
    "ln_sauer",
    "loglinear_objective",
    "margin_loss",
    "margin_vc",
    "mdl_total_upper",
    "mixture_upper",
    "monte_carlo_upper",
    "occam_kl_upper",
    "occam_upper",
    "pac_bayes_kl_upper",
    "paired_upper",
    "poly_kernel_vc",
    "precision_penalty",
    "rademacher_upper",
    "ramp_loss",
    "row_weighted_upper",
    "sign_test_p",
    "sparse_ln_size",
    "sparse_penalty",
    "split_delta",
    "srm_penalty",
    "transfer_upper",
    "union_nats",
    "vapnik_penalty",
    "vapnik_penalty_printed",
    "vapnik_upper",
    "vc_hypergeometric_upper",
]
