"""Finds and starts the `workbench` binary."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from .errors import Error

VARIABLE = "WORKBENCH_BINARY"
EXIT_INTERRUPTED = 130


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
    for distribution in metadata.distributions(name="kernel-workbench"):
        for file in distribution.files or []:
            if file.name == "workbench" and (found := shutil.which(str(file.locate()))):
                return os.path.normpath(found)
    return None


def call_binary(
    arguments: list[str | Path], environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Waits for it. However this ends, the binary has ended too."""
    command = [find_binary(), *arguments]
    try:
        child = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise Error(f"{command[0]} cannot be started: {error.strerror}; reinstall it") from None
    with child:
        try:
            out, err = map(os.fsdecode, child.communicate())
        finally:
            child.kill()  # Its compilers and its GPU worker go with it.
            child.wait()
    if child.returncode in (EXIT_INTERRUPTED, -signal.SIGINT):
        raise KeyboardInterrupt
    if child.returncode not in (0, 1, 2):
        code = child.returncode
        how = f"was killed: {signal.strsignal(-code)}" if code < 0 else f"exited with {code}"
        raise Error(f"{command[0]} {how}, so nothing was checked\n{err}".strip())
    return subprocess.CompletedProcess(command, child.returncode, out, err)


def lacks_a_tool(record: Mapping[str, Any]) -> bool:
    """Whether a build was begun, and the machine prevented it."""
    return record["build"] == "SKIPPED" and "stages" in record
