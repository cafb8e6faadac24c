"""The check on an array of losses that the bounds on graded losses share."""

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Floats
from errbound.errors import InputError


def unit_losses(losses: ArrayLike) -> Floats:
    """Return a vector of doubles from 0 to 1, or refuse."""
    try:
        values = np.asarray(losses, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the losses must be numbers from 0 to 1 ({error})") from None
    if values.ndim != 1:
        raise InputError(f"the losses must be a vector, and their shape is {values.shape}")
    if not (inside := (values >= 0) & (values <= 1)).all():
        place = int(inside.argmin())
        raise InputError(
            f"the loss at position {place} is {values[place]}; scale the losses to lie from "
            "0 to 1, by a range known beforehand"
        )
    return values
