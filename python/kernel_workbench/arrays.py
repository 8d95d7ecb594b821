"""NumPy arrays and torch tensors, seen alike: as bits with a type, a layout and an address."""

import ctypes
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Error

# NumPy, ml_dtypes and torch agree on these names.
TYPES = {
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"int{bits}": f"s{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bool": "bool",
    "bfloat16": "bf16",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
}
FLOATS = ("e4m3", "e5m2", "bf16", "f16", "f32", "f64")


def is_tensor(value: object) -> bool:
    # Whoever has a tensor has imported torch.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_tensor(value)


def dtype_name(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def type_of(array: Any, label: str) -> str:
    if dtype_name(array) not in TYPES:
        raise Error(
            f"{label} holds {dtype_name(array)}, which has no type here; "
            f"convert it to, or view it as, one of {', '.join(TYPES)}"
        )
    return TYPES[dtype_name(array)]


def bits_of(array: Any) -> NDArray[Any]:
    """Its elements as unsigned integers in the host's memory, with the same strides."""
    unsigned = f"u{array.dtype.itemsize}"
    if not is_tensor(array):
        return np.asarray(array).view(unsigned)
    same_size = getattr(sys.modules["torch"], f"int{8 * array.dtype.itemsize}")
    tensor = array.detach().view(same_size)
    if tensor.device.type != "cpu" and tensor.numel() > 0:
        # A plain copy would close the gaps.
        shape, strides = tensor.shape, tensor.stride()
        length = 1 + sum((count - 1) * step for count, step in zip(shape, strides, strict=True))
        tensor = tensor.as_strided((length,), (1,)).cpu().as_strided(shape, strides)
    bits: NDArray[Any] = tensor.cpu().numpy().view(unsigned)
    return bits


def copy_of(array: Any) -> Any:
    return array.detach().clone() if is_tensor(array) else np.array(array)


@dataclass(frozen=True, eq=False)
class Array:
    """An argument that is passed as a pointer to its first element."""

    data: Any
    role: str  # in, out, inout or scratch
    label: str  # as the user knows it: args[2]
    type: str
    device: str
    address: int
    strides: tuple[int, ...]  # in bytes
    holder: Any = None  # Triton's descriptor or wrapper, where `data` came in one

    @staticmethod
    def of(data: Any, role: str, label: str, holder: Any = None) -> "Array":
        kind, size = type_of(data, label), data.dtype.itemsize
        if not is_tensor(data):
            device, address, strides = "cpu", data.ctypes.data, data.strides
        elif str(data.layout) == "torch.strided" and not (data.is_meta or data.is_nested):
            device, address = str(data.device), data.data_ptr()
            strides = tuple(step * size for step in data.stride())
        else:
            raise Error(f"{label} is a sparse, nested or meta tensor; pass a plain one")
        if any(step % size for step in (address, *strides)):
            raise Error(f"the elements of {label} are not aligned to their size; pass a copy")
        return Array(data, role, label, kind, device, address, strides, holder)

    @property
    def is_output(self) -> bool:
        return self.role in ("out", "inout")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def item_size(self) -> int:
        return int(self.data.dtype.itemsize)

    @property
    def start(self) -> int:
        """The lowest address of any element. With a negative stride, that is not the first's."""
        return self.address + sum(min(reach, 0) for reach in self._reaches())

    @property
    def end(self) -> int:
        return self.address + sum(max(reach, 0) for reach in self._reaches()) + self.item_size

    def _reaches(self) -> list[int]:
        return [(count - 1) * step for count, step in zip(self.shape, self.strides, strict=True)]

    def copy_span(self, target: NDArray[np.uint8]) -> None:
        """Copies what lies from `start` to `end`, the gaps included."""
        bits = bits_of(self.data)
        lowest = bits.ctypes.data + self.start - self.address
        ctypes.memmove(target.ctypes.data, lowest, min(target.size, self.end - self.start))

    def like(self, bits: NDArray[Any]) -> Any:
        """A copy of those bits as an array of this one's library, type and device."""
        copy = np.array(bits, order="C")
        if not is_tensor(self.data):
            return copy.view(self.data.dtype)
        tensor = sys.modules["torch"].from_numpy(copy.view(f"i{self.item_size}"))
        return tensor.view(self.data.dtype).to(self.data.device)
