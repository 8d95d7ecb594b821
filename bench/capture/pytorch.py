#!/usr/bin/env python3
"""Captures transformer.py on a GPU, and replays it there and on the emulator.

It counts the verdicts by distinct kernel, holds replayed times to PyTorch's profiler, and times the
script with and without a capture whose filter matches nothing.
"""

import argparse
import collections
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import tomllib

SCRIPT = [sys.executable, str(Path(__file__).with_name("transformer.py"))]
Records = list[dict[str, Any]]


def timed(command: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return time.perf_counter() - start, done.stdout + done.stderr


def replay(workbench: str, calls: Path, flags: list[str]) -> Records:
    command = [workbench, "run", str(calls), "--format", "json", *flags]
    command += ["--results-dir", str(calls.with_name("results"))]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    records: Records = json.loads(done.stdout)["kernels"]
    failed = {record["entry"] for record in records if record["verdict"] != "PASS"}
    kernels = len({record["entry"] for record in records})
    verdicts = dict(collections.Counter(record["verdict"] for record in records))
    print(
        f"  {' '.join(flags)}: {kernels - len(failed)} of {kernels} kernels pass; "
        f"launches {verdicts}; {time.perf_counter() - start:.0f} s"
    )
    for record in records:
        if record["verdict"] != "PASS":
            print(f"    {record['verdict']} {record['kernel']}: {record['reason'][:330]}")
    return records


def compare_times(way: str, calls: Path, records: Records) -> None:
    """A capture keeps the first launch of each shape, so that one of each step is taken."""
    steps, trace = 10, calls.with_name("trace.json")
    timed([*SCRIPT, way, "--steps", str(steps), "--trace", str(trace)])
    events = json.loads(trace.read_text())["traceEvents"]
    seen = collections.defaultdict(list)
    for event in sorted((e for e in events if e.get("cat") == "kernel"), key=lambda e: e["ts"]):
        shape = str([event["args"]["grid"], event["args"]["block"]])
        seen[event["name"].replace(" ", ""), shape].append(event["dur"])
    ratios = []
    for record in records:
        launch = tomllib.loads((calls / f"{record['kernel']}.toml").read_text())
        times = seen[launch["description"].replace(" ", ""), str([launch["grid"], launch["block"]])]
        timing = record["ours"].get("timing")
        if not times or not timing or len(times) < steps:
            continue
        profiled = statistics.median(times[:: len(times) // steps])
        if profiled > 20:
            ratios.append((timing["median_us"] / profiled, profiled, record["kernel"]))
    close = sum(abs(ratio - 1) <= 0.1 for ratio, _, _ in ratios)
    print(f"  above 20 us: {close} of {len(ratios)} within 10% of the profiler")
    for ratio, profiled, name in sorted(ratios):
        if abs(ratio - 1) > 0.1:
            print(f"    {ratio:.2f} x {profiled:.0f} us  {name}")


def measure_idle_cost(workbench: str, folder: Path, count: int) -> None:
    script = [*SCRIPT, "bf16", "--steps", "300"]
    captured = [workbench, "capture", "-o", str(folder / "none"), "--kernel", "no such", "--"]
    timed(script)  # The first run reads PyTorch from the disk.
    pairs = []
    for _ in range(count):
        runs = timed(script), timed(captured + script)
        for _, output in runs:
            if "loss" not in output or "cannot capture" in output:
                sys.exit(output)
        pairs.append((runs[0][0], runs[1][0]))
    plain, watched = (statistics.median(side) for side in zip(*pairs))
    print(f"300 steps: {plain:.2f} s, and {watched:.2f} s with a filter that matches nothing")
    print("  pairs:", ", ".join(f"{plain:.2f} {watched:.2f}" for plain, watched in pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", help="eager, bf16, compile, graph, or idle")
    parser.add_argument("--workbench", default="build/workbench")
    parser.add_argument("--expandable", action="store_true", help="use expandable segments")
    parser.add_argument("--folder", type=Path, help="keep the captures here")
    parser.add_argument("--skip", action="append", default=[], choices=["times", "emu"])
    parser.add_argument("--pairs", type=int, default=7, help="of runs for idle")
    flags = parser.parse_args()
    if flags.expandable:
        os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.folder or Path(scratch)
        for way in flags.parts:
            if way == "idle":
                measure_idle_cost(flags.workbench, folder, flags.pairs)
                continue
            calls = folder / way / "calls"
            command = [flags.workbench, "capture", "-o", str(calls), "--", *SCRIPT, way]
            seconds, output = timed(command)
            print(f"{way}, {seconds:.0f} s: {' '.join(output.split())[-600:]}")
            is_timed = way != "graph" and "times" not in flags.skip
            mode = ["--mode", "bench" if is_timed else "correct"]
            records = replay(flags.workbench, calls, ["--device", "gpu", *mode])
            if is_timed:
                compare_times(way, calls, records)
            if "emu" not in flags.skip:
                replay(flags.workbench, calls, ["--device", "emu", "--timeout", "120"])


if __name__ == "__main__":
    main()
