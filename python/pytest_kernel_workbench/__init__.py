"""Collects workbench's manifests as tests.

pytest loads this in every project, so it is a package of its own and imports nothing heavy.
"""

from __future__ import annotations

import re
from pathlib import Path

import pytest

SOURCE_ENDINGS = (".cu", ".cuh", ".ptx", ".cubin")
# The text is searched and not parsed, so that a manifest with a mistake in it is still reported.
NAMES_CODE = r"""(?m)^[ \t]*(source|cubin)[ \t]*=[ \t]*["'].*\.(?i:cuh?|ptx|cubin)\b"""
NAMES_OUTPUT = r"""["'](in)?out:([usf]\d+|bf16|e\dm\d|bool)\["""


def is_manifest(file: Path) -> bool:
    if file.suffix.lower() != ".toml" or file.name in ("pyproject.toml", "workbench.toml"):
        return False
    for ending in SOURCE_ENDINGS:
        if file.with_suffix(ending).exists() or file.with_suffix(ending.upper()).exists():
            return True
    try:
        text = file.read_bytes().decode("ascii", "ignore").replace("\0", "")  # UTF-16 too
    except OSError:
        return False
    return bool(re.search(NAMES_CODE, text) or re.search(NAMES_OUTPUT, text))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("workbench", "kernel manifests").addoption(
        "--workbench-flags",
        action="append",
        default=[],
        metavar="FLAGS",
        help="flags for `workbench run`, as in --workbench-flags='--device emu'",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "workbench: the check of a kernel's manifest")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if not is_manifest(file_path):
        return None
    from .manifest import ManifestFile

    return ManifestFile.from_parent(parent, path=file_path)
