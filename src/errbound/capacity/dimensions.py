"""The VC dimensions of the usual classes: the most points that each can label in every way."""

from errbound.bounds.arguments import whole


def threshold_vc(both_ways: bool = False) -> int:
    """Return the VC dimension of the rules x > t on a line, and with `both_ways` x < t too."""
    return 2 if both_ways else 1


def interval_vc(intervals: int = 1) -> int:
    """Return the VC dimension of unions of at most so many intervals on a line."""
    return 2 * whole("intervals", intervals, low=1)


def box_vc(inputs: int) -> int:
    """Return the VC dimension of boxes whose sides are parallel to the axes."""
    return 2 * whole("inputs", inputs, low=1)


def halfspace_vc(inputs: int, bias: bool = True) -> int:
    """Return the VC dimension of linear classifiers, which is their number of weights."""
    return whole("inputs", inputs) + bool(bias)


def finite_vc(size: int) -> int:
    """Return the largest VC dimension that a class of `size` members can have: floor(lg size)."""
    return whole("size", size, low=1).bit_length() - 1
