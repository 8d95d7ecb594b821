"""Has Triton compile as for a launch, with no GPU, and with lines that lead to the user's code."""

import contextlib
import functools
import hashlib
import json
import linecache
import os
import re
import threading
from collections.abc import Iterator
from typing import Any

from .binary import call_binary
from .errors import Error

_lock = threading.Lock()


def choose_capability(arch: str | None, device: str) -> int:
    arch = arch or (device != "emu" and _arch_of_gpu()) or "sm_90"
    if not (match := re.fullmatch(r"sm_(\d{2,3})[af]?", str(arch))):
        raise Error(f"{arch!r} is no architecture; write it like sm_90")
    return int(match[1])


@functools.cache
def _arch_of_gpu() -> str | None:
    parts = json.loads(call_binary(["doctor", "--format", "json"]).stdout)["parts"]
    gpus = [part["location"] for part in parts if part["name"] == "gpu" and part["found"]]
    return str(gpus[0].rpartition(" ")[2]) if gpus else None


def assembler_for(capability: int) -> str:
    from triton.backends.nvidia.compiler import get_ptxas

    return str(get_ptxas(capability).path)


class _Driver:
    """As much of a GPU's driver as Triton's binder and compiler ask for."""

    def __init__(self, capability: int) -> None:
        self.capability = capability

    def get_current_device(self) -> str:
        return f"workbench sm_{self.capability}"  # Triton keeps compiled kernels under this key.

    def get_current_stream(self, device: str) -> None:
        return None

    def get_current_target(self) -> object:
        from triton.backends.compiler import GPUTarget

        return GPUTarget("cuda", self.capability, 32)


@contextlib.contextmanager
def compiling_for(kernel: Any, capability: int) -> Iterator[None]:
    from triton import knobs
    from triton.runtime import driver

    with _lock, knobs.cache.scope(), knobs.runtime.scope():
        # Triton's cache ignores the file's name, and would give the lines of an earlier copy.
        digest = hashlib.sha256(os.fsencode(_file_of(kernel))).hexdigest()
        knobs.cache.dir = os.path.join(knobs.cache.dir, "workbench", digest[:16])
        users_hook = knobs.runtime.add_stages_inspection_hook
        knobs.runtime.add_stages_inspection_hook = functools.partial(_mend_stages, users_hook)
        previous = driver._active  # To read `active` would look for a GPU.
        driver.set_active(_Driver(capability))
        try:
            yield
        finally:
            driver.set_active(previous)


def _mend_stages(users_hook: Any, *arguments: Any) -> Any:
    """With no arguments, Triton asks for two additions to its cache's keys."""
    keys = users_hook(*arguments) if users_hook else ("", "")
    if arguments:
        stages = arguments[1]
        make_ptx = stages["ptx"]
        stages["ptx"] = lambda *inputs: _without_lines_of_assembly(make_ptx(*inputs))
    return keys


def _without_lines_of_assembly(ptx: str) -> str:
    """Triton 3.9 counts the lines of inline assembly, as a load is, on from the Python line."""
    return re.sub(
        r"// begin inline asm.*?// end inline asm",
        lambda block: re.sub(r"\n\s*\.loc\s.*", "", block[0]),
        ptx,
        flags=re.DOTALL,
    )


def _file_of(kernel: Any) -> str:
    return str(kernel.fn.__code__.co_filename)


def unsaved_source(kernel: Any) -> dict[str, bytes]:
    """A notebook's cell is in no file. The binary also looks for a source beside the code."""
    path = _file_of(kernel)
    if os.path.exists(path):
        return {}
    return {os.path.basename(path): "".join(linecache.getlines(path)).encode()}
