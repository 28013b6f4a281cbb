"""Names for the array types in signatures."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]
#: One number, or an array of them, to which a formula applies entry by entry.
Values = float | Floats
