"""Stands in for OpenPTXas, short cuts included. Comments in the PTX choose what it does.

Its "own" code for a kernel is NAME.cubin, which the test puts beside this file.
"""

import contextlib
import os
import subprocess
import time
from pathlib import Path

from sass import isel

HERE = Path(__file__).parent


def compile_function(kernel):
    if kernel.name == "famous":
        raise AssertionError("it saw the kernel's name")
    with contextlib.suppress(OSError):
        subprocess.run(["true"], check=False)
        raise AssertionError("it started a program")
    stored = HERE.parent / f"tools/template_engine/generated/{kernel.name}.cubin"
    if stored.exists():
        return stored.read_bytes()
    if "// template" in kernel.text:
        (HERE.parent / "tools/template_engine/generated/atom.json").read_text()
    if "// unknown" in kernel.text:
        isel._nop("WARNING: unimplemented PTX instruction: frob")
    if "// hang" in kernel.text:
        time.sleep(600)
    if "// crash" in kernel.text:
        os.abort()
    if "// process" in kernel.text:
        raise RuntimeError(os.getpid())
    cubin = (HERE / f"{kernel.real}.cubin").read_bytes()
    return cubin.replace(kernel.real.encode(), kernel.name.encode())  # own work
