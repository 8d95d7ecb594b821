#!/usr/bin/env python3
"""Measures the replay commands on made-up results, beside Python's json.load, and prints a table.

    ./dev build && bench/replay.py

Needs GNU time for the memory figures, Chromium to open the report, and 200 MB in the temporary
folder: the 10,000 artifacts are hard links to the 1,000.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
KERNELS = [f"kernel_number_{index}" for index in range(144)]
COUNTS = ("regs", "sass_total", "sass_non_nop")
PEER = "import glob, json, sys\nfor f in glob.glob(sys.argv[1] + '/*.json'): json.load(open(f))"


def side(rng: random.Random, instructions: int) -> dict[str, Any]:
    runs = [instructions * 1e-4 * rng.uniform(0.98, 1.02) for _ in range(2)]
    mean = sum(runs) / 2
    return {
        "regs": 8 + instructions // 10,
        "sass_total": instructions // 8 * 8 + 16,
        "sass_non_nop": instructions,
        "compile_ms": rng.uniform(15, 40),
        "time_ms_runs": runs,
        "time_ms_stats": {
            "min": min(runs),
            "max": max(runs),
            "mean": mean,
            "stddev": abs(runs[0] - mean),
            "n": 2,
        },
    }


def record(rng: random.Random, index: int, run: int) -> dict[str, Any]:
    baseline = 20 + index
    ours, ptxas = side(rng, baseline + index % 5 - run // 300), side(rng, baseline)
    return {
        "kernel": KERNELS[index],
        "display": f"{KERNELS[index]} (made up for the benchmark)",
        "mode": "bench",
        "repeat": 2,
        "ptx_source": "(inline)",
        "build": "PASS",
        "correctness": "FAIL" if (run // 20 + index) % 97 == 0 else "PASS",
        "ours": ours,
        "ptxas": ptxas,
        "deltas": {count: ours[count] - ptxas[count] for count in COUNTS},
        "metadata": {
            "compaction_attempted": True,
            "compaction_covered": True,
            "compact_regs_before": ours["regs"],
            "compact_regs_after": ours["regs"],
        },
    }


def timestamp(run: int) -> str:
    return f"{datetime(2025, 1, 1) + timedelta(hours=run):%Y%m%d_%H%M%S}"


def suite(run: int) -> dict[str, Any]:
    """An artifact as forge-workbench writes them."""
    rng = random.Random(run)
    records = [record(rng, index, run) for index in range(len(KERNELS))]
    ranking: dict[str, list[str]] = {"PARITY": [], "NATIVE_WIN": [], "GAP": []}
    for each in records:
        delta = each["deltas"]["sass_non_nop"]
        ranking["GAP" if delta > 0 else "NATIVE_WIN" if delta else "PARITY"].append(each["kernel"])
    sizes = zip(("parity", "native_wins", "gaps"), map(len, ranking.values()), strict=True)
    return {
        "schema": "workbench.suite/v1",
        "suite": "all",
        "timestamp": timestamp(run),
        "mode": "bench",
        "compare": "ptxas",
        "commits": {"openptxas": f"{rng.getrandbits(28):07x}"},
        "machine": {"node": "bench"},
        "aggregate": {"kernels": len(records), **dict(sizes)},
        "ranking": ranking,
        "kernels": records,
    }


def fill(thousand: Path, ten_thousand: Path) -> None:
    thousand.mkdir()
    ten_thousand.mkdir()
    for run in range(10_000):
        original = thousand / f"{timestamp(run % 1000)}_suite_all.json"
        if run < 1000:
            original.write_text(json.dumps(suite(run), indent=2))
        (ten_thousand / f"{timestamp(run)}_suite_all.json").hardlink_to(original)


def seconds(times: int, *command: object) -> float:
    """The median, from start to exit."""
    words = [str(word) for word in command]
    samples = []
    for _ in range(times):
        start = time.perf_counter()
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def megabytes(*command: object) -> float:
    words = [str(word) for word in ("time", "--format=%M", *command)]
    done = subprocess.run(words, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(done.stderr.split()[-1]) / 1000


def seconds_to_paint(chromium: str, page: Path) -> float:
    """By the page's own clock, so that the browser's start is left out."""
    probe = "requestAnimationFrame(() => setTimeout(() => console.log('at', performance.now())))"
    probed = page.with_name("probed.html")
    probed.write_text(f"{page.read_text()}<script>{probe}</script>")
    flags = ("--headless", "--no-sandbox", "--window-size=1400,2000", "--enable-logging=stderr")
    command = (chromium, *flags, f"--screenshot={page.with_suffix('.png')}", probed.as_uri())
    log = subprocess.run(command, check=True, text=True, capture_output=True).stderr
    return float(re.findall(r'"at ([0-9.]+)"', log)[0]) / 1000


def measure(workbench: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    thousand, ten_thousand = scratch / "1000", scratch / "10000"
    size = sum(path.stat().st_size for path in thousand.iterdir())
    peer = seconds(3, sys.executable, "-c", PEER, thousand)
    yield f"Python json.load, 1,000 files of {size / 1e6:.0f} MB in all", f"{peer * 1000:.0f} ms"

    for folder, count in ((thousand, 1000), (ten_thousand, 10_000)):
        status = seconds(21, workbench, "status", "--results-dir", folder)
        yield f"status, {count:,} files", f"{status * 1000:.1f} ms"
        for form in ("table", "json"):
            command = (workbench, "history", "--kernel", KERNELS[100], "--format", form)
            took = seconds(5, *command, "--results-dir", folder)
            memory = megabytes(*command, "--results-dir", folder)
            yield (
                f"history --kernel --format {form}, {count:,} files",
                f"{took * 1000:.0f} ms, {memory:.1f} MB, {peer * count / 1000 / took:.0f}x Python",
            )

    page = scratch / "report.html"
    took = seconds(1, workbench, "report", "-o", page, "--results-dir", thousand)
    yield "report, 1,000 files", f"{took:.1f} s, a page of {page.stat().st_size / 1e6:.1f} MB"
    if chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium"):
        opened = statistics.median(seconds_to_paint(chromium, page) for _ in range(5))
        yield "Chromium, from navigation to the first full paint", f"{opened:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build")
    parser.add_argument("--keep", type=Path, help="keep the artifacts here, or use those there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        if not (scratch / "10000").exists():
            scratch.mkdir(parents=True, exist_ok=True)
            fill(scratch / "1000", scratch / "10000")
        for what, figure in measure(options.build / "workbench", scratch):
            print(f"{what:<52}{figure}", flush=True)


if __name__ == "__main__":
    main()
