"""One launch to check: the files that the binary is given, and the outputs that are read back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .arrays import Array
from .buffers import Buffer, lay_out
from .command import DATA, SIDES, run_file, work_folder
from .errors import Error
from .launch import Launch, write_manifest
from .reference import evaluate
from .result import Result


def check_launch(
    launch: Launch,
    baseline: Launch | None,
    reference: Callable[..., Any] | None,
    flags: dict[str, Any],
) -> list[Result]:
    sides = [launch, baseline] if baseline else [launch]
    buffers = lay_out({array: name for side in sides for array, name in side.arrays.items()})
    outputs = [array for array in launch.arrays if array.is_output]
    if (launch.arrays or reference) and not any(array in buffers for array in outputs):
        raise Error(
            "no argument is an output with elements, so there is nothing to check; "
            "in `args`, mark what the kernel writes with out(array) or inout(array)"
        )
    for array in baseline.arrays if baseline else []:
        if array.is_output and array in buffers and not set(buffers[array].outputs) & set(outputs):
            raise Error(
                f"the baseline's {array.label} is an output that the candidate lacks; "
                "pass both the same array, or mark a workspace with scratch(array)"
            )
    expected = evaluate(reference, launch.args, outputs) if reference else None

    with work_folder() as folder:
        manifests = _write_manifests(sides, buffers, expected, folder)
        saves = outputs and flags["mode"] != "static"
        own = {
            "arch": next((side.arch for side in sides if side.arch), flags["arch"]),
            "baseline": manifests[1] if baseline else None,
            "save": folder if saves else None,
        }
        if launch.assembler and not flags["toolchain"]:
            own["toolchain"] = launch.assembler
            if baseline and not flags["compare"]:
                own["compare"] = baseline.assembler or "ptxas"
        results = run_file(manifests[0], flags | own, folder)
        if any(folder.glob("candidate.*.npy")):
            results[0].outputs = [_read_output(array, buffers, folder) for array in outputs]
    return results


def _read_output(array: Array, buffers: dict[Array, Buffer], folder: Path) -> Any:
    buffer = buffers.get(array)
    return buffer.read(folder / f"candidate.{buffer.name}.npy", array) if buffer else array.data


def _write_manifests(
    sides: list[Launch],
    buffers: dict[Array, Buffer],
    expected: dict[Array, Any] | None,
    folder: Path,
) -> list[Path]:
    (folder / DATA).mkdir()
    checks_types = all(side.checks_types for side in sides)
    specs, references = {}, {}
    for name, buffer in {buffer.name: buffer for buffer in buffers.values()}.items():
        specs[name] = buffer.write(
            folder / DATA / name, f"../{DATA}/{name}", checks_types, expected or {}
        )
        if expected and buffer.outputs:
            references[name] = f"../{DATA}/{name}.npy"
            buffer.write_expected(folder / DATA / f"{name}.npy", expected)

    def text_of(piece: str | Array) -> str:
        if isinstance(piece, str):
            return piece
        return buffers[piece].pointer_to(piece) if piece in buffers else "null"

    manifests = []
    for side, subfolder in zip(sides, SIDES, strict=False):
        keys: dict[str, Any] = {}
        if side.specs is not None:
            keys["args"] = ["".join(map(text_of, spec)) for spec in side.specs]
            used = [buffers[a].name for a in side.arrays if a in buffers]
            keys["buffers"] = {name: specs[name] for name in used}
        # Else the binary would give a baseline those of a Triton kernel.
        for name, default in (("cluster", 1), ("shared", 0)):
            if name in sides[0].keys and name not in side.keys:
                keys[name] = default
        if references and side is sides[0]:
            keys["reference"] = references
        manifests.append(write_manifest(side, folder / subfolder, keys))
    return manifests
