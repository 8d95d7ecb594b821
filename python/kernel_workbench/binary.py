"""Finds the `workbench` binary."""

import os
import shutil
from pathlib import Path

from .errors import Error

VARIABLE = "WORKBENCH_BINARY"


def find_binary() -> Path:
    """The binary that WORKBENCH_BINARY names, or else the wheel's, or else the one on PATH."""
    if named := os.environ.get(VARIABLE):
        found = shutil.which(named)
        if not found:
            raise Error(f"{VARIABLE} is {named}, which is not a program; correct or unset it")
    else:
        found = _installed_binary() or shutil.which("workbench")
    if not found:
        raise Error(
            "the workbench binary was not found: install the kernel-workbench wheel, "
            f"put the binary on PATH, or set {VARIABLE} to it"
        )
    return Path(found).absolute()


def _installed_binary() -> str | None:
    from importlib import metadata  # It takes longer to import than the rest of the package.

    for distribution in metadata.distributions(name="kernel-workbench"):
        for file in distribution.files or []:
            if file.name == "workbench" and (found := shutil.which(str(file.locate()))):
                return os.path.normpath(found)
    return None
