#!/usr/bin/env python3
"""What `workbench exec` costs with a warm cache: for a small program, and for an empty launch.

Where there is a GPU and nvcc, the same programs also run there, with no workbench.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SMALL, EMPTY = HERE.parents[1] / "tests/data/programs/rows.cu", HERE / "launches.cu"
LAUNCHES = 20_000


def median_seconds(command: list[str]) -> float:
    times = []
    for _ in range(8):
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def report(name: str, small: list[str], empty: list[str]) -> None:
    many, one = (median_seconds([*empty, str(count)]) for count in (LAUNCHES + 1, 1))
    launch_us = (many - one) / LAUNCHES * 1e6
    print(f"{name}: {median_seconds(small):.3f} s for rows.cu, {launch_us:.1f} us a launch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workbench", default="build/workbench")
    workbench = parser.parse_args().workbench
    with tempfile.TemporaryDirectory() as folder:
        command = [workbench, "exec", "--results-dir", folder]
        report("exec", [*command, str(SMALL)], [*command, str(EMPTY), "--"])
        if shutil.which("nvidia-smi") and shutil.which("nvcc"):
            for source in (SMALL, EMPTY):
                build = ["nvcc", "-arch=native", str(source), "-o", f"{folder}/{source.stem}"]
                subprocess.run(build, check=True)
            report("GPU", [f"{folder}/{SMALL.stem}"], [f"{folder}/{EMPTY.stem}"])


if __name__ == "__main__":
    main()
