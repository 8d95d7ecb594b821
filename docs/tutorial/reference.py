import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def reference(out: Floats, values: Floats, rows: int, cols: int) -> Floats:
    return values.reshape(rows, cols).T
