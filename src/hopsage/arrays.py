"""Names for the arrays that pass between packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]

State: TypeAlias = dict[str, Any]
"""What an object saves: nested dicts and lists of JSON values, NumPy arrays and Arrow tables."""
