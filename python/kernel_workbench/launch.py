"""One side's launch, as the user describes it and as the binary's manifest says it."""

import json
import operator
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .arguments import Spec, arrays_in, parse, spec_of
from .arrays import Array
from .errors import Error


@dataclass(frozen=True)
class Baseline:
    """A baseline that is launched in its own way. What is left out is the candidate's.

    `args` may be a function, which gets the candidate's arguments and returns its own.
    """

    source: Any = None
    args: Any = None
    entry: str | None = field(default=None, kw_only=True)
    grid: Any = field(default=None, kw_only=True)
    block: Any = field(default=None, kw_only=True)
    cluster: Any = field(default=None, kw_only=True)
    shared: Any = field(default=None, kw_only=True)
    defines: Mapping[str, object] | None = field(default=None, kw_only=True)
    include: Sequence[str | os.PathLike[str]] | None = field(default=None, kw_only=True)
    meta: Any = field(default=None, kw_only=True)


# The candidate is described by the same fields.
Side = Baseline


@dataclass
class Launch:
    name: str  # of its results
    source: str  # a path, or the name of one of `files`
    files: dict[str, bytes]  # to be written beside the manifest
    keys: dict[str, Any]  # of the manifest
    args: tuple[Any, ...] = ()  # what the reference gets
    specs: list[Spec] | None = None  # None where the binary infers the call
    arrays: dict[Array, str] = field(default_factory=dict)  # with a name for each one's buffer
    arch: str | None = None  # where the code is for one only
    assembler: str | None = None  # the ptxas that it comes with
    checks_types: bool = True  # False where the code was made for the arrays' types
    config: dict[str, Any] | None = None  # Triton's autotuner's


def parse_args(args: Any) -> tuple[Any, ...]:
    if not isinstance(args, list | tuple):
        raise Error(
            f"`args` is of type {type(args).__name__}; give a list with one value for each "
            "parameter, or with `shapes` a function that returns one"
        )
    parsed: tuple[Any, ...] = parse(tuple(args), "args")
    return parsed


def whole_numbers(value: Any, name: str) -> list[int]:
    try:
        return [operator.index(n) for n in (value if isinstance(value, Sequence) else [value])]
    except TypeError:
        raise Error(f"`{name}` is {value!r}; give a whole number, or a tuple of them") from None


def plain_launch(side: Side) -> Launch:
    """Of CUDA, PTX or a cubin."""
    if side.meta:
        raise Error("`meta` is for a Triton kernel; for CUDA, give `defines`")
    keys: dict[str, Any] = {"entry": side.entry} if side.entry else {}
    for name in ("grid", "block", "cluster", "shared"):
        if (value := getattr(side, name)) is not None:
            numbers = whole_numbers(value, name)
            keys[name] = numbers[0] if len(numbers) == 1 else numbers
    if side.defines:
        if not isinstance(side.defines, Mapping):
            raise Error('`defines` takes a dict, such as {"TILE": 16}')
        keys["defines"] = [_definition(name, value) for name, value in side.defines.items()]
    folders = [side.include] if isinstance(side.include, str | os.PathLike) else side.include or []
    keys["include"] = [_existing(folder, "folder") for folder in folders]

    if file := _file_for_code(side.source):
        code = side.source if isinstance(side.source, bytes) else side.source.encode()
        launch = Launch("kernel", file, {file: code}, keys)
        keys["include"].append(os.getcwd())
    else:
        source = _existing(side.source, "file")
        launch = Launch(Path(source).stem, source, {}, keys)
    if side.args is not None:
        launch.args = parse_args(side.args)
        launch.specs = [spec_of(value, f"args[{i}]") for i, value in enumerate(launch.args)]
        launch.arrays = {a: "_".join(re.findall(r"\w+", a.label)) for a in arrays_in(launch.args)}
    return launch


def _definition(name: str, value: object) -> str:
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


def _file_for_code(source: Any) -> str | None:
    if isinstance(source, bytes):
        return "kernel.cubin"
    if not isinstance(source, str) or not re.search(r"\n|__global__\s", source):
        return None
    return "kernel.ptx" if re.search(r"^\W*\.version\s+\d", source, re.MULTILINE) else "kernel.cu"


def _existing(path: Any, kind: str) -> str:
    if not isinstance(path, str | os.PathLike):
        raise Error(
            f"a value of type {type(path).__name__} is no kernel; "
            "give a path, the text of CUDA or PTX, a cubin's bytes, or a @triton.jit function"
        )
    whole = os.path.abspath(os.path.expanduser(path))
    if not (os.path.isfile if kind == "file" else os.path.isdir)(whole):
        raise Error(f"there is no {kind} {os.fspath(path)!r}; paths start from {os.getcwd()}")
    return whole


def write_manifest(launch: Launch, folder: Path, keys: Mapping[str, Any]) -> Path:
    """`keys` are those that depend on the buffers."""
    folder.mkdir(exist_ok=True)
    for name, content in launch.files.items():
        (folder / name).write_bytes(content)
    table = {"source": launch.source, **launch.keys, **keys}
    path = folder / f"{launch.name}.toml"
    path.write_bytes(os.fsencode("".join(f"{k} = {_toml(v)}\n" for k, v in table.items())))
    return path


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
