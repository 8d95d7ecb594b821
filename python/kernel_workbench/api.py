"""`run`: from the user's description to a launch for each shape and configuration."""

import dataclasses
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from .check import check_launch
from .command import run_file, work_folder
from .errors import Error
from .launch import Baseline, Launch, Side, plain_launch
from .result import Result, summary_of
from .triton_launch import is_triton_kernel, triton_launches

Dimensions = int | Sequence[int] | Callable[..., int | Sequence[int]]


def run(
    source: Any,
    args: Sequence[Any] | Callable[..., Sequence[Any]] | None = None,
    *,
    grid: Dimensions | None = None,
    block: Dimensions | None = None,
    cluster: Dimensions | None = None,
    shared: int | Callable[..., int] | None = None,
    entry: str | None = None,
    defines: Mapping[str, object] | None = None,
    include: Sequence[str | os.PathLike[str]] | None = None,
    meta: Mapping[str, Any] | Callable[..., Mapping[str, Any]] | None = None,
    shapes: Iterable[Any] | None = None,
    reference: Callable[..., Any] | None = None,
    baseline: Any = None,
    rtol: float | None = None,
    atol: float | None = None,
    mode: Literal["static", "correct", "bench"] = "correct",
    explain: bool = False,
    device: Literal["auto", "gpu", "emu"] = "auto",
    arch: str | None = None,
    toolchain: str | None = None,
    compare: str | None = None,
    timeout: float | None = None,
    repeat: int | None = None,
    cold: bool = False,
    results_dir: str | os.PathLike[str] | None = None,
) -> Result:
    """Checks a kernel, and in bench mode times it. The arrays that it is given do not change.

    source: a .cu, .ptx, .cubin or .toml file, the text of CUDA or PTX, or a @triton.jit function.
    args: a value for each parameter, with the outputs marked by `out` or `inout`. Without it, the
        call is inferred.
    meta: the keyword arguments of a Triton launch, such as constexprs and num_warps.
    shapes: a run is made for each. `args`, `grid`, `block`, `cluster`, `shared` and `meta` may then
        be functions of the shape; a Triton kernel's `grid` stays a function of its `meta`.
    reference: gets copies of `args`, and returns what the outputs must hold.
    baseline: another source with the same parameters, or a `Baseline`.

    The others are the flags of `workbench run`. A wrong kernel is a result; a mistake in the call
    raises `Error`.
    """
    if reference is not None and not callable(reference):
        raise Error("`reference` takes a function; for known values, give lambda *_: expected")
    flags: dict[str, Any] = {"mode": mode, "explain": bool(explain), "rtol": rtol, "atol": atol}
    flags |= {"device": device, "arch": arch, "toolchain": toolchain, "compare": compare}
    flags |= {"timeout": timeout, "repeat": repeat, "cold": bool(cold), "results-dir": results_dir}
    side = Side(
        source,
        args,
        entry=entry,
        grid=grid,
        block=block,
        cluster=cluster,
        shared=shared,
        defines=defines,
        include=include,
        meta=meta,
    )
    if isinstance(source, str | os.PathLike) and os.fspath(source).endswith(".toml"):
        given = [*vars(side).values()][1:] + [shapes, reference, baseline]
        if any(value is not None for value in given):
            raise Error(f"{source} says how its kernel is called; to change that, run its source")
        with work_folder() as folder:
            return summary_of(run_file(Path(source).expanduser(), flags, folder))

    other = baseline if baseline is None or isinstance(baseline, Baseline) else Baseline(baseline)
    runs = []
    for shape in _shapes(shapes, side):
        ours = side if shape is None else _for_shape(side, shape)
        theirs = _only_launch(_for_baseline(other, ours, shape), flags) if other else None
        for launch in _launches(ours, flags):
            if results_dir is not None:
                launch.name += _label(shape) + _label(launch.config)
            for result in check_launch(launch, theirs, reference, flags):
                result.shape, result.config = shape, launch.config
                runs.append(result)
    return summary_of(runs)


def _label(value: Any) -> str:
    """Stored runs are compared by name, so each shape and configuration needs its own."""
    words = [] if value is None else re.findall(r"[A-Za-z0-9]+", str(value).replace("-", "m"))
    label = "".join(f"_{word}" for word in words)
    return label if len(label) <= 60 else f"{label[:50]}_{zlib.crc32(label.encode()):08x}"


def _shapes(shapes: Iterable[Any] | None, side: Side) -> list[Any]:
    if shapes is None:
        return [None]
    if not callable(side.args):
        raise Error("with `shapes`, `args` is a function that makes the arguments of one shape")
    if not isinstance(shapes, Iterable) or not (listed := list(shapes)):
        raise Error("`shapes` takes a list of at least one shape, such as [1, 37, 1000]")
    return listed


def _for_shape(side: Side, shape: Any) -> Side:
    names = ["args", "block", "cluster", "shared", "meta"]
    values = {}
    for name in names if is_triton_kernel(side.source) else [*names, "grid"]:
        if callable(function := getattr(side, name)):
            if isinstance(shape, Mapping):
                values[name] = function(**shape)
            else:
                values[name] = function(*(shape if isinstance(shape, tuple | list) else [shape]))
    return dataclasses.replace(side, **values)


def _for_baseline(baseline: Baseline, ours: Side, shape: Any) -> Side:
    own = {name: value for name, value in vars(baseline).items() if value is not None}
    if callable(baseline.args):
        own["args"] = baseline.args(*ours.args or ())
    source = own.setdefault("source", ours.source)
    inherited = dict(vars(ours))
    if source is not ours.source:
        del inherited["entry"]  # The binary looks for the candidate's, or else takes the only one.
    if is_triton_kernel(source) != is_triton_kernel(ours.source):
        inherited = {"args": ours.args}
    side = Side(**inherited | own)
    side = side if shape is None else _for_shape(side, shape)
    if source is not ours.source:
        return side
    merged: dict[str, Any] = {
        name: {**getattr(ours, name), **getattr(side, name)}
        for name in ("defines", "meta")
        if isinstance(getattr(ours, name), Mapping) and isinstance(getattr(side, name), Mapping)
    }
    return dataclasses.replace(side, **merged)


def _launches(side: Side, flags: dict[str, Any]) -> Iterator[Launch]:
    if is_triton_kernel(side.source):
        wants_ptx = bool(flags["toolchain"] or flags["compare"])
        return triton_launches(side, flags["arch"], flags["device"], wants_ptx)
    return iter([plain_launch(side)])


def _only_launch(baseline: Side, flags: dict[str, Any]) -> Launch:
    launches = _launches(baseline, flags)
    first = next(launches)
    if next(launches, None):
        raise Error(
            "the baseline is autotuned, and must be one kernel; "
            "give Baseline(kernel.fn, meta=...) with the configuration that you mean"
        )
    return first
