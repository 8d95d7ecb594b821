"""Runs random programs on an sm_90 GPU, and holds the emulator to the same bits, with no accusation.

Usage: random_programs.py WORKBENCH FOLDER COUNT     (needs ptxas on the PATH)
"""

import collections
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import driver
import programs

LEVELS = (3, 3, 3, 2, 1, 0)


def write_npy(path: Path, words: bytes) -> None:
    header = str({"descr": "<u4", "fortran_order": False, "shape": (len(words) // 4,)})
    path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + f"{header:117}\n".encode() + words)


def main() -> int:
    workbench, folder, count = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    write_npy(folder / "in.npy", programs.inputs())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        cubins = list(
            pool.map(lambda seed: driver.build(folder, seed, LEVELS[seed % len(LEVELS)]), range(count))
        )
    gpu = driver.Gpu()
    for cubin in cubins:
        write_npy(cubin.with_suffix(".npy"), gpu.run(cubin.read_bytes())[0])
        cubin.with_suffix(".toml").write_text(
            f"grid = {programs.GRID}\nblock = {programs.BLOCK}\n"
            f'args = ["inout:@in.npy", "in:@in.npy"]\nreference = "{cubin.stem}.npy"\n'
        )
    command = [workbench, "run", str(folder), "--device", "emu", "--format", "json"]
    command += ["--results-dir", str(folder / "results")]
    records = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["kernels"]
    for record in records:
        if record["verdict"] != "PASS":
            print(record["kernel"], record["verdict"], record["reason"])
    verdicts = collections.Counter(record["verdict"] for record in records)
    print(dict(verdicts))
    return 0 if verdicts["PASS"] == count else 1


if __name__ == "__main__":
    sys.exit(main())
