"""Calls the user's reference, and checks the form of what it returns."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .arguments import map_arrays
from .arrays import Array, copy_of, dtype_name, is_array
from .errors import Error


def evaluate(
    reference: Callable[..., Any], args: tuple[Any, ...], outputs: list[Array]
) -> dict[Array, Any]:
    """What each output must hold. What the reference raises is passed on as it is."""
    name = _describe(reference)
    _check_parameters(reference, name, args)
    returned = reference(*map_arrays(lambda array: copy_of(array.data), args))
    values = list(returned) if isinstance(returned, tuple | list) else [returned]
    if returned is None or len(values) != len(outputs):
        raise Error(
            f"{name} returned {'None' if returned is None else f'{len(values)} value(s)'}; "
            f"return an array for each output: {', '.join(array.label for array in outputs)}"
        )
    return {array: _fit(value, array, name) for array, value in zip(outputs, values, strict=True)}


def _describe(reference: Callable[..., Any]) -> str:
    code = getattr(reference, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}: the reference" if code else "the reference"


def _check_parameters(reference: Callable[..., Any], name: str, args: tuple[Any, ...]) -> None:
    if not inspect.isfunction(reference):
        return
    try:
        inspect.signature(reference, follow_wrapped=False).bind(*args)
    except TypeError as error:
        raise Error(
            f"{name} cannot take the {len(args)} of `args`: {error}; "
            "it gets them all, in order, and `*_` ignores the last ones"
        ) from None


def _fit(value: Any, output: Array, name: str) -> Any:
    if isinstance(value, np.generic):
        value = np.asarray(value)
    wanted = f"{dtype_name(output.data)} of shape {output.shape}"
    if not is_array(value):
        raise Error(
            f"{name} returned a value of type {type(value).__name__} for {output.label}; "
            f"return an array or a tensor, {wanted}"
        )
    shape = tuple(value.shape)
    is_lone_number = shape == () and set(output.shape) == {1}
    if dtype_name(value) != dtype_name(output.data) or not (
        shape == output.shape or is_lone_number
    ):
        raise Error(
            f"{name} returned {dtype_name(value)} of shape {shape}, "
            f"but {output.label} is {wanted}; convert or reshape one of them"
        )
    return value
