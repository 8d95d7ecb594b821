import numpy as np
from numpy.typing import NDArray


def reference(
    out: NDArray[np.float32], values: NDArray[np.float32], rows: int, cols: int
) -> NDArray[np.float32]:
    return values.reshape(rows, cols).T
