"""Check and time GPU kernels from Python, with the `workbench` binary."""

from .binary import find_binary
from .errors import Error

__all__ = ["Error", "find_binary"]
