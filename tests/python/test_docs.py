import re
import runpy
from pathlib import Path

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
