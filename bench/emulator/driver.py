"""Builds the kernels of programs.py, and runs them on a GPU through the driver, without workbench."""

import ctypes
import subprocess
from pathlib import Path

import programs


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

    def run(self, cubin: bytes, launches: int = 1) -> list[bytes]:
        """What `out` holds after each launch."""
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), cubin)
        self.call("cuModuleGetFunction", ctypes.byref(kernel), module, b"k")
        size = ctypes.c_size_t(len(self.data))
        parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, self.buffers))
        shape = (programs.GRID, 1, 1, programs.BLOCK, 1, 1)
        outputs = []
        for _ in range(launches):
            for buffer in self.buffers:
                self.call("cuMemcpyHtoD_v2", buffer, self.data, size)
            self.call("cuLaunchKernel", kernel, *shape, 0, None, parameters, None)
            output = ctypes.create_string_buffer(len(self.data))
            self.call("cuMemcpyDtoH_v2", output, self.buffers[0], size)
            outputs.append(output.raw)
        self.call("cuModuleUnload", module)
        return outputs


def build(folder: Path, seed: int, level: int = 3, arch: str = "sm_90") -> Path:
    ptx, cubin = folder / f"p{seed}.ptx.txt", folder / f"p{seed}.cubin"
    ptx.write_text(programs.program(seed))
    subprocess.run(["ptxas", f"-arch={arch}", f"-O{level}", "-o", cubin, ptx], check=True)
    return cubin
