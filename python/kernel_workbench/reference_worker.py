"""Evaluates the .py references of manifests for the binary, which holds a copy of this file.

A message on descriptor 3 is a u64 length, a line of JSON, and bytes. In a request those are the
case's buffers, and in an answer the parts that its JSON lists. See python_reference.cpp.
"""

import contextlib
import functools
import inspect
import io
import json
import os
import random
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arguments import map_arrays
from .arrays import TYPES, Array, bits_of, is_array
from .errors import Error
from .reference import evaluate

CHANNEL = 3
DTYPE_NAMES = {kind: name for name, kind in TYPES.items()}

Fields = dict[str, Any]
Part = tuple[str, int, NDArray[Any]]  # its kind, its buffer and its elements


class OutOfTime(BaseException):
    """`except Exception` in a reference must not catch it."""


def dtype_of(kind: str) -> np.dtype[Any]:
    if kind in ("bf16", "e4m3", "e5m2"):
        try:
            import ml_dtypes  # noqa: F401
        except ImportError:
            raise Error(f"NumPy has no {kind}; install ml_dtypes for {sys.executable}") from None
    return np.dtype(DTYPE_NAMES[kind])


def is_input(array: Array) -> bool:
    return array.role in ("in", "inout")


def own_if_input(array: Array) -> Any:
    return array.data if is_input(array) else array.data.copy()


@functools.cache
def load(file: str, text: str) -> ModuleType:
    module = sys.modules["__reference__"] = ModuleType("__reference__")
    module.__file__ = os.path.abspath(file)
    exec(compile(text, file, "exec"), vars(module))
    if not callable(getattr(module, "reference", None)):
        raise Error("it has no `reference`; define a function of that name")
    return module


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e9))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class Case:
    def __init__(self, request: Fields, body: memoryview) -> None:
        self.request = request
        self.buffers: list[Array] = []
        for buffer in request["buffers"]:
            data = np.frombuffer(body, dtype_of(buffer["type"]), buffer["count"]).copy()
            self.buffers.append(Array.of(data, buffer["role"], buffer["label"]))
            body = body[data.nbytes :]
        self.args = tuple(map(self._argument, request["arguments"]))
        self.outputs = {at: array for at, array in enumerate(self.buffers) if array.is_output}

    def _field(self, field: Fields) -> Any:
        if field["buffer"] is None:
            bits = np.array([field["bits"]], np.int64)
            return bits.view(dtype_of(field["type"]))[0]
        whole = self.buffers[field["buffer"]]
        start, rest = divmod(field["bits"], whole.item_size)
        if rest:
            raise Error(f"a pointer is inside an element of {whole.label}; make it a buffer of u8")
        return Array.of(whole.data[start:], whole.role, whole.label)

    def _argument(self, argument: Fields) -> Any:
        values = tuple(map(self._field, argument["fields"]))
        if argument["form"] == "value":
            return values[0]
        return bytes(values) if argument["form"] == "bytes" else values

    def _with_names(
        self, function: Callable[..., Any], value_of: Callable[[Array], Any]
    ) -> Callable[..., Any]:
        """Fills its keyword-only parameters with the sizes and buffers of those names."""
        known = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in self.request["constants"].items()
        }
        # Backwards, so that a name is the candidate's where the baseline has it too.
        for at, buffer in reversed(list(enumerate(self.request["buffers"]))):
            known[buffer["name"]] = self.buffers[at]
        names = {
            name: map_arrays(value_of, known[name])
            for name, parameter in inspect.signature(function).parameters.items()
            if parameter.kind == parameter.KEYWORD_ONLY and name in known
        }
        return functools.partial(function, **names)

    def _seed(self) -> None:
        random.seed(self.request["seed"])
        np.random.seed(self.request["seed"] % 2**32)

    def prepare(self, function: Callable[..., Any]) -> list[Part]:
        self._seed()
        if (
            self._with_names(function, own_if_input)(*map_arrays(own_if_input, self.args))
            is not None
        ):
            raise Error("`prepare` returned a value; have it change the inputs, as in x[:] = 1")
        return [("input", at, each.data) for at, each in enumerate(self.buffers) if is_input(each)]

    def _evaluate(self, function: Callable[..., Any]) -> dict[int, NDArray[Any]]:
        def flat(value: Any) -> Any:
            return value.reshape(-1) if is_array(value) else value

        def reference(*args: Any) -> Any:
            returned = self._with_names(function, lambda array: array.data.copy())(*args)
            return [*map(flat, returned)] if isinstance(returned, tuple | list) else flat(returned)

        self._seed()
        # As a partial it has no place of its own for messages to name.
        values = evaluate(functools.partial(reference), self.args, list(self.outputs.values()))
        return {at: bits_of(values[array]).flatten() for at, array in self.outputs.items()}

    def _poison(self, at: int, which: int) -> Any:
        bits = np.array([self.request["buffers"][at]["poison"][which]], np.int64)
        return bits.view(f"u{self.buffers[at].item_size}")[0]

    def expect(self, function: Callable[..., Any]) -> list[Part]:
        """As with a kernel, an element that keeps two different poisons was not written."""
        first = self._evaluate(function)
        parts: list[Part] = [("output", at, bits) for at, bits in first.items()]
        kept = {
            at: first[at] == self._poison(at, 0) for at in first if self.buffers[at].role == "out"
        }
        if any(mask.any() for mask in kept.values()):
            for at in kept:
                bits_of(self.buffers[at].data)[:] = self._poison(at, 1)
            second = self._evaluate(function)
            parts += [
                ("unwritten", at, kept[at] & (second[at] == self._poison(at, 1))) for at in kept
            ]
        return parts


def describe(error: BaseException, request: Fields) -> Fields:
    file, here = request["file"], os.path.dirname(__file__)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if os.path.dirname(frame.filename) != here]
    lines = [frame.lineno for frame in report.stack if frame.filename == file]
    if isinstance(error, SyntaxError) and error.filename == file:
        lines.append(error.lineno)
    if isinstance(error, Error):
        cause, _, hint = str(error).partition("; ")
    elif isinstance(error, OutOfTime):
        cause = f"the reference did not finish in {request['timeout_s']:g} s"
        hint = "look for an endless loop there, or raise --timeout"
    else:
        cause = "the reference raised an exception\n" + "".join(report.format()).rstrip()
        hint = "mend the reference; it gets all of `args` in order, and each buffer as a flat array"
    return {"place": f"{file}:{lines[-1]}" if lines else file, "error": cause, "hint": hint}


def answer(message: bytes) -> list[Any]:
    end = message.index(b"\n")
    request, printed = json.loads(message[:end]), io.StringIO()
    head: Fields = {}
    parts: list[Part] = []
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            module = load(request["file"], request["text"])
            case = Case(request, memoryview(message)[end + 1 :])
            with time_limit(request["timeout_s"]):
                if hasattr(module, "prepare"):
                    parts += case.prepare(module.prepare)
                parts += case.expect(module.reference)
    except BaseException as error:
        head, parts = describe(error, request), []
    head["printed"] = printed.getvalue()
    head["parts"] = [{"kind": kind, "buffer": at} for kind, at, _ in parts]
    line = json.dumps(head, ensure_ascii=False).encode(errors="replace") + b"\n"
    return [line, *(data.view(np.uint8) for _, _, data in parts)]


def main() -> None:
    """The argument is the folder of the references, whose modules they may import."""
    sys.path.insert(0, sys.argv.pop())
    os.set_inheritable(CHANNEL, False)
    with open(CHANNEL, "rb") as requests, open(CHANNEL, "wb", closefd=False) as answers:
        while length := requests.read(8):
            pieces = answer(requests.read(int.from_bytes(length, "little")))
            answers.writelines([sum(map(len, pieces)).to_bytes(8, "little"), *pieces])
            answers.flush()
