"""Turns a Triton launch into the binary's: its code, its shape and its parameters."""

import math
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .arguments import Spec, arrays_in, map_arrays, number_text, parse
from .arrays import Array, is_tensor
from .errors import Error
from .launch import Launch, Side, parse_args, whole_numbers
from .triton_compiler import assembler_for, choose_capability, compiling_for, unsaved_source

OLDEST = (3, 6)
RESERVED = ("null", "inf", "infinity", "nan", "true", "false")  # They name no buffer.


def is_triton_kernel(source: object) -> bool:
    # Whoever has a kernel has imported Triton.
    return isinstance(source, getattr(sys.modules.get("triton"), "KernelInterface", ()))


def triton_launches(side: Side, arch: str | None, device: str, wants_ptx: bool) -> Iterator[Launch]:
    """One for each configuration. Use each before the next is made, whose hook may write."""
    import triton

    if tuple(map(int, re.findall(r"\d+", triton.__version__)[:2])) < OLDEST:
        raise Error(f"Triton {triton.__version__} is too old; install 3.6 or later")
    for name in ("block", "cluster", "shared", "entry", "defines", "include"):
        if getattr(side, name) is not None:
            raise Error(f"a Triton kernel takes no `{name}`; give num_warps and the like in `meta`")
    if side.grid is None or side.args is None:
        raise Error("a Triton kernel needs `args` and `grid`, as its launch does")
    if not isinstance(side.meta or {}, Mapping):
        raise Error('`meta` takes a dict, such as {"BLOCK": 1024, "num_warps": 8}')
    args = tuple(a.item() if isinstance(a, np.generic) else a for a in parse_args(side.args))
    meta = {name: parse(value, f"meta[{name!r}]") for name, value in (side.meta or {}).items()}
    capability = choose_capability(arch, device)

    dropped: Exception | None = None
    is_any_built = False
    for kernel, keywords, config in _configurations(side.source, args, meta, None):
        try:
            with compiling_for(kernel, capability):
                compiled = kernel.run(*_for_triton(args), grid=None, warmup=True, **_each(keywords))
        except triton.compiler.errors.CompileTimeAssertionFailure as error:
            dropped = error  # The autotuner drops it too.
            continue
        is_any_built = True
        launch = _launch_of(kernel, compiled, side.grid, args, keywords, wants_ptx)
        launch.config, launch.assembler = config, assembler_for(capability)
        yield launch
    if dropped and not is_any_built:
        raise dropped


class _Tensor(np.ndarray[Any, Any]):
    """A NumPy array with what Triton, heuristics and grids ask of a tensor."""

    def data_ptr(self) -> int:
        return int(self.ctypes.data)

    def numel(self) -> int:
        return self.size

    def element_size(self) -> int:
        return self.itemsize

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(step // self.itemsize for step in self.strides)
        return strides if axis is None else strides[axis]


def _for_triton(value: Any) -> Any:
    def tensor_of(array: Array) -> Any:
        if array.holder is not None:
            return array.holder
        return array.data if is_tensor(array.data) else array.data.view(_Tensor)

    return map_arrays(tensor_of, value)


def _each(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _for_triton(value) for name, value in keywords.items()}


def _configurations(
    kernel: Any, args: tuple[Any, ...], keywords: dict[str, Any], config: dict[str, Any] | None
) -> Iterator[tuple[Any, dict[str, Any], dict[str, Any] | None]]:
    """Looks through autotune and heuristics: the jitted function, its keywords, the tuned ones."""
    from triton.runtime import Autotuner, Heuristics, JITFunction

    if isinstance(kernel, JITFunction):
        yield kernel, keywords, config
        return
    if not isinstance(kernel, Autotuner | Heuristics):
        raise Error(
            f"a {type(kernel).__name__} cannot be compiled; "
            "give a @triton.jit function, made while TRITON_INTERPRET is not set"
        )
    named = dict(zip(kernel.arg_names, _for_triton(args), strict=False))
    if isinstance(kernel, Heuristics):
        keywords = dict(keywords)
        for name, heuristic in kernel.values.items():
            keywords[name] = heuristic(named | _each(keywords))
        yield from _configurations(kernel.fn, args, keywords, config)
        return
    kernel.nargs = named
    choices = kernel.prune_configs(_each(keywords))
    kernel.nargs = None
    for choice in choices:
        tuned = choice.all_kwargs()
        if clash := sorted(keywords.keys() & tuned.keys()):
            raise Error(
                f"{', '.join(clash)} is both in `meta` and autotuned; "
                "to check one configuration, run kernel.fn with all of its `meta`"
            )
        if choice.pre_hook:
            choice.pre_hook(named | _each(keywords) | tuned)
        yield from _configurations(kernel.fn, args, keywords | tuned, (config or {}) | tuned)


def _launch_of(
    kernel: Any,
    compiled: Any,
    grid: Any,
    args: tuple[Any, ...],
    keywords: dict[str, Any],
    wants_ptx: bool,
) -> Launch:
    metadata, ptx = compiled.metadata, compiled.asm["ptx"]
    bound = kernel.signature.bind(
        *args, **{k: keywords[k] for k in kernel.arg_names if k in keywords}
    )
    bound.apply_defaults()
    blocks = whole_numbers(grid(_each(bound.arguments)) if callable(grid) else grid, "grid")
    blocks[:1] = [count * metadata.num_ctas for count in blocks[:1]]

    descriptors = iter(getattr(metadata, "tensordesc_meta", None) or ())
    specs = [
        spec
        for name, value in bound.arguments.items()
        for spec in _specs(compiled.src.signature[name], value, descriptors)
    ]
    for size in (metadata.global_scratch_size, metadata.profile_scratch_size):
        specs.append([f"scratch:u8[{size * math.prod(blocks)}]" if size else "null"])

    keys = {"grid": blocks, "block": 32 * metadata.num_warps, "shared": metadata.shared}
    if metadata.num_ctas > 1:
        keys["cluster"] = metadata.num_ctas
    source = "kernel.ptx" if wants_ptx else "kernel.cubin"
    files = {source: ptx.encode() if wants_ptx else compiled.asm["cubin"], **unsaved_source(kernel)}
    arrays = {
        array: name if name.isascii() and name.lower() not in RESERVED else "buffer"
        for name, value in bound.arguments.items()
        for array in arrays_in(value)
        if any(array in spec for spec in specs)
    }
    arch = re.findall(r"^\.target (\w+)", ptx, re.MULTILINE)[0]
    return Launch(
        kernel.__name__, source, files, keys, args, specs, arrays, arch, checks_types=False
    )


def _specs(kind: Any, value: Any, descriptors: Iterator[Any]) -> Iterator[Spec]:
    """The parameters that an argument of that Triton type becomes: none, one or several."""
    if isinstance(kind, tuple):
        for each_kind, each in zip(kind, value, strict=True):
            yield from _specs(each_kind, each, descriptors)
    elif kind.startswith("tensordesc"):
        yield from _descriptor_specs(value, next(descriptors, None))
    elif kind.startswith("*"):
        if not isinstance(value, Array):
            raise Error(f"{value!r} cannot be passed as a pointer; pass an array or a tensor")
        yield [value]
    elif kind != "constexpr":
        ours = "bool" if kind in ("i1", "u1") else re.sub("^fp", "f", re.sub("^i", "s", kind))
        yield [f"{ours}={number_text(value, ours)}"]


def _descriptor_specs(array: Array, lowered: Mapping[str, Any] | None) -> Iterator[Spec]:
    descriptor = array.holder
    shape, strides = list(map(int, descriptor.shape)), list(map(int, descriptor.strides))
    is_nan = descriptor.padding == "nan"
    rounds = getattr(descriptor, "round_f32_to_tf32", None)  # Triton 3.6 has no such parameter.
    if lowered is None:
        # Before sm_90 there are no tensor maps, and the descriptor is taken apart.
        yield [array]
        yield from ([f"s64={number}"] for number in shape + strides)
        yield from ([f"bool={int(flag)}"] for flag in (is_nan, rounds) if flag is not None)
    elif rounds or lowered["fp4_padded"] or lowered.get("is_im2col"):
        raise Error(
            f"the descriptor {array.label} pads fp4, rounds to tf32 or serves im2col, which "
            "workbench cannot describe; record its launch on a GPU with `workbench capture`"
        )
    else:
        swizzle = (0, 32, 64, 128)[lowered["swizzle"]]
        options = f"shape={shape}, strides={strides}, box={list(lowered['block_size'])}"
        fill = "nan" if is_nan else "0"
        yield ["tensormap(", array, f", {options}, swizzle={swizzle}, fill={fill})"]
    yield from ([f"s32={length}"] for length in shape)
    yield from ([f"s64={stride}"] for stride in strides)
