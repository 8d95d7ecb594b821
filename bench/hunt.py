#!/usr/bin/env python3
"""What does a hunt cost, beside ptxas alone on the same programs?

Both are measured in seconds of CPU. ptxas gets 200 programs in a file, which suits it best. The
hunt's figure has all its reductions and reports in it.
"""

import argparse
import json
import re
import resource
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IN_FILE = 200
HEADER_LINES = 3


def run(command: Sequence[str | Path]) -> tuple[str, float]:
    """Gives its output, and the seconds of CPU that it and its children took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def joined(programs: Sequence[Path]) -> str:
    header = programs[0].read_text().splitlines(keepends=True)[:HEADER_LINES]
    bodies = [
        re.sub(r"\b(table|helper)\b", rf"\1_{path.stem}", path.read_text()).split(
            "\n", HEADER_LINES
        )[-1]
        for path in programs
    ]
    return "".join(header + bodies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workbench", type=Path, default=ROOT / "build" / "workbench")
    parser.add_argument("--minutes", default="10")
    parser.add_argument("--out", type=Path, help="keeps the findings in this new folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = ["--minutes", options.minutes, "--arch", "sm_90", "--format", "json"]
        places = ["-o", options.out or folder / "findings", "--save-programs", folder / "programs"]
        text, hunt_s = run([options.workbench, "hunt", *flags, *places])
        programs = sorted((folder / "programs").iterdir())
        alone_s = 0.0
        for start in range(0, len(programs), IN_FILE):
            (folder / "all.ptx").write_text(joined(programs[start : start + IN_FILE]))
            alone_s += run(
                ["ptxas", "-arch=sm_90", folder / "all.ptx", "-o", folder / "all.cubin"]
            )[1]
    hunt = json.loads(text)
    print(f"{hunt['programs']} programs, {hunt['failed']} hits, {len(hunt['findings'])} causes")
    print(f"hunt {hunt_s:.0f} s, ptxas alone {alone_s:.0f} s: {hunt_s / alone_s:.2f} times")


if __name__ == "__main__":
    main()
