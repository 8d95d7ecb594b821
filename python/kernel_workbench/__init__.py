"""Check and time GPU kernels from Python, with the `workbench` binary."""

from .api import run
from .arguments import inout, out, scratch
from .binary import find_binary
from .errors import Error
from .launch import Baseline
from .result import Result

__all__ = ["Baseline", "Error", "Result", "find_binary", "inout", "out", "run", "scratch"]
