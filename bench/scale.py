#!/usr/bin/env python3
"""Measures `run` on many kernels and on large buffers, and how soon it obeys Ctrl-C.

    ./dev build && bench/scale.py [--peer ANOTHER_WORKBENCH]

Everything runs on the emulator, after a first run has filled the cache. It needs 4 GB of memory.
"""

import argparse
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PATIENCE_S = 300
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
KERNEL = """.visible .entry k{0}(.param .u64 y, .param .u64 x) {{
  .reg .b32 %r<4>; .reg .b64 %rd<3>;
  mov.u32 %r1, %tid.x; mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ntid.x;
  mad.lo.u32 %r1, %r2, %r3, %r1;
  ld.param.u64 %rd1, [y]; cvta.to.global.u64 %rd1, %rd1; mad.wide.u32 %rd1, %r1, 4, %rd1;
  ld.param.u64 %rd2, [x]; cvta.to.global.u64 %rd2, %rd2; mad.wide.u32 %rd2, %r1, 4, %rd2;
  ld.global.u32 %r2, [%rd2]; xor.b32 %r2, %r2, {0}; st.global.u32 [%rd1], %r2;
  ret;
}}
"""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    gigabytes: float
    exit_code: int


def workloads(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Each with the arguments of `run`."""

    def source(kernels: int) -> str:
        file = folder / f"{kernels}.ptx"
        file.write_text(HEADER + "".join(KERNEL.format(n + 1) for n in range(kernels)))
        return str(file)

    def run(threads: int, output: str, given: str) -> list[str]:
        launch = ["--grid", str(threads // 256), "--block", "256"]
        return [source(1), *launch, "--arg", f"out:{output}", "--arg", f"in:{given}"]

    for kernels in (500, 5000):
        yield f"{kernels:,} kernels, inferred", [source(kernels)]
    words = 250_000_128
    for kind in ("f32", "u32"):
        yield f"two 1 GB buffers of {kind}", run(words, *[f"{kind}[{words}]"] * 2)
    for kind in ("f32", "u32"):
        yield f"8 KiB of a 2 GiB {kind} input", run(2048, f"{kind}[2048]", f"{kind}[{2**29}]")


def measure(program: Path, words: list[str], folder: Path, stop_after: float) -> Cost:
    """Sends Ctrl-C at `stop_after`, if the run lasts that long."""
    flags = ["--compare", "ptxas -O1", "--device", "emu", "--timeout", str(PATIENCE_S)]
    start = time.perf_counter()
    child = subprocess.Popen(
        [program, "run", *words, *flags, "--results-dir", folder / "results"],
        env={**os.environ, "WORKBENCH_CACHE_DIR": str(folder / "cache")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child.pid, signal.SIGINT))
    signal.setitimer(signal.ITIMER_REAL, stop_after)
    _, status, usage = os.wait4(child.pid, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return Cost(
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * 1024 / 1e9,
        os.waitstatus_to_exitcode(status),
    )


def describe(program: Path, words: list[str], folder: Path, interruptions: int) -> str:
    measure(program, [*words, "--mode", "static"], folder, PATIENCE_S)
    measure(program, words, folder, 5)
    cost = measure(program, words, folder, PATIENCE_S)
    if cost.seconds >= PATIENCE_S:
        return f"over {PATIENCE_S} s"
    text = f"{cost.seconds:.2f} s, {cost.cpu_seconds:.1f} s of CPU, {cost.gigabytes:.2f} GB"
    moments = [cost.seconds * (n + 0.5) / interruptions for n in range(interruptions)]
    if waits := [measure(program, words, folder, at).seconds - at for at in moments]:
        text += f", Ctrl-C within {max(waits):.2f} s"
    return text + (f", exit {cost.exit_code}" if cost.exit_code else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workbench", type=Path, default=CHECKOUT / "build/workbench")
    parser.add_argument("--peer", type=Path, help="another build, measured beside it")
    parser.add_argument("--only", default="", help="the workloads whose name holds this")
    parser.add_argument("--interruptions", type=int, default=6, help="spread through each run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, words in workloads(folder):
            if options.only not in name:
                continue
            ours = describe(options.workbench, words, folder, options.interruptions)
            print(f"{name:<30}{ours}", flush=True)
            if options.peer:
                print(f"{'  the peer':<30}{describe(options.peer, words, folder, 0)}", flush=True)


if __name__ == "__main__":
    main()
