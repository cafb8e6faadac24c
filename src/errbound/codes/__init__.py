"""Code lengths in bits, as pure functions of numbers, and codecs that achieve them.

A length is a score for comparing models. It is no bound on an error until a theorem of
`errbound.bounds` makes it one. The caller vouches that the alphabet, the inputs and the code
were known to the decoder beforehand.
"""

from errbound.codes.bernoulli import BernoulliCode, two_part_bernoulli, two_part_bernoulli_bits
from errbound.codes.interpolation import interpolate
from errbound.codes.lengths import (
    code_bits,
    gaussian_cell_bits,
    kraft_sum,
    label_bits,
    log_star,
    rissanen_bits,
)
from errbound.codes.logistic import (
    KernelLogisticCode,
    LogisticCode,
    two_part_kernel_logistic,
    two_part_logistic,
)
from errbound.codes.messages import (
    decode_bernoulli,
    decode_kernel_logistic,
    decode_labels,
    decode_logistic,
    encode_bernoulli,
    encode_kernel_logistic,
    encode_labels,
    encode_logistic,
)
from errbound.codes.one_part import kt_bits, laplace_bits, nml_bits, nml_normaliser
from errbound.codes.prequential import prequential_bits

__all__ = [
    "BernoulliCode",
    "KernelLogisticCode",
    "LogisticCode",
    "code_bits",
    "decode_bernoulli",
    "decode_kernel_logistic",
    "decode_labels",
    "decode_logistic",
    "encode_bernoulli",
    "encode_kernel_logistic",
    "encode_labels",
    "encode_logistic",
    "gaussian_cell_bits",
    "interpolate",
    "kraft_sum",
    "kt_bits",
    "label_bits",
    "laplace_bits",
    "log_star",
    "nml_bits",
    "nml_normaliser",
    "prequential_bits",
    "rissanen_bits",
    "two_part_bernoulli",
    "two_part_bernoulli_bits",
    "two_part_kernel_logistic",
    "two_part_logistic",
]
