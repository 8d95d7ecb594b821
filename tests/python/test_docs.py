import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import kernel_workbench as wb
import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.filterwarnings("ignore:nothing was timed")
@pytest.mark.parametrize("page", ["python.md", "triton.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    text = (DOCS / page).read_text()
    for name, code in re.findall(r"`(\w+\.cu)`:\n\n```cuda\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(code)
    script = tmp_path / "example.py"
    script.write_text("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)))
    monkeypatch.chdir(tmp_path)
    assert runpy.run_path(str(script))["result"].device in ("emu", "gpu")


def test_the_commands_of_the_tutorial_print_what_it_shows(tmp_path):
    folder = shutil.copytree(DOCS / "tutorial", tmp_path / "tutorial")
    programs = {
        "workbench": [wb.find_binary()],
        "pytest": [sys.executable, "-m", "pytest", "-p", "pytest_kernel_workbench"],
    }
    # The page shows the emulator's output.
    environment = os.environ | {"WORKBENCH_PYTHON": sys.executable, "CUDA_VISIBLE_DEVICES": ""}
    blocks = re.findall(r"```console\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)
    steps = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    assert steps
    for step in steps:
        line, *shown = step.splitlines()
        command, _, target = line.partition(" > ")
        name, *words = shlex.split(command)
        done = subprocess.run(
            programs[name] + words, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == bool(re.search("WRONG|REGRESSION", step)), (
            done.stdout + done.stderr
        )
        if done.stdout.startswith("ptxas (") and not done.stdout.startswith("ptxas (13.0."):
            pytest.skip("the tutorial shows the output of CUDA 13.0")
        if target:
            (folder / target).write_text(done.stdout)
        for text in shown:
            assert " ".join(text.split()).removeprefix("...") in " ".join(done.stdout.split())
