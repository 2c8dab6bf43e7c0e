"""Type aliases for NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.integer]
BoolArray = NDArray[np.bool_]
DayArray = NDArray[np.datetime64]
StringArray = NDArray[np.object_]
