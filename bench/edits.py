#!/usr/bin/env python3
"""Does `workbench run new.cu --baseline old.cu` give the true verdict with no arguments?

Each folder under edits/development and edits/held-out is a family: original.cu, right rewrites of
it, and pairs.toml. Every rewrite and every mutant is run against original.cu. pairs.toml holds:

    sizes = [{ n = 1000 }, { n = 3 }]
    args = ["out:f32[{n}] in:f32[{n}] s32={n}"]

    [original]                                    # one table for each .cu file
    launch = "--grid {cdiv(n, 256)} --block 256"  # how its author launches it
    multiple_of = 4                               # optional: a precondition on every size
    mutants.lost_guard = ["if (i < n)", ""]       # find, replace, and so on in turn

Braces hold Python expressions of the sizes and of FUNCTIONS. A pair's true calls are each entry of
`args` at each entry of `sizes`, rounded up to `multiple_of`. The labels are model-labelled, and
--verify checks them: a rewrite must pass all its true calls, and a mutant must fail one.
"""

import argparse
import itertools
import json
import random
import re
import shlex
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parent.parent
EDITS = ROOT / "bench" / "edits"
WORK = ROOT / "build" / "edits"
PARTS = ("development", "held-out")
FAILURES = ("WRONG", "CRASH", "TIMEOUT", "FLAKY")
TRUE, UNDECIDED, ERROR = "true", "undecided", "error"
FALSE_PASS, FALSE_ACCUSATION = "false PASS", "false accusation"
LEAST_DECIDED = 0.85
RUN_LIMIT_S = 300
# Three pairs a family, so that they share the build of its original.
QUICK = {
    "sum": ("shuffle", "original-lost_loop_barrier", "shuffle-lost_atomic"),
    "softmax": ("warp_online", "original-no_max", "block_per_row-scratch_reused"),
    "transpose": ("tiled", "original-swapped_sizes", "tiled-lost_barrier"),
    "histogram": ("privatised", "original-lost_atomic", "privatised-not_cleared"),
}


def cdiv(count: int, step: int) -> int:
    return -(-count // step)


def cycle(count: int, values: str) -> str:
    """`count` values for a buffer, repeating the comma-separated `values`."""
    return ",".join(itertools.islice(itertools.cycle(values.split(",")), count))


def offsets(rows: int, total: int) -> str:
    """The `rows` + 1 offsets that cut `total` elements into rows of uneven length."""
    chance = random.Random(total)
    cuts = sorted(chance.randint(0, total) for _ in range(rows - 1))
    return ",".join(map(str, [0, *cuts, total]))


def pack(layout: str, *fields: float) -> str:
    """A struct passed by value, in the notation of Python's `struct`."""
    return struct.pack(layout, *fields).hex()


FUNCTIONS = {function.__name__: function for function in (cdiv, cycle, offsets, pack)}


@dataclass(frozen=True)
class Pair:
    name: str
    is_right: bool
    new: Path
    old: Path
    flags: list[str]
    true_calls: list[list[str]]


@dataclass(frozen=True)
class Result:
    outcome: str
    detail: str
    command: list[str]
    seconds: float


def expand(template: str, sizes: dict[str, int]) -> list[str]:
    names: dict[str, object] = {"__builtins__": {}, **FUNCTIONS, **sizes}
    return re.sub(r"\{(.+?)\}", lambda field: str(eval(field[1], names)), template).split()


def true_call(args: str, launch: str, baseline_launch: str, sizes: dict[str, int]) -> list[str]:
    call = expand(launch, sizes) + expand(baseline_launch.replace("--", "--baseline-"), sizes)
    return call + [word for spec in expand(args, sizes) for word in ("--arg", spec)]


def mutate(name: str, source: str, edits: list[str]) -> str:
    """Any white space matches any other, so that formatting a kernel does not break its mutants."""
    for find, replacement in zip(edits[::2], edits[1::2], strict=True):
        pieces = re.split(r"\s+".join(map(re.escape, find.split())), source)
        if len(pieces) != 2:
            sys.exit(f"{name}: `{find}` occurs {len(pieces) - 1} times, and must occur once")
        source = replacement.join(pieces)
    return source


def write_source(path: Path, source: str) -> Path:
    if not path.exists() or path.read_text() != source:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    return path


def write_family(folder: Path) -> Iterator[Pair]:
    """Writes the sources to paths that never change, because builds are cached by their path."""
    versions = tomllib.loads((folder / "pairs.toml").read_text())
    all_sizes, all_args = versions.pop("sizes"), versions.pop("args")
    work = WORK / folder.relative_to(EDITS)
    old = write_source(work / "original.cu", (folder / "original.cu").read_text())
    for version, table in versions.items():
        step = table.get("multiple_of", 1)
        flags = ["--multiple-of", str(step)] if step > 1 else []
        rounded = [{key: cdiv(n, step) * step for key, n in each.items()} for each in all_sizes]
        calls = [
            true_call(args, table["launch"], versions["original"]["launch"], sizes)
            for sizes, args in itertools.product(rounded, all_args)
        ]
        source = (folder / f"{version}.cu").read_text()
        if version != "original":
            new = write_source(work / f"{version}.cu", source)
            yield Pair(f"{folder.name}/{version}", True, new, old, flags, calls)
        for mutant, edits in table.get("mutants", {}).items():
            name = f"{folder.name}/{version}-{mutant}"
            new = write_source(work / f"{version}-{mutant}.cu", mutate(name, source, edits))
            yield Pair(name, False, new, old, flags, calls)


def chosen_pairs(options: argparse.Namespace) -> list[Pair]:
    parts = PARTS if options.part == "all" else [options.part]
    folders = [file.parent for part in parts for file in sorted(EDITS.glob(f"{part}/*/pairs.toml"))]
    if options.quick:
        names = [f"{family}/{pair}" for family, pairs in QUICK.items() for pair in pairs]
        known = {pair.name: pair for f in folders if f.name in QUICK for pair in write_family(f)}
        return [known[name] for name in names]
    if options.only:
        folders = [folder for folder in folders if folder.name == options.only.split("/")[0]]
    pairs = [pair for folder in folders for pair in write_family(folder)]
    return [pair for pair in pairs if "/" not in options.only or pair.name == options.only]


def outcome_of(pair: Pair, output: str, errors: str) -> tuple[str, str]:
    try:
        record = json.loads(output)
    except json.JSONDecodeError:
        return ERROR, errors.strip() or "no record was printed"
    verdict = record.get("verdict")
    detail = f"{verdict}: {record['reason']}" if record.get("reason") else str(verdict)
    if not (record.get("ptxas") or {}).get("cubin_hash"):
        return ERROR, f"the baseline was not built; {detail}"
    if verdict == "PASS":
        return TRUE if pair.is_right else FALSE_PASS, detail
    if verdict in FAILURES:
        return FALSE_ACCUSATION if pair.is_right else TRUE, detail
    return UNDECIDED if verdict == "SKIPPED" else ERROR, detail


def run(options: argparse.Namespace, pair: Pair, flags: list[str]) -> Result:
    command = [str(options.workbench), "run", str(pair.new), "--baseline", str(pair.old), *flags]
    command += ["--device", options.device, "--seed", str(options.seed)]
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as results:
        full = [*command, "--format", "json", "--results-dir", results]
        try:
            done = subprocess.run(full, capture_output=True, text=True, timeout=RUN_LIMIT_S)
            outcome, detail = outcome_of(pair, done.stdout, done.stderr)
        except (OSError, subprocess.TimeoutExpired) as error:
            outcome, detail = ERROR, str(error)
    return Result(outcome, detail, command, time.monotonic() - start)


def check(options: argparse.Namespace, pair: Pair) -> Result:
    if not options.verify:
        return run(options, pair, pair.flags)
    passed = TRUE if pair.is_right else FALSE_PASS
    for call in pair.true_calls:
        result = run(options, pair, call)
        if result.outcome != passed:
            break
    return result


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--workbench", type=lambda path: Path(path).resolve())
    parser.add_argument("--part", choices=[*PARTS, "all"], default="development")
    subset = parser.add_mutually_exclusive_group()
    subset.add_argument("--only", metavar="FAMILY[/PAIR]", default="")
    subset.add_argument("--quick", action="store_true", help="a few development pairs, for CI")
    parser.add_argument("--verify", action="store_true", help="check the labels by the true calls")
    parser.add_argument("--seed", type=int, default=1, help="for generated inputs")
    parser.add_argument("--jobs", type=int, default=1, help="pairs that run at once")
    parser.add_argument("--device", default="emu")
    parser.add_argument("--verbose", action="store_true", help="list every pair")
    parser.set_defaults(workbench=ROOT / "build" / "workbench")
    options = parser.parse_args()
    if options.quick and options.part != "development":
        parser.error("--quick runs pairs of the development part")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    pairs = chosen_pairs(options)
    if not pairs:
        sys.exit(f"no pair matches `{options.only}` in --part {options.part}")
    outcomes: Counter[str] = Counter()
    seconds = {}
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda pair: check(options, pair), pairs)
        for pair, result in zip(pairs, results, strict=True):
            outcomes[result.outcome] += 1
            seconds[pair.name] = result.seconds
            if result.outcome != TRUE or options.verbose:
                print(f"{result.outcome}: {pair.name}: {result.detail}")
                print(f"    {shlex.join(result.command)}", flush=True)

    kernels, rewrites = len({pair.old for pair in pairs}), sum(pair.is_right for pair in pairs)
    print(f"{kernels} kernels, {rewrites} right rewrites, {len(pairs) - rewrites} wrong mutants")
    for outcome in (TRUE, UNDECIDED, FALSE_PASS, FALSE_ACCUSATION, ERROR):
        print(f"{outcomes[outcome]:6}  {outcome}")
    if options.verify:
        print(f"verified {outcomes[TRUE]} of {len(pairs)} labels")
        return 0 if outcomes[TRUE] == len(pairs) else 1
    false = outcomes[FALSE_PASS] + outcomes[FALSE_ACCUSATION]
    decided = outcomes[TRUE] + false
    median, slowest = statistics.median(seconds.values()), max(seconds, key=seconds.__getitem__)
    print(f"decided {decided} of {len(pairs)}: {decided / len(pairs):.1%}")
    print(f"a pair takes {median:.2f} s (median), and at worst {seconds[slowest]:.2f} s: {slowest}")
    return 1 if false or outcomes[ERROR] or decided < LEAST_DECIDED * len(pairs) else 0


if __name__ == "__main__":
    sys.exit(main())
