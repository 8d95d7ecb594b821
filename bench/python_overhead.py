#!/usr/bin/env python3
"""What a small check costs from Python, beyond the time of the command that it starts.

Needs the package, with NumPy; PyTorch and Triton add a row each where they are installed.
"""

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import kernel_workbench as wb
import numpy as np
from kernel_workbench import command
from kernel_workbench.binary import call_binary

N = 1000
SAXPY = """__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
"""


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def measure(name: str, check: Callable[[], wb.Result], kept: Path, rounds: int) -> None:
    words: list[str | Path] = []

    def keep_files(arguments: list[str | Path]) -> object:
        folder = Path(arguments[-1]).parents[1]
        shutil.copytree(folder, kept)
        words[:] = [wb.find_binary(), *(str(a).replace(str(folder), str(kept)) for a in arguments)]
        return call_binary(arguments)

    with mock.patch.object(command, "call_binary", keep_files):
        assert check()
    times = [
        (
            milliseconds(lambda: subprocess.run(words, capture_output=True, check=True)),
            milliseconds(check),
        )
        for _ in range(rounds)
    ]
    alone, whole = map(statistics.median, zip(*times, strict=True))
    more = statistics.median(second - first for first, second in times)
    print(f"| {name} | {alone:.1f} ms | {whole:.1f} ms | {more:.1f} ms |")


def triton_saxpy() -> Any:
    import triton
    import triton.language as tl

    def saxpy(n: tl.tensor, a: tl.tensor, x: tl.tensor, y: tl.tensor) -> None:
        i = tl.program_id(0) * 256 + tl.arange(0, 256)
        tl.store(y + i, a * tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)

    return triton.jit(saxpy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workbench", default="build/workbench")
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    os.environ["WORKBENCH_BINARY"] = options.workbench

    def check(source: Any, x: Any, y: Any, **launch: Any) -> Callable[[], wb.Result]:
        launch |= {"grid": 4, "device": "emu", "reference": lambda n, a, x, y: a * x + y}
        return lambda: wb.run(source, [N, 2.0, x, wb.inout(y)], **launch)

    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "saxpy.cu")
        source.write_text(SAXPY)
        x, y = np.random.default_rng(1).random((2, N), np.float32)
        checks = {"CUDA, NumPy": check(source, x, y, block=256)}
        if importlib.util.find_spec("torch"):
            import torch

            checks["CUDA, PyTorch"] = check(source, torch.tensor(x), torch.tensor(y), block=256)
        if importlib.util.find_spec("triton"):
            checks["Triton, NumPy"] = check(triton_saxpy(), x, y)
        print(f"| saxpy of {N} elements | the command | `wb.run` | difference within a pair |")
        print("| --- | ---: | ---: | ---: |")
        for name, each in checks.items():
            measure(name, each, Path(folder, name), options.rounds)


if __name__ == "__main__":
    main()
