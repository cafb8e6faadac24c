"""Names for the array types that the package passes around.

Floats and Ints are for the reader: NumPy's annotations lose the dtype in most arithmetic.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[Any]
Ints = NDArray[Any]
