import kernel_workbench as wb
import numpy as np
import triton
import triton.language as tl


@triton.jit
def double(y, x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)


def test_double():
    x = np.arange(1000, dtype=np.float32)
    args = [wb.out(np.empty_like(x)), x, len(x)]
    result = wb.run(double, args, grid=(4,), meta={"BLOCK": 256}, reference=lambda y, x, n: 2 * x)
    assert result.verdict == "PASS", result.reason
