"""Lowers one stall count in each of many programs. Does `check` find those that break on a GPU?

Usage: stall_cuts.py WORKBENCH FOLDER COUNT [FIRST_SEED]     (needs ptxas on the PATH)

The GPU's outcomes are kept in FOLDER/outcomes.txt. With that file, no GPU is needed.
"""

import collections
import json
import random
import struct
import subprocess
import sys
from pathlib import Path

import driver

CUTS_OF_PROGRAM = 10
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


def try_on_gpu(originals: list[Path], cuts: list[Path]) -> str:
    right = dict(zip((path.stem for path in originals), driver.run_all(originals), strict=True))
    return "".join(
        f"{cut.name} {'right' if output == right[cut.name.split('_')[0]] else 'wrong'}\n"
        for cut, output in zip(cuts, driver.run_all(cuts), strict=True)
    )


def main() -> None:
    workbench, folder, count = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    first = int(sys.argv[4]) if len(sys.argv) > 4 else 0
    originals = driver.build_all(
        folder, range(first, first + count // CUTS_OF_PROGRAM), lambda _: 3
    )
    cuts = [cut for cubin in originals for cut in write_cuts(cubin)]
    kept = folder / "outcomes.txt"
    if not kept.exists():
        kept.write_text(try_on_gpu(originals, cuts))
    outcomes = dict(line.split() for line in kept.read_text().splitlines())

    command = [workbench, "check", "--format", "json", *map(str, cuts)]
    kernels = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)[
        "kernels"
    ]
    found = {Path(kernel["place"]).name for kernel in kernels if kernel["hazards"]}
    tally = collections.Counter((outcomes[cut.name] != "right", cut.name in found) for cut in cuts)
    print(
        "missed:",
        *(cut.stem for cut in cuts if outcomes[cut.name] != "right" and cut.name not in found),
    )
    print(
        f"of those that broke a result, {tally[True, True]} found and {tally[True, False]} missed"
    )
    print(f"of those that did not, {tally[False, True]} reported and {tally[False, False]} not")


if __name__ == "__main__":
    main()
