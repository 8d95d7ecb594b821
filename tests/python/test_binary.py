import kernel_workbench as wb
import pytest


def program(path):
    path.parent.mkdir(parents=True)
    path.write_text("#!/bin/sh\n")
    path.chmod(0o755)
    return path


def test_the_variable_comes_before_the_wheel_and_the_wheel_before_path(tmp_path, monkeypatch):
    monkeypatch.delenv("WORKBENCH_BINARY", raising=False)
    on_path = program(tmp_path / "path" / "workbench")
    monkeypatch.setenv("PATH", str(on_path.parent))
    assert wb.find_binary() == on_path

    installed = program(tmp_path / "venv" / "bin" / "workbench")
    info = tmp_path / "venv" / "site" / "kernel_workbench-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: kernel-workbench\nVersion: 1\n")
    (info / "RECORD").write_text("../bin/workbench,,\n")
    monkeypatch.syspath_prepend(info.parent)
    assert wb.find_binary() == installed

    named = program(tmp_path / "é x" / "mine")
    monkeypatch.setenv("WORKBENCH_BINARY", str(named))
    assert wb.find_binary() == named


def test_a_missing_binary_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_BINARY", str(tmp_path / "gone"))
    with pytest.raises(wb.Error, match="WORKBENCH_BINARY is .*gone, which is not a program"):
        wb.find_binary()
    monkeypatch.delenv("WORKBENCH_BINARY")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(wb.Error, match="binary was not found: install"):
        wb.find_binary()
