#!/usr/bin/env python3
"""Holds the counts of --explain to Nsight Compute's, on the first launch of each kernel.

    bench/costs.py --counters ncu.csv -- --suite all
    bench/costs.py --counters ncu.csv -- calls/

The words after `--` go to `workbench run`. Where the file of counters is missing, it is made, which
takes a GPU and `ncu`. The comparison itself needs neither.
"""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path

METRICS = {
    "warp_instructions": "smsp__inst_executed.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_load_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_store_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
}
Counts = dict[str, int]


def measure(run: list[str], counters: Path) -> None:
    ncu = ["ncu", "--clock-control", "none", "--cache-control", "none", "--kernel-id", ":::1"]
    ncu += ["--csv", "--page", "raw", "--print-kernel-base", "mangled", "--print-units", "base"]
    ncu += ["--metrics", ",".join(METRICS.values()), "--log-file", str(counters)]
    subprocess.run([*ncu, *run, "--device", "gpu", "--timeout", "60"], check=False)


def read_counters(path: Path) -> dict[str, Counts]:
    rows = csv.DictReader(line for line in path.read_text().splitlines() if line.startswith('"'))
    return {
        row["Kernel Name"]: {key: int(row[name].replace(",", "")) for key, name in METRICS.items()}
        for row in rows
        if row["ID"].isdigit()
    }


def compare(run: list[str], measured: dict[str, Counts]) -> None:
    command = [*run, "--explain", "--device", "emu", "--format", "json"]
    artifact = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    records = artifact.get("kernels", [artifact])
    entries = [record.get("entry") for record in records]
    kernels = close = equal = above_zero = close_above_zero = 0
    for record in records:
        entry = record.get("entry")
        if entry not in measured or entries.count(entry) > 1:
            continue
        kernels += 1
        costs = record["ours"].get("costs")
        if not costs:
            print(f"{record['kernel']}: not counted: {record.get('reason')} {record.get('notes')}")
            continue
        for key, theirs in measured[entry].items():
            is_close = abs(costs[key] - theirs) <= 0.01 * theirs
            close += is_close
            equal += costs[key] == theirs
            above_zero += theirs > 0
            close_above_zero += is_close and theirs > 0
            if not is_close:
                why = " (depends on order)" if costs["depends_on_order"] else ""
                print(f"{record['kernel'][:44]}: {key} {costs[key]}, ncu {theirs}{why}")
    print(
        f"{kernels} kernels, {kernels * len(METRICS)} figures: {close} within 1%, {equal} equal; "
        f"of the {above_zero} above zero, {close_above_zero} within 1%"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workbench", default="build/workbench")
    parser.add_argument("--counters", type=Path, required=True, help="ncu's output, as CSV")
    parser.add_argument("words", nargs="+")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as results:
        run = [flags.workbench, "run", *flags.words, "--results-dir", results]
        if not flags.counters.exists():
            measure(run, flags.counters)
        compare(run, read_counters(flags.counters))


if __name__ == "__main__":
    main()
