"""Runs random programs on an sm_90 GPU, and holds the emulator to its bits, with no accusation.

Usage: random_programs.py WORKBENCH FOLDER COUNT     (needs ptxas on the PATH)
"""

import collections
import json
import subprocess
import sys
from pathlib import Path

import driver
import programs

LEVELS = (3, 3, 3, 2, 1, 0)


def write_npy(path: Path, words: bytes) -> None:
    header = str({"descr": "<u4", "fortran_order": False, "shape": (len(words) // 4,)})
    path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + f"{header:117}\n".encode() + words)


def main() -> int:
    workbench, folder, count = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    cubins = driver.build_all(folder, range(count), lambda seed: LEVELS[seed % len(LEVELS)])
    write_npy(folder / "in.npy", programs.inputs())
    faulty = set()
    for cubin, output in zip(cubins, driver.run_all(cubins), strict=True):
        if output is None:
            faulty.add(cubin.stem)
        write_npy(cubin.with_suffix(".npy"), output or bytes(len(programs.inputs())))
        cubin.with_suffix(".toml").write_text(
            f"grid = {programs.GRID}\nblock = {programs.BLOCK}\n"
            f'args = ["inout:u32@in.npy", "in:u32@in.npy"]\nreference = "{cubin.stem}.npy"\n'
        )
    command = [workbench, "run", str(folder), "--device", "emu", "--format", "json"]
    command += ["--results-dir", str(folder / "results")]
    records = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)[
        "kernels"
    ]
    for record in records:
        if record["verdict"] != "PASS":
            print(record["kernel"], record["verdict"], record["reason"])
    verdicts = collections.Counter(one["verdict"] for one in records if one["kernel"] not in faulty)
    print(
        f"{count - len(faulty)} ran on the GPU: {dict(verdicts)}; these did not:", *sorted(faulty)
    )
    return 0 if verdicts["PASS"] == count - len(faulty) else 1


if __name__ == "__main__":
    sys.exit(main())
