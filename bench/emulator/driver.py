"""Builds the kernels of programs.py, and runs them through the GPU's driver alone."""

import ctypes
import os
import select
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import programs

LAUNCHES, PATIENCE_S = 3, 5


class Gpu:
    """After a fault, only a new process can use the GPU again."""

    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.data = programs.inputs()
        self.buffers = [ctypes.c_uint64(), ctypes.c_uint64()]
        for buffer in self.buffers:
            self.call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(len(self.data)))

    def call(self, name: str, *arguments: object) -> None:
        if error := getattr(self.cuda, name)(*arguments):
            raise RuntimeError(f"{name} gave error {error}")

    def run(self, cubin: bytes) -> set[bytes]:
        """What `out` holds after each of a few launches."""
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), cubin)
        self.call("cuModuleGetFunction", ctypes.byref(kernel), module, b"k")
        size = ctypes.c_size_t(len(self.data))
        parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, self.buffers))
        shape = (programs.GRID, 1, 1, programs.BLOCK, 1, 1)
        outputs = set()
        for _ in range(LAUNCHES):
            for buffer in self.buffers:
                self.call("cuMemcpyHtoD_v2", buffer, self.data, size)
            self.call("cuLaunchKernel", kernel, *shape, 0, None, parameters, None)
            output = ctypes.create_string_buffer(len(self.data))
            self.call("cuMemcpyDtoH_v2", output, self.buffers[0], size)
            outputs.add(output.raw)
        self.call("cuModuleUnload", module)
        return outputs


def serve() -> None:
    gpu = Gpu()
    for line in sys.stdin:
        outputs = gpu.run(Path(line.strip()).read_bytes())
        print(outputs.pop().hex() if len(outputs) == 1 else "-", flush=True)


def run_all(cubins: list[Path]) -> list[bytes | None]:
    """None for one that faults, hangs or varies. A process of its own runs them until then."""
    outputs: list[bytes | None] = []
    while len(outputs) < len(cubins):
        pipe, command = subprocess.PIPE, [sys.executable, __file__]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as server:
            assert server.stdin and server.stdout
            for cubin in cubins[len(outputs) :]:
                print(cubin, file=server.stdin, flush=True)
                is_ready = select.select([server.stdout], [], [], PATIENCE_S)[0]
                answer = server.stdout.readline().strip() if is_ready else ""
                outputs.append(None if answer in ("", "-") else bytes.fromhex(answer))
                if not answer:
                    break
            server.kill()
    return outputs


def build_all(folder: Path, seeds: range, level_of: Callable[[int], int]) -> list[Path]:
    def build(seed: int) -> Path:
        ptx, cubin = folder / f"p{seed}.ptx.txt", folder / f"p{seed}.cubin"
        ptx.write_text(programs.program(seed))
        command = ["ptxas", "-arch=sm_90", f"-O{level_of(seed)}", "-o", str(cubin), str(ptx)]
        subprocess.run(command, check=True)
        return cubin

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(build, seeds))


if __name__ == "__main__":
    serve()
