"""Lowers one stall count in each of many random programs. Does `check` find those that break on a GPU?

Usage: stall_cuts.py WORKBENCH FOLDER COUNT [FIRST_SEED]     (needs ptxas on the PATH)

The GPU's outcomes are kept in FOLDER/outcomes.txt. With that file, no GPU is needed.
"""

import collections
import json
import os
import random
import select
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import driver

CUTS_OF_PROGRAM, LAUNCHES, PATIENCE_S = 10, 3, 5
STALL_AT, NO_YIELD = 41, 1 << 45


def code_of(cubin: bytes) -> range:
    """The offsets of the instructions in the one executable section."""
    (table,) = struct.unpack_from("<Q", cubin, 0x28)
    (count,) = struct.unpack_from("<H", cubin, 0x3C)
    sections = [struct.unpack_from("<IIQQQQ", cubin, table + 64 * i) for i in range(count)]
    start, size = next(section[4:] for section in sections if section[2] & 4)
    return range(start, start + size, 16)


def write_cuts(path: Path) -> list[Path]:
    cubin, draw = path.read_bytes(), random.Random(path.stem)
    words = {at: struct.unpack_from("<Q", cubin, at + 8)[0] for at in code_of(cubin)}
    stalls = {at: word >> STALL_AT & 15 for at, word in words.items() if word >> STALL_AT & 15 > 1}
    cuts = []
    for at in draw.sample(sorted(stalls), CUTS_OF_PROGRAM):
        stall = draw.randint(1, min(stalls[at] - 1, 11))
        changed = bytearray(cubin)
        word = words[at] & ~(15 << STALL_AT) | stall << STALL_AT | NO_YIELD
        struct.pack_into("<Q", changed, at + 8, word)
        cuts.append(path.with_name(f"{path.stem}_{at - code_of(cubin).start:04x}_{stall}.cubin"))
        cuts[-1].write_bytes(changed)
    return cuts


def serve() -> None:
    gpu = driver.Gpu()
    for line in sys.stdin:
        cut = Path(line.strip())
        right = gpu.run(cut.with_name(cut.name.split("_")[0] + ".cubin").read_bytes())[0]
        print("right" if set(gpu.run(cut.read_bytes(), LAUNCHES)) == {right} else "wrong", flush=True)


def try_on_gpu(cuts: list[Path]) -> list[str]:
    """A cut may fault or hang, so a process of its own runs them until one does."""
    outcomes: list[str] = []
    while len(outcomes) < len(cuts):
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [sys.executable, __file__], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        ) as server:
            assert server.stdin and server.stdout
            for cut in cuts[len(outcomes) :]:
                print(cut, file=server.stdin, flush=True)
                answered = select.select([server.stdout], [], [], PATIENCE_S)[0]
                outcomes.append(answered and server.stdout.readline().strip() or "fault")
                if outcomes[-1] == "fault":
                    break
            server.kill()
    return outcomes


def main() -> None:
    workbench, folder, count = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    first = int(sys.argv[4]) if len(sys.argv) > 4 else 0
    folder.mkdir(parents=True, exist_ok=True)
    seeds = range(first, first + count // CUTS_OF_PROGRAM)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        cubins = pool.map(lambda seed: driver.build(folder, seed), seeds)
        cuts = [cut for cubin in cubins for cut in write_cuts(cubin)]
    kept = folder / "outcomes.txt"
    if not kept.exists():
        kept.write_text("".join(f"{cut.name} {one}\n" for cut, one in zip(cuts, try_on_gpu(cuts), strict=True)))
    outcomes = dict(line.split() for line in kept.read_text().splitlines())

    command = [workbench, "check", "--format", "json", *map(str, cuts)]
    kernels = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["kernels"]
    found = {Path(kernel["place"]).name for kernel in kernels if kernel["hazards"]}
    tally = collections.Counter((outcomes[cut.name] != "right", cut.name in found) for cut in cuts)
    print("missed:", *(cut.stem for cut in cuts if outcomes[cut.name] != "right" and cut.name not in found))
    print(f"of the cuts that broke a result, {tally[True, True]} found and {tally[True, False]} missed")
    print(f"of those that did not, {tally[False, True]} reported and {tally[False, False]} not")


if __name__ == "__main__":
    main() if len(sys.argv) > 1 else serve()
