#!/usr/bin/env python3
"""Measures what workbench promises on a real GPU, and prints one table.

    ./dev build workbench timing_trials && bench/gpu.py [PART...]

Needs nvcc and, for the parts `peer` and `triton`, a Python with PyTorch and Triton.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PARTS_FOLDER = Path(__file__).resolve().parent / "gpu"
CHECKOUT = PARTS_FOLDER.parent.parent
Rows = Iterator[tuple[str, str]]


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, text=True, stdout=subprocess.PIPE).stdout


def timed_run(options: argparse.Namespace, *words: object) -> tuple[Any, float]:
    """The JSON that a command prints, and its seconds from start to exit with nothing cached."""
    command = [str(word) for word in (options.build / "workbench", *words, "--format", "json")]
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        done = subprocess.run(
            command, text=True, capture_output=True, env=os.environ | {"WORKBENCH_CACHE_DIR": cache}
        )
        seconds = time.perf_counter() - start
    if not done.stdout:
        sys.exit(f"{' '.join(command)}\n{done.stderr}")
    return json.loads(done.stdout), seconds


def run(options: argparse.Namespace, *words: object) -> tuple[Any, float]:
    return timed_run(options, "run", *words, "--device", "gpu")


def verdict_of(record: Any) -> str:  # noqa: ANN401
    return f"{record['verdict']} {record.get('reason', '')}".strip()


def tally(values: Iterator[str]) -> str:
    return ", ".join(f"{count} {value}" for value, count in Counter(values).most_common())


def describe_ratios(ratios: list[float]) -> str:
    return f"ratio {statistics.mean(ratios):.4f}, sd {100 * statistics.stdev(ratios):.3f}%"


def miscompiles(options: argparse.Namespace) -> Rows:
    for name in ("absmax", "rot_sub64"):
        source = CHECKOUT / "kernels" / "known-bugs" / f"{name}.ptx"
        record, _ = run(options, source, "--compare", "ptxas -O0")
        yield f"{name}, no arguments given", verdict_of(record)


def catalog(options: argparse.Namespace) -> Rows:
    for level in range(4):
        suite, _ = run(options, "--suite", "all", "--toolchain", f"ptxas -O{level}")
        yield f"catalog at -O{level}", tally(record["verdict"] for record in suite["kernels"])
        for record in suite["kernels"]:
            if record["verdict"] != "PASS":
                yield f"  {record['kernel']}", verdict_of(record)


def write_copy_manifest(path: Path, entry: str, count: int) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f'source = {json.dumps(str(PARTS_FOLDER / "faults.cu"))}\nentry = "{entry}"\n'
        f"grid = {count // 256 + 1}\nblock = 256\n"
        f'args = ["out:u32[{count}]", "in:u32[{count}]", "u32={count}"]\n'
        'reference = "function reference(y, x, n) for i = 0, n - 1 do y[i] = x[i] end end"\n'
    )


def faults(options: argparse.Namespace) -> Rows:
    # The first overrun meets a canary, and the second an unmapped page.
    cases = [("overrun", 1000), ("overrun", 1024), ("endless", 1000), ("unwritten", 1000)]
    for index, (entry, count) in enumerate([*cases, ("race", 100_000)]):
        write_copy_manifest(Path("faults", f"{index}a_{entry}_{count}.toml"), entry, count)
        write_copy_manifest(Path("faults", f"{index}b_sound.toml"), "sound", count)
    records = run(options, "faults", "--timeout", 2)[0]["kernels"]
    records.sort(key=lambda record: record["kernel"])
    for broken, following in zip(records[::2], records[1::2], strict=True):
        yield broken["kernel"][3:], f"{verdict_of(broken)}; the next: {following['verdict']}"


def wall_times(options: argparse.Namespace) -> Rows:
    single = ("--kernel", "reduce_sum", "--toolchain", "ptxas", "--compare", "ptxas")
    seconds = [run(options, *single, "--mode", "bench")[1] for _ in range(3)]
    yield "one kernel, start to exit", f"{statistics.median(seconds):.2f} s"
    for mode in ("correct", "bench"):
        pair = ("--toolchain", "ptxas", "--compare", "ptxas -O0")
        suite, total = run(options, "--suite", "all", *pair, "--mode", mode)
        count = len(suite["kernels"])
        yield (
            f"suite, --mode {mode}",
            f"{total:.2f} s for {count}",
        )
    for label, cache in (("warm", []), ("cold", ["--cold"])):
        suite, _ = run(options, "--suite", "all", *single[2:], "--mode", "bench", *cache)
        speeds = [record["speed"] for record in suite["kernels"] if record.get("speed")]
        ratios = [speed["ratio"] for speed in speeds]
        calls = tally(speed["call"] for speed in speeds)
        yield f"catalog against itself, {label}", f"{describe_ratios(ratios)}: {calls}"


@dataclass
class Pair:
    """A comparison, as trials.cpp and triton_timer.py take it."""

    label: str
    entry: str
    block: int
    candidate: tuple[str, int]  # a cubin and its grid
    baseline: tuple[str, int]

    def words(self) -> list[object]:
        return [self.entry, self.block, *self.candidate, *self.baseline]


def cubin_of(steps: int) -> str:
    cubin = f"timed_{steps}.cubin"
    if not Path(cubin).exists():
        source = PARTS_FOLDER / "timed.cu"
        output_of("nvcc", "-cubin", "-arch=native", f"-DSTEPS={steps}", "-o", cubin, source)
    return cubin


def pairs(options: argparse.Namespace) -> list[Pair]:
    usual, longer = cubin_of(options.steps[0]), cubin_of(options.steps[1])
    return [
        Pair("2 us, itself", "chain", 128, (usual, 4), (usual, 4)),
        Pair("2 us, 1% more", "chain", 128, (longer, 4), (usual, 4)),
        Pair("100 us, itself", "copy", 256, (usual, 50_000), (usual, 50_000)),
        Pair("100 us, 1% more", "copy", 256, (usual, 50_500), (usual, 50_000)),
    ]


def describe_trials(text: str) -> str:
    trials = json.loads(text)
    return (
        f"{statistics.median(trial['time_us'] for trial in trials):.2f} us, "
        f"{describe_ratios([trial['ratio'] for trial in trials])}, "
        f"{statistics.mean(trial['cost_ms'] for trial in trials):.1f} ms a pair: "
        + tally(trial["call"] for trial in trials)
    )


def timing(options: argparse.Namespace) -> Rows:
    programs = (options.build / "timing_trials", options.build / "workbench")
    for pair in pairs(options):
        yield pair.label, describe_trials(output_of(*programs, options.trials, *pair.words()))


def peer(options: argparse.Namespace) -> Rows:
    program = (sys.executable, PARTS_FOLDER / "triton_timer.py", options.peer_trials)
    for pair in pairs(options):
        yield (
            f"do_bench_cudagraph: {pair.label}",
            describe_trials(output_of(*program, *pair.words())),
        )


def triton(options: argparse.Namespace) -> Rows:
    package = importlib.util.find_spec("triton")
    if package is None or package.origin is None:
        sys.exit("the part `triton` needs Triton: pip install triton")
    # Where there are two, the last by name is the newer, which takes all that the other does.
    its_ptxas = max(Path(package.origin).parent.glob("backends/nvidia/bin/ptxas*"))
    capability = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    sm = capability.split()[0].replace(".", "")
    kernels = json.loads(output_of(sys.executable, PARTS_FOLDER / "triton_kernels.py", ".", sm))
    for name, flags in kernels.items():
        record, _ = run(options, f"{name}.ptx", "--compare", its_ptxas, "--mode", "bench", *flags)
        text = verdict_of(record)
        if speed := record.get("speed"):
            times = [1e3 * record[side]["time_ms_stats"]["mean"] for side in ("ours", "ptxas")]
            text += ", {:.2f} us against {:.2f} us".format(*times)
            text += ", ratio {ratio:.4f} ({low:.4f} to {high:.4f}): {call}".format(**speed)
        versions = (record[key]["version"] for key in ("toolchain", "baseline_toolchain"))
        yield f"Triton's {name}, {' / '.join(versions)}", f"{text}; {record['class']}"


def resident_mib(pid: int) -> float:
    """Of a process and its children."""
    children = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    own = pages * os.sysconf("SC_PAGE_SIZE") / 2**20
    return own + sum(resident_mib(int(child)) for child in " ".join(children).split())


def stress(options: argparse.Namespace) -> Rows:
    write_copy_manifest(Path("rare", "once_in_500.toml"), "once_in_500", 1000)
    kernels = ("rare", "--suite", "core")
    rare, _ = timed_run(options, "stress", *kernels, "--passes", 5, "--gpu", 0, "--bail-on-fail")
    flips = (f"{flip['kernel']} at launch {flip['launch']}" for flip in rare["flips"])
    yield "stress, a failure in 500 launches", f"{rare['verdict']}: {', '.join(flips)}"

    words = ["stress", "--minutes", str(options.minutes), "--gpu", "0", "--format", "json"]
    with Path("stress.json").open("w") as out:
        child = subprocess.Popen([options.build / "workbench", *words], stdout=out)
        memory = []
        for _ in range(5):
            time.sleep(options.minutes * 60 / 5)
            memory.append(resident_mib(child.pid))
        child.wait()
    summary = json.loads(Path("stress.json").read_text())
    yield (
        f"stress, {summary['duration_s']:.0f} s",
        f"{summary['verdict']}: {summary['n_flips']} flips, {summary['baseline_pass_count']} of "
        f"{len(summary['kernels'])} kernels, {summary['launches']} launches, "
        f"{summary['launches'] / summary['duration_s']:.0f} a second",
    )
    yield "  MiB resident, at each fifth", ", ".join(f"{mib:.1f}" for mib in memory)
    yield "  last telemetry", Path(summary["telemetry_csv"]).read_text().splitlines()[-1]


PARTS: dict[str, Callable[[argparse.Namespace], Rows]] = {
    part.__name__: part
    for part in (miscompiles, catalog, faults, wall_times, timing, peer, triton, stress)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument(
        "--build", type=lambda text: Path(text).resolve(), default=CHECKOUT / "build"
    )
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--peer-trials", type=int, default=25)
    parser.add_argument(
        "--steps", type=int, nargs=2, default=[550, 560], help="chains of 2 us and of 1%% more"
    )
    parser.add_argument("--minutes", type=float, default=3, help="of stress")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    print(output_of("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.parts or PARTS:
            for label, result in PARTS[name](options):
                print(f"{label:<38}{result}", flush=True)


if __name__ == "__main__":
    main()
