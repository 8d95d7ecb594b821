"""A kernel's arguments: marking the outputs, and turning values into the binary's specs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import FLOATS, Array, is_array, type_of
from .errors import Error

# The text of an argument spec. An array stands where its pointer will be written.
Spec = Sequence[str | Array]


@dataclass(frozen=True)
class Marked:
    """An array with a role other than that of an input."""

    value: Any
    role: str


def out(array: Any) -> Marked:
    """The kernel writes every element, and reads none that it has not written."""
    return Marked(array, "out")


def inout(array: Any) -> Marked:
    """The kernel gets the array's values, and changes some or all of them."""
    return Marked(array, "inout")


def scratch(array: Any) -> Marked:
    """A workspace: it starts as garbage, and is not compared."""
    return Marked(array, "scratch")


def _tuple_like(model: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    return type(model)(*items) if hasattr(model, "_fields") else tuple(items)


def parse(value: Any, label: str) -> Any:
    """The value, with an Array in place of each array in it."""
    if isinstance(value, tuple):
        return _tuple_like(value, [parse(item, f"{label}[{i}]") for i, item in enumerate(value)])
    role, value = (value.role, value.value) if isinstance(value, Marked) else ("in", value)
    if is_array(value):
        return Array.of(value, role, label)
    if type(value).__module__.startswith("triton.") and is_array(getattr(value, "base", None)):
        return Array.of(value.base, role, label, holder=value)
    if role != "in":
        raise Error(
            f"{label} is marked {role}, but is of type {type(value).__name__}; "
            "only a NumPy array or a torch tensor can be"
        )
    return value


def arrays_in(value: Any) -> Iterator[Array]:
    if isinstance(value, Array):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from arrays_in(item)


def map_arrays(function: Callable[[Array], Any], value: Any) -> Any:
    if isinstance(value, tuple):
        return _tuple_like(value, [map_arrays(function, item) for item in value])
    return function(value) if isinstance(value, Array) else value


def number_text(value: Any, kind: str = "") -> str:
    is_float = kind in FLOATS if kind else isinstance(value, float)
    return repr(float(value)) if is_float else str(int(value))


def spec_of(value: Any, label: str, is_field: bool = False) -> Spec:
    """For a CUDA or PTX kernel. A plain number gets its type from the binary."""
    if isinstance(value, Array) and value.holder is None:
        return [value]
    if value is None:
        return ["null"]
    if isinstance(value, bytes):
        return ["bytes=" + value.hex()]
    if isinstance(value, np.generic):
        kind = type_of(value, label)
        return [f"{kind}={number_text(value, kind)}"]
    if isinstance(value, int | float):
        if is_field:
            raise Error(
                f"{label} is a field of a struct, so it needs a type, as numpy.int32(7) has"
            )
        return [number_text(value)]
    if isinstance(value, tuple):
        spec: list[str | Array] = []
        for i, field in enumerate(value):
            spec += [", " if spec else "", *spec_of(field, f"{label}[{i}]", is_field=True)]
        return ["{", *spec, "}"]
    name = type(value.holder if isinstance(value, Array) else value).__name__
    raise Error(
        f"{label} is of type {name}, which this kernel cannot take; "
        "pass an array, a number, None for a null pointer, or a tuple or bytes for a struct"
    )
