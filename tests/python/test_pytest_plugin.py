"""The plugin, in a pytest of its own."""

import subprocess
import sys
from pathlib import Path

import pytest
from pytest_kernel_workbench import is_manifest

REPOSITORY = Path(__file__).parents[2]
ONE = """.version 8.0
.target sm_80
.address_size 64
.visible .entry one(.param .u64 y) {
  .reg .u64 %y;
  ld.param.u64 %y, [y];
  st.global.u32 [%y], 1;
  ret;
}
"""
CALL = """source = "one.ptx"
block = 1
args = ["out:u32[1]"]
reference = "function reference(y) y[0] = {} end"
"""


def run_pytest(folder, files, *flags):
    for name, text in files.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "pytest", "-p", "pytest_kernel_workbench", "-vrs", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_each_outcome(tmp_path):
    files = {
        "one.ptx": ONE,
        "right.toml": CALL.format(1),
        "wrong.toml": CALL.format(2),
        "newer.toml": CALL.format(1) + 'min_arch = "sm_90"',
        "broken.toml": CALL.format(1) + "grid = [",
        "ruff.toml": "line-length = 100",
    }
    text = run_pytest(tmp_path, files, "--workbench-flags=--device emu --arch sm_80")
    for words in (
        "right.toml::right PASSED",
        "wrong.toml::wrong FAILED",
        "got 1, expected 2",
        "one.ptx:7: st.global.u32",
        "SKIPPED [1] newer.toml:1: newer: ",
        "broken.toml::broken ERROR",
        "broken.toml:5",
        "1 failed, 1 passed, 1 skipped, 1 error",
    ):
        assert words in text, text
    assert not (tmp_path / "results").exists()


def test_a_missing_host_compiler_is_an_error_and_no_skip(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    files = {
        "one.cu": "#include <vector>\n__global__ void one(unsigned* y) { *y = 1; }",
        "one.toml": CALL.format(1).replace(".ptx", ".cu"),
    }
    assert " 1 error in" in run_pytest(tmp_path, files)


def test_another_project_loads_nothing_more(tmp_path):
    test = "import sys\ndef test(): assert not {'numpy', 'kernel_workbench'} & set(sys.modules)"
    assert "1 passed in" in run_pytest(tmp_path, {"test_it.py": test, "pyproject.toml": ""})


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ('source = "a.cu"', "utf-8-sig", True),
        ("# é\r\nsource='a b.PTX'\r\n", "utf-16", True),
        ('source = "a.cu', "utf-8", True),
        ('args = ["inout:bf16[4]"]', "utf-8", True),
        ('[package]\nname = "a"\nsource = "a.cube"', "utf-8", False),
        ('[tool.coverage]\nsource = ["src"]', "utf-8", False),
        ('description = "x"\nargs = ["--out:file"]', "utf-8", False),
        ("not TOML \xff", "latin-1", False),
    ],
)
def test_what_counts_as_a_manifest(tmp_path, text, encoding, expected):
    (tmp_path / "k.toml").write_bytes(text.encode(encoding))
    assert is_manifest(tmp_path / "k.toml") == expected


def test_the_catalog_and_captures_are_manifests():
    for folder in ("kernels", "tests/data/captures"):
        files = list((REPOSITORY / folder).rglob("*.toml"))
        assert files and [file for file in files if not is_manifest(file)] == []
