"""Lays arrays out in the binary's buffers. Arrays that overlap share one, as they share memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import FLOATS, Array, bits_of
from .errors import Error

# The widest access of a kernel, and what Triton specialises on. An address keeps its remainder.
ALIGNMENT = 16
# .npy has no code for these. The binary reads untyped elements as one of them.
UNTYPED = ("bf16", "e4m3", "e5m2")


@dataclass
class Buffer:
    name: str
    arrays: list[Array]

    def __post_init__(self) -> None:
        self.outputs = [array for array in self.arrays if array.is_output]
        self.first = (self.outputs or self.arrays)[0]
        self.start = min(array.start for array in self.arrays) // ALIGNMENT * ALIGNMENT
        self.count = -((self.start - max(a.end for a in self.arrays)) // self.first.item_size)
        for array in self.arrays:
            if (array.role == "scratch") != (self.first.role == "scratch"):
                self._refuse(array, "only one is a workspace; mark that one inout instead")
            if array.is_output and array.type != self.first.type:
                self._refuse(array, "they are outputs of two types; give each its own memory")

    def _refuse(self, array: Array, why: str) -> None:
        raise Error(f"{self.first.label} and {array.label} share memory, but {why}")

    @property
    def role(self) -> str:
        if not self.outputs:
            return self.first.role
        # An output with gaps is an `inout` that starts as poison, so that the gaps are checked too.
        is_whole = self.count == np.prod(self.first.shape)
        return "out" if is_whole and all(a.role == "out" for a in self.arrays) else "inout"

    def pointer_to(self, array: Array) -> str:
        offset = array.address - self.start
        return f"{self.name}+{offset} bytes" if offset else self.name

    def write(
        self, path: Path, path_in_spec: str, checks_type: bool, expected: Mapping[Array, Any]
    ) -> str:
        """Writes what it holds before the launch, and returns its spec."""
        kind = self.first.type
        # The binary holds a file's type against the kernel's, unless the spec names one.
        is_named = not checks_type or kind == "e5m2" or self.role == "scratch"
        if is_named and self.role in ("out", "scratch"):
            return f"{self.role}:{kind}[{self.count}]"
        memory = self._before()
        for array in self.outputs:
            if array in expected and all(other.role == "out" for other in self.arrays):
                # An element that is not written must not be right by chance.
                poison, values = self._place(memory, array), expected[array]
                poison[(poison == bits_of(values)) | (bits_of(values != values) != 0)] = 0
        self._save(path, memory)
        return f"{self.role}:{kind if is_named else ''}@{path_in_spec}"

    def write_expected(self, path: Path, expected: Mapping[Array, Any]) -> None:
        memory = self._before()
        for array in self.outputs:
            if array in expected:  # The others are the baseline's views of the same outputs.
                self._place(memory, array)[...] = bits_of(expected[array])
        self._save(path, memory)

    def read(self, path: Path, array: Array) -> Any:
        return array.like(self._place(np.load(path).view(np.uint8), array))

    def _before(self) -> NDArray[np.uint8]:
        # Any float of all ones is a NaN, which widens no tolerance and matches no stray store.
        poison = 0xFF if self.first.type in FLOATS else 0xA5
        memory = np.full(self.count * self.first.item_size, poison, np.uint8)
        for array in self.arrays:
            if not self.outputs:
                array.copy_span(memory[array.start - self.start :])
            elif array.role != "out":
                self._place(memory, array)[...] = bits_of(array.data)
        return memory

    def _place(self, memory: NDArray[np.uint8], array: Array) -> NDArray[Any]:
        offset = array.address - self.start
        return np.ndarray(array.shape, f"u{array.item_size}", memory.data, offset, array.strides)

    def _save(self, path: Path, memory: NDArray[np.uint8]) -> None:
        kind, size = self.first.type, self.first.item_size
        code = "V" if kind in UNTYPED else "i" if kind[0] == "s" else kind[0]
        with path.open("wb") as file:
            np.save(file, memory.view(f"{code}{size}"))


def lay_out(names: Mapping[Array, str]) -> dict[Array, Buffer]:
    """The buffer of each array that has elements, named after the first array in it."""
    order = {array: position for position, array in enumerate(names) if 0 not in array.shape}
    buffers: dict[Array, Buffer] = {}
    for group in _overlapping(order):
        group.sort(key=order.__getitem__)
        name = names[group[0]]
        while any(name == buffer.name for buffer in buffers.values()):
            name += "_"
        buffers.update(dict.fromkeys(group, Buffer(name, group)))
    return buffers


def _overlapping(arrays: Iterable[Array]) -> list[list[Array]]:
    groups: list[list[Array]] = []
    end = ("", 0)
    for array in sorted(arrays, key=lambda array: (array.device, array.start)):
        if (array.device, array.start) >= end:
            groups.append([])
        groups[-1].append(array)
        end = max(end, (array.device, array.end))
    return groups
