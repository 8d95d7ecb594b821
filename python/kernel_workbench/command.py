"""Calls `workbench run` in a temporary folder, and reads its artifact."""

import contextlib
import json
import os
import re
import shutil
import tempfile
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .binary import call_binary, lacks_a_tool
from .errors import Error
from .result import Fields, Result

# The subfolders of a work folder.
SIDES = ("candidate", "baseline")
DATA = "data"

_TOKEN = os.urandom(6).hex()


@contextlib.contextmanager
def work_folder() -> Iterator[Path]:
    """A thread's folder keeps its name, since a build is cached under its source's path."""
    name = f"workbench-{_TOKEN}-{threading.get_native_id()}"
    folder = Path(tempfile.gettempdir(), name).absolute()
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def run_file(file: Path, flags: dict[str, Any], folder: Path) -> list[Result]:
    """A result for each of its kernels."""
    words = ["run"]
    for name, value in (flags | {"results-dir": flags["results-dir"] or folder}).items():
        if value is not None and value is not False:
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    done = call_binary([*words, "--", file])

    text, has_artifact, artifact = done.stdout.rpartition("\nartifact: ")
    complaint = _tidy(done.stderr, folder).strip().removeprefix("error: ")
    if not has_artifact:
        raise Error(complaint)
    document = _tidy(json.loads(Path(artifact.removesuffix("\n")).read_bytes()), folder)
    records = [Fields(document | each) for each in document.pop("kernels", [{}])]
    for record in records:
        if lacks_a_tool(record):
            raise Error(record["reason"])
    results = [Result(record, _tidy(text, folder)) for record in records]
    if complaint and all(results):
        warnings.warn(complaint, stacklevel=4)
    return results


def _tidy(value: Any, folder: Path) -> Any:
    """Takes out of its texts the folder, which will be gone, and the lines of our manifests."""
    if isinstance(value, dict):
        return Fields({key: _tidy(item, folder) for key, item in value.items()})
    if isinstance(value, list):
        return [_tidy(item, folder) for item in value]
    if not isinstance(value, str) or folder.name not in value:
        return value
    side = rf"{re.escape(str(folder))}/(?:{'|'.join(SIDES)})/"
    value = re.sub(rf"{side}([^/\n]*?)\.toml(?::\d+)?", r"\1", value)
    return re.sub(rf"{side}(?:\.\./{DATA}/)?", "", value)
