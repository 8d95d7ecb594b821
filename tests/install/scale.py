def reference(y, x, factor, n):
    return (factor * x).astype(y.dtype)
