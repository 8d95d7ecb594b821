#!/usr/bin/env python3
"""Has `workbench sweep` and Triton's do_bench pick the fastest of 48 GEMM tilings.

A long, interleaved measurement that uses neither of them says which is the fastest. Needs a GPU,
nvcc, and a Python with PyTorch and Triton.
"""

import argparse
import ctypes
import functools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from triton.testing import do_bench

FOLDER = Path(__file__).resolve().parent
AXES = {"BM": "32,64,128", "BN": "64,128", "BK": "8,16", "TM": "4,8", "TN": "4,8"}
Launches = dict[str, Callable[[], None]]
driver = ctypes.CDLL("libcuda.so.1")


@dataclass
class Pick:
    tiling: str
    timing_s: float
    whole_s: float
    raw: Any


def name_of(values: dict[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def sweep(options: argparse.Namespace, scratch: Path, *words: object) -> tuple[Any, float]:
    command = [options.workbench, "sweep", FOLDER / "sweep" / "gemm.toml", *words]
    command += [f"--vary={name}={values}" for name, values in AXES.items()]
    command += ["--size", f"N={options.size}", "--results-dir", scratch, "--format", "json"]
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], text=True, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"{done.stdout[-4000:]}\nthe sweep exited with {done.returncode}")
    return json.loads(done.stdout), seconds


def pick_by_sweep(options: argparse.Namespace, scratch: Path, seed: int) -> Pick:
    document, seconds = sweep(options, scratch, "--mode=bench", "--device=gpu", f"--seed={seed}")
    found = document["sweep"]
    tiling = name_of(found["groups"][0]["fastest"][0])
    return Pick(tiling, found["seconds"]["timing"], seconds, found)


def pick_by_do_bench(launches: Launches) -> Pick:
    start = time.perf_counter()
    times = {name: do_bench(launch, return_mode="median") for name, launch in launches.items()}
    seconds = time.perf_counter() - start
    return Pick(min(times, key=times.__getitem__), seconds, seconds, times)


def check(result: int) -> None:
    if result != 0:
        raise RuntimeError(f"CUDA error {result}")


def launcher(
    cubin: Path, values: dict[str, str], matrices: list[torch.Tensor]
) -> Callable[[], None]:
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    check(driver.cuModuleLoad(ctypes.byref(module), bytes(cubin)))
    check(driver.cuModuleGetFunction(ctypes.byref(function), module, b"gemm"))
    size = len(matrices[0])
    rows, columns, own_rows, own_columns = (int(values[name]) for name in ("BM", "BN", "TM", "TN"))
    shape = (size // columns, size // rows, 1, rows * columns // (own_rows * own_columns), 1, 1)

    def launch() -> None:
        words = (ctypes.c_uint64 * 5)(*(matrix.data_ptr() for matrix in matrices), size, size)
        arguments = (ctypes.c_void_p * 5)(*(ctypes.addressof(words) + 8 * i for i in range(5)))
        check(driver.cuLaunchKernel(function, *shape, 0, None, arguments, None))

    return launch


def load_tilings(options: argparse.Namespace, scratch: Path) -> Launches:
    built, seconds = sweep(options, scratch, "--mode=static", "--save-code", scratch / "code")
    points = built["sweep"]["groups"][0]["points"]
    print(f"built {len(points)} tilings in {seconds:.1f} s on {torch.cuda.get_device_name()}")
    c, a, b = (4 * torch.rand(options.size, options.size, device="cuda") - 2 for _ in range(3))
    expected = (a.double() @ b.double()).float()
    launches = {}
    for point in points:
        name = name_of(point["values"])
        folder = scratch / "code" / name.replace("=", "-").replace(" ", "-")
        launches[name] = launcher(folder / "candidate.cubin", point["values"], [c, a, b])
        c.zero_()
        launches[name]()
        torch.testing.assert_close(c, expected, rtol=0, atol=0.01)
    return launches


def measure(
    launches: Launches, rounds: int, before: Callable[[], object] | None
) -> dict[str, float]:
    """Median microseconds, over shuffled rounds. By default, `before` is the same launch."""
    samples: dict[str, list[float]] = {name: [] for name in launches}
    events = {name: [torch.cuda.Event(enable_timing=True) for _ in range(2)] for name in launches}
    for _ in range(rounds):
        for name in random.sample(list(launches), len(launches)):
            (before or launches[name])()
            events[name][0].record()
            launches[name]()
            events[name][1].record()
        torch.cuda.synchronize()
        for name, (start, stop) in events.items():
            samples[name].append(1e3 * start.elapsed_time(stop))
    return {name: statistics.median(times) for name, times in samples.items()}


def true_times(launches: Launches, before: Callable[[], object] | None) -> dict[str, float]:
    times = measure(launches, 20, before)
    best = sorted(times, key=times.__getitem__)[:8]
    times |= measure({name: launches[name] for name in best}, 400, before)
    print("  " + "\n  ".join(f"{name}  {times[name]:.2f} us" for name in best))
    return times


def excess(pick: Pick, truth: dict[str, float]) -> float:
    return truth[pick.tiling] / min(truth.values()) - 1


def seconds_of(picks: list[Pick]) -> str:
    timing_s = statistics.median(pick.timing_s for pick in picks)
    whole_s = statistics.median(pick.whole_s for pick in picks)
    return f"timing {timing_s:.2f} s, whole {whole_s:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workbench", type=Path, default=FOLDER.parent / "build" / "workbench")
    parser.add_argument("--size", type=int, default=1536, help="a multiple of 128")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--peer-runs", type=int, default=10)
    parser.add_argument("--raw", type=Path, help="a JSON file for all samples")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        launches = load_tilings(options, scratch)
        # do_bench empties the L2 cache before each launch, so it is held to such times.
        eviction = torch.empty(256 << 20, dtype=torch.uint8, device="cuda")
        print("the fastest, with a warm cache and then with a cold one:")
        truths = {
            "sweep": true_times(launches, None),
            "do_bench": true_times(launches, eviction.zero_),
        }
        picks: dict[str, list[Pick]] = {"sweep": [], "do_bench": []}
        turns = [
            ("sweep", functools.partial(pick_by_sweep, options, scratch, 1 + i))
            for i in range(options.runs)
        ]
        peer = [("do_bench", functools.partial(pick_by_do_bench, launches))] * options.peer_runs
        for tool, choose in turns[:1] + peer[:1] + turns[1:] + peer[1:]:
            picks[tool].append(pick := choose())
            print(f"{tool:9}{pick.tiling}  +{excess(pick, truths[tool]):.2%}  {seconds_of([pick])}")
            if options.raw:
                raw = {name: [asdict(one) for one in own] for name, own in picks.items()}
                options.raw.write_text(json.dumps({"truths": truths, "picks": raw}))
    for tool, own in picks.items():
        hits = sum(excess(pick, truths[tool]) <= 0.01 for pick in own)
        print(f"{tool}: within 1% in {hits} of {len(own)} runs; {seconds_of(own)}")


if __name__ == "__main__":
    main()
