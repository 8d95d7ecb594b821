#!/usr/bin/env python3
"""Puts the real open stack through workbench on the emulator, and prints the tables of the docs.

./dev build && FORGE_WORKBENCH_STACK_ROOT=DIR bench/stack.py [PART...]

The parts are openptxas, opencuda, forge and vortex. Artifacts are left in results/.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
Document = dict[str, Any]


def workbench(*words: object) -> Document:
    command = [str(word) for word in (CHECKOUT / "build/workbench", *words, "--format", "json")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(f"{' '.join(command)}\n{done.stderr}")
    document: Document = json.loads(done.stdout)
    return document


def tally(values: Iterable[str]) -> str:
    return ", ".join(f"{count} {value}" for value, count in Counter(values).most_common())


def summarise(title: str, kernels: list[object], toolchain: str, baseline: str) -> list[Document]:
    flags = ["--toolchain", toolchain, "--compare", baseline, "--device", "emu", "--arch", "sm_120"]
    document = workbench("run", *kernels, *flags)
    records: list[Document] = document["kernels"]
    passed = [record for record in records if record["verdict"] == "PASS"]
    wrong = [record for record in records if record["verdict"] == "WRONG"]
    unbuilt = [record for record in records if record["verdict"] == "BUILD_FAIL"]
    labels = [(record["ours"] or {}).get("borrowed") for record in records]
    rows = {
        "verdicts": tally(record["verdict"] for record in records),
        "why WRONG": tally(record["finding"]["kind"] for record in wrong),
        "classes of those that pass": tally(record["class"] or "none" for record in passed),
        "stage that failed": tally(record["stages"][-1]["name"] for record in unbuilt),
        "labelled": tally(" ".join(label.split()[1:4]).strip(",") for label in labels if label),
    }
    print(f"\n{toolchain} ({document['toolchain']['version']}) against {baseline}: {title}")
    for name, text in rows.items():
        print(f"  {name:28}{text or 'none'}")
    return records


def openptxas(root: Path) -> None:
    """Also checks that the warm assembler is as good as its command line, and how much quicker."""
    records = summarise("the catalog", ["--suite", "all"], "openptxas", "ptxas")
    built = [each for each in records if each["ours"] and each["ptx_source"].endswith(".ptx")]
    times_ms, same = [], 0
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONHASHSEED": "0"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        sample = built[::10]
        for record in sample:
            source = CHECKOUT / "kernels" / record["ptx_source"].removeprefix("kernels/")
            cubin = Path(folder) / "k.cubin"
            command = [sys.executable, root / "openptxas/__main__.py", source, "--out", cubin]
            start = time.perf_counter()
            subprocess.run(command, env=environment, capture_output=True, check=True)
            times_ms.append((time.perf_counter() - start) * 1000)
            theirs = workbench("run", cubin, "--mode", "static", "--results-dir", folder)
            same += theirs["ours"]["cubin_hash"] == record["ours"]["cubin_hash"]
    warm_ms = statistics.median(record["ours"]["compile_ms"] for record in sample)
    print(f"  of {len(sample)} sampled, {same} have the bytes that its command line writes")
    print(f"  a kernel takes {warm_ms:.1f} ms, and {statistics.median(times_ms):.0f} ms that way")


def opencuda(root: Path) -> None:
    """OpenCUDA takes a small part of the language, so its own examples are tried too."""
    files = sorted((root / "opencuda/tests").glob("*.cu"))
    examples: list[object] = [file for file in files if "__global__" in file.read_text("utf-8")]
    for toolchain in ("opencuda+ptxas", "opencuda+openptxas", "clang"):
        summarise("the catalog's CUDA", ["--suite", "cuda"], toolchain, "nvcc")
        summarise("OpenCUDA's examples", [*examples, "--timeout", 60], toolchain, "nvcc")


def forge(_: Path) -> None:
    print(f"\n{'Forge target':20}{'ptxas':12}openptxas")
    for target in workbench("forge", "list")["targets"]:
        flags = ["--target", target["target"], "--device", "emu", "--toolchain"]
        results = [workbench("forge", "run", *flags, name) for name in ("ptxas", "openptxas")]
        print(f"{target['target']:20}{results[0]['verdict']:12}{results[1]['verdict']}")


def vortex(root: Path) -> None:
    folder = root / "VortexSTARK/cuda"
    flags = ["-I", folder / "include", "--toolchain", "nvcc", "--arch", "sm_120"]
    records = workbench("run", folder, *flags, "--mode", "static", "--build-timeout", 900)[
        "kernels"
    ]
    built = [record for record in records if record["ours"]]
    files = {record["ptx_source"] for record in built}
    instructions = sum(record["ours"]["sass_non_nop"] for record in built)
    print(f"\nVortexSTARK: {len(files)} of {len(list(folder.rglob('*.cu')))} files built")
    print(f"  {len(built)} kernels, {instructions} instructions")
    for record in records:
        if not record["ours"]:
            print(f"  {Path(record['ptx_source']).name}: {record['reason'].splitlines()[0]}")


def main() -> None:
    parts = {part.__name__: part for part in (openptxas, opencuda, forge, vortex)}
    root = os.environ.get("FORGE_WORKBENCH_STACK_ROOT")
    if not root or not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name](Path(root))


if __name__ == "__main__":
    main()
