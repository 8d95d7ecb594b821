"""Manifests whose reference is a .py file, through the binary."""

import os
import subprocess
import sys
import venv

import pytest
from kernel_workbench import find_binary

ADD = """.version 8.0
.target sm_80
.address_size 64
.visible .entry add(.param .u64 y, .param .u64 x, .param .u32 n) {
  .reg .u64 %y, %x, %at; .reg .u32 %i, %n, %v; .reg .pred %past;
  ld.param.u64 %y, [y]; ld.param.u64 %x, [x]; ld.param.u32 %n, [n];
  mov.u32 %i, %tid.x;
  setp.ge.u32 %past, %i, %n;
  @%past ret;
  mul.wide.u32 %at, %i, 4;
  add.u64 %x, %x, %at; add.u64 %y, %y, %at;
  ld.global.u32 %v, [%x];
  add.u32 %v, %v, %n;
  st.global.u32 [%y], %v;
  ret;
}
"""
SIZED = 'args = ["out:u32[N]", "in:u32[N]", "u32=N"]\n[sizes]\nN = [6, 1, 32]\n'
HEAD = "import numpy as np\ndef reference(y, x, n):\n    "


@pytest.fixture
def check(tmp_path):
    folder = tmp_path / "é k"
    folder.mkdir()
    (folder / "add.ptx").write_text(ADD)
    (folder / "helper.py").write_text("def add(a, b):\n    return a + b\n")

    def run(reference, call=SIZED, flags=(), python=sys.executable):
        (folder / "add.toml").write_text(f'block = 32\nreference = "add.py"\n{call}')
        (folder / "add.py").write_text(reference, encoding="utf-8-sig", newline="\r\n")
        process = subprocess.run(
            [find_binary(), "run", "é k/add.toml", "--device", "emu", *flags],
            cwd=tmp_path,
            env={**os.environ, "WORKBENCH_PYTHON": python, "WORKBENCH_JOBS": "1"},
            capture_output=True,
            text=True,
        )
        assert not (folder / "__pycache__").exists()
        return process

    return run


def test_one_python_serves_every_size_and_its_prints_go_to_standard_error(check):
    process = check(
        "import os, helper\n"
        "def reference(y, x, n, *, N, block):\n"
        "    print(os.getpid(), block)\n"
        "    os.write(1, b'raw')\n"
        "    return helper.add(x, n).reshape(1, N)\n"
    )
    assert process.returncode == 0, process.stderr
    lines = process.stderr.splitlines()
    assert len(lines) == 3 and len(set(lines)) == 1 and lines[0].endswith("(32, 1, 1)")
    assert "raw" not in process.stdout


def test_a_changed_reference_changes_the_verdict(check):
    assert check(HEAD + "return x + n").returncode == 0
    process = check(HEAD + "return x - n")
    assert process.returncode == 1 and "mismatch" in process.stdout


def test_what_it_leaves_unwritten_the_kernel_must_too(check):
    reference = HEAD + "y[:5] = x[:5] + n\n    return y"
    call = 'args = ["out:u32[8]", "in:u32[8]", "u32={}"]'
    assert check(reference, call.format(5)).returncode == 0
    assert check(reference, call.format(6)).returncode == 1


def test_prepare_and_several_launches(check):
    process = check(
        "def prepare(*, x):\n    x[:] = 7\n"
        "def reference(*, y):\n    y[:] = 7 + 4 + 3\n    return y\n",
        '[buffers]\nx = "in:u32[4]"\nt = "scratch:u32[4]"\ny = "out:u32[3]"\n'
        '[[launch]]\nargs = ["t", "x", "u32=4"]\n[[launch]]\nargs = ["y", "t", "u32=3"]\n',
    )
    assert process.returncode == 0, process.stdout + process.stderr


def test_an_inner_pointer_to_bf16(check):
    process = check(
        HEAD + "assert x.dtype.name == 'bfloat16'\n    return x.view(np.uint32) + n",
        'args = ["out:u32[4]", "x + 2", "u32=4"]\n[buffers]\nx = "in:bf16[10]"',
    )
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (HEAD + "return 1 // 0", ["add.py:3: with N=6", "Traceback", "return 1 // 0", "ZeroDiv"]),
        (HEAD + "return x[1:]", ["add.py: ", "shape (5,)", "shape (6,)"]),
        (HEAD + "return x + 0.5", ["add.py: ", "float64", "uint32"]),
        (HEAD + "y[:] = x", ["returned None"]),
        (HEAD + "return y", ["an empty kernel would pass"]),
        (HEAD + "return (", ["add.py:3", "SyntaxError"]),
        (HEAD + "while True: pass", ["add.py:3", "did not finish in 0.2 s"]),
        (HEAD + "import os; os._exit(7)", ["add.py: ", "exited with 7"]),
        ("def other(): pass", ["it has no `reference`"]),
    ],
)
def test_a_mistake_is_the_users_error(check, reference, words):
    process = check(reference, flags=["--timeout", "0.2" if "while" in reference else "10"])
    assert process.returncode == 2 and process.stdout == ""
    assert all(word in process.stderr for word in words), process.stderr
    assert "workbench_reference" not in process.stderr


def test_a_missing_python_or_numpy_is_named(check, tmp_path):
    process = check(HEAD + "return x + n", python="no-python")
    assert process.returncode == 2 and "add.py needs Python with NumPy" in process.stderr
    venv.create(tmp_path / "empty", symlinks=True)
    process = check(HEAD + "return x + n", python=tmp_path / "empty/bin/python")
    assert process.returncode == 2 and "has no NumPy" in process.stderr
