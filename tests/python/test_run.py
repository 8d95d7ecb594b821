import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import kernel_workbench as wb
import ml_dtypes
import numpy as np
import pytest
import torch

KERNELS = Path(__file__).with_name("kernels.cu")
X = np.arange(100, dtype=np.float32)
COPY = """.version 8.0
.target sm_80
.address_size 64
.visible .entry copy(.param .u64 y, .param .u32 word) {
  .reg .u64 %p; .reg .u32 %w;
  ld.param.u64 %p, [y]; ld.param.u32 %w, [word];
  st.global.u32 [%p+4], %w;  // <b>
  ret;
}
"""


@pytest.fixture(autouse=True)
def leaves_no_files(tmp_path, monkeypatch):
    folder = tmp_path / 'é "tmp", @1'
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.chdir(folder)
    yield
    assert not list(folder.iterdir())


def run(entry, args, **options):
    source = KERNELS.with_name("narrow.cu") if entry == "narrow" else KERNELS
    return wb.run(source, args, entry=entry, **{"block": 128, "device": "emu", **options})


def saxpy(n, a, x, y):
    return a * x + y


def test_a_pass_has_the_record_and_the_outputs_and_changes_no_array():
    def spoiling(n, a, x, y):
        y += a * x
        x[:] = -1
        return y

    x, y = X.copy(), np.ones((100,), np.float32)
    result = run("saxpy", [100, 2, x, wb.inout(y)], reference=spoiling)
    assert result and result.reason == "" and result.finding is None and result.time_us is None
    assert (result.checked_against, result.device) == ("reference", "emu") and result.ours.regs > 0
    assert np.array_equal(result.outputs[0], 2 * X + 1)
    assert np.array_equal(x, X) and (y == 1).all()
    assert pickle.loads(pickle.dumps(result)).record == result.record
    with pytest.raises(AttributeError, match="verdit"):
        _ = result.verdit


def test_a_mismatch_names_its_line_and_the_tolerance_can_allow_it():
    args = [np.int32(100), np.float32(2.01), X, wb.inout(np.zeros_like(X))]
    result = run("saxpy", args, reference=lambda n, a, x, y: 2 * x)
    assert not result and result.verdict == "WRONG" and result.mismatch.index == 1
    assert result.finding.file == str(KERNELS) and "SCALE * a" in result.finding.text
    assert result.outputs[0][1] == np.float32(2.01)
    assert run("saxpy", args, reference=lambda n, a, x, y: 2 * x, rtol=0.01)
    assert run("saxpy", args, reference=lambda n, a, x, y: 2 * x, atol=1.5)


def test_a_view_ends_where_its_elements_do_and_keeps_its_alignment():
    whole = np.zeros(256, np.float32)
    result = run("unguarded", [wb.out(whole[128:]), whole[:127]], reference=lambda y, x: y + 1)
    assert (result.verdict, result.finding.kind, result.outputs) == ("CRASH", "out_of_bounds", [])
    result = run("packed", [wb.out(whole[128:132]), whole[1:5]], block=1)
    assert result.finding.kind == "misaligned"


@pytest.mark.parametrize("library", [np.array, torch.tensor])
def test_strides_are_kept(library):
    x = library(np.arange(60, dtype=np.int32).reshape(20, 3))[:, 1]
    y = library(np.zeros(40, np.int32))[1::2]
    result = run("strided", [wb.out(y), 2, x, 3, 20], reference=lambda y, _, x, *__: x + 1)
    assert result, result
    assert type(result.outputs[0]) is type(y) and result.outputs[0].tolist() == (x + 1).tolist()


def test_a_store_to_a_gap_is_wrong():
    y, x = np.ones(9, np.int32)[::2], np.zeros(9, np.int32)
    result = run("strided", [wb.out(y), 1, x, 1, 9], reference=lambda *_: y)
    assert (result.verdict, result.mismatch.index, result.mismatch.count) == ("WRONG", 1, 4)


def test_an_unwritten_element_of_a_view_is_not_taken_for_an_expected_nan():
    view = np.zeros(101, np.float32)[1:]
    expected = np.where(X < 32, X, np.float32("nan"))
    result = run("unguarded", [wb.out(view), X], block=32, reference=lambda *_: expected)
    assert result.verdict == "WRONG"


@pytest.mark.parametrize(("scale", "verdict"), [(1, "PASS"), (0, "SKIPPED"), (-1, "SKIPPED")])
def test_an_update_within_the_tolerance_must_still_be_made(scale, verdict):
    args = [100, np.float32(scale * 5e-6), X, wb.inout(X.copy())]
    result = run("saxpy", args, reference=lambda n, a, x, y: saxpy(n, np.float32(5e-6), x, y))
    assert result.verdict == verdict


def test_each_shape_is_stored_under_its_own_name(tmp_path):
    def arguments(n):
        return [n, 2.0, X[:n], wb.inout(X[:n].copy())]

    result = run("saxpy", arguments, shapes=[37, 100], reference=saxpy, results_dir=tmp_path / "r")
    assert [each.kernel for each in result.runs] == ["kernels_37", "kernels_100"]


def test_a_guessed_block_accuses_no_kernel():
    source = (
        "__global__ void twice(float* y, const float* x) { y[threadIdx.x] = 2 * x[threadIdx.x]; }"
    )
    result = wb.run(source, [wb.out(X.copy()), X], reference=lambda y, x: 2 * x)
    assert result.verdict == "SKIPPED" and "right in one of 100" in result.reason


def test_a_race_is_not_excused_by_a_block_of_one_thread():
    source = """__global__ void sum(float* y, const float* x) {
      for (int i = threadIdx.x; i < 100; i += blockDim.x) *y += x[i];
    }"""
    args = [wb.inout(np.zeros(1, np.float32)), X]
    assert wb.run(source, args, reference=lambda y, x: x.sum(keepdims=True)).verdict == "WRONG"


def test_reversed_broadcast_and_aliased_arrays():
    x = np.arange(20, dtype=np.int32)
    broadcast = np.broadcast_to(np.int32(7), 20)
    for args in (
        [wb.out(np.empty_like(x)), 1, x[::-1], -1, 20],
        [wb.out(np.empty_like(x)[::-1]), -1, broadcast, 0, 20],
        [wb.out(x), 1, x, 1, 20],
        [wb.out(x[::2]), 2, x[1::2], 2, 10],
    ):
        assert run("strided", args, reference=lambda y, _, x, *__: x + 1)
    x = np.zeros_like(x)
    shifted = run("strided", [wb.out(x[1:]), 1, x[:-1], 1, 19], block=1, grid=19)
    assert shifted.finding.kind == "race"


def test_bf16_and_fp8_in_both_libraries():
    x = torch.linspace(-4, 4, 128).to(torch.float8_e4m3fn)
    y, z = torch.empty(128, dtype=torch.bfloat16), torch.empty(128, dtype=torch.float8_e5m2)
    result = run(
        "narrow",
        [wb.out(y), wb.out(z), x, 3],
        reference=lambda y, z, x, a: ((a * x.float()).to(y.dtype), x.to(z.dtype)),
        rtol=0,
    )
    assert result and [output.dtype for output in result.outputs] == [y.dtype, z.dtype]

    x = x.float().numpy().astype(ml_dtypes.float8_e4m3fn)
    y, z = np.empty(128, ml_dtypes.bfloat16), np.empty(128, ml_dtypes.float8_e5m2)
    args = [wb.out(y), wb.out(z), x, ml_dtypes.bfloat16(3)]
    assert (
        run("narrow", args, reference=lambda *_: result.outputs, rtol=0).outputs[1].dtype == z.dtype
    )


def test_plain_numbers_take_the_types_of_their_parameters():
    values = [-(2**40), 255, 0.1, True]
    result = run("numbers", [wb.out(np.empty(5)), *values, None], block=1)
    assert result.outputs[0].tolist() == [*values, 1]


def test_a_struct_and_a_workspace():
    x = np.arange(9, dtype=np.int32)
    args = [wb.out(np.empty(1, np.int32)), (x, np.int16(9)), wb.scratch(np.empty_like(x))]
    assert run("total", args, block=1, reference=lambda _, span, __: span[0].sum(dtype=np.int32))


Y = wb.inout(np.ones_like(X))


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ([2.5, 2, X, Y], {}, "argument 0 is the number 2.5, but the kernel takes s32 for n"),
        ([2**31, 2, X, Y], {}, "2147483648, but the kernel takes s32"),
        ([100, 2, 0, Y], {}, "takes a pointer there"),
        ([np.int64(100), 2, X, Y], {}, "is 8 bytes, but saxpy takes 4"),
        ([100, 2, X], {}, "no argument is an output"),
        ([100, 2, Y], {}, "^kernels: saxpy takes 4 arguments, but 3 were given"),
        ([100, 2, X.astype(float), Y], {}, "^kernels: args_2 holds f64, but the kernel takes f32"),
        ([100, 2, X, wb.out(np.empty(100))], {}, "args_3 holds f64, but the kernel takes f32"),
        ([100, 2, X.astype(complex), Y], {}, r"args\[2\] holds complex128"),
        ([100, 2, X.astype(">f4"), Y], {}, r"args\[2\] holds >f4"),
        ([100, 2, [1.0], Y], {}, r"args\[2\] is of type list"),
        ([100, 2, X, wb.out(3)], {}, r"args\[3\] is marked out, but is of type int"),
        ([100, 2, wb.scratch(Y.value), Y], {}, "share memory, but only one is a workspace"),
        ([100, 2, X, Y], {"grid": 100 / 128}, "`grid` is 0.78125; give a whole number"),
        ([100, 2, X, Y], {"mode": "fast"}, "--mode"),
        ([100, 2, X, Y], {"shapes": [1]}, "`args` is a function"),
        (lambda n: [], {"shapes": []}, "at least one shape"),
        ([100, 2, X, Y], {"baseline": "gone.cu"}, "there is no file 'gone.cu'"),
        ([100, 2, X, Y], {"reference": lambda x: x}, r"test_run.py:\d+: .* cannot take the 4"),
        ([100, 2, X, Y], {"reference": lambda *_: None}, "returned None"),
        ([100, 2, X, Y], {"reference": lambda *_: (X, X)}, "returned 2 value"),
        ([100, 2, X, Y], {"reference": lambda *_: 1.0}, "returned a value of type float"),
        ([100, 2, X, Y], {"reference": lambda *_: X[1:]}, r"float32 of shape \(99,\), but args"),
        ([100, 2, X, Y], {"reference": lambda *_: np.ones(100)}, "returned float64"),
        ([100, 2, X, Y], {"reference": lambda n, a, x, y: y}, "an empty kernel would pass"),
    ],
)
def test_mistakes_are_named(args, options, message):
    with pytest.raises(wb.Error, match=message):
        run("saxpy", args, **options)


def test_a_reference_that_raises_keeps_its_traceback():
    def broken(n, a, x, y):
        return x[n]

    with pytest.raises(IndexError) as caught:
        run("saxpy", [100, 2, X, Y], reference=broken)
    assert caught.traceback[-1].name == "broken"


def test_of_several_shapes_the_first_failure_is_shown():
    result = run(
        "saxpy",
        lambda n: [n, 2, X[:n] + 1, wb.inout(np.zeros(n, np.float32))],
        shapes=[1, 37, {"n": 32}, (16,)],
        block=16,
        grid=lambda n: max(n // 16, 1),
        reference=saxpy,
    )
    assert [each.verdict for each in result.runs] == ["PASS", "WRONG", "PASS", "PASS"]
    assert result.shape == 37 and result.reason.startswith(
        "for shape 37: buffer args_3, element 32"
    )
    assert repr(result).startswith("PASS   kernels  shape 1\nWRONG  kernels  shape 37\n")


def test_a_baseline_may_have_its_own_launch_arguments_and_defines():
    x = np.tile(X[:64], 2)
    theirs = wb.Baseline(entry="saxpy", grid=4, block=32, args=lambda y, x: [128, 1, x, y])
    result = run("unguarded", [wb.inout(np.zeros_like(x)), x], baseline=theirs)
    assert result and result.checked_against == "baseline"
    doubling = wb.Baseline(defines={"SCALE": 2})
    assert run("saxpy", [100, 2, X, Y], baseline=doubling).verdict == "WRONG"
    with pytest.warns(UserWarning, match="the baseline failed"):
        result = run("saxpy", [100, 2, X, Y], baseline=doubling, reference=saxpy)
    assert result and result.ptxas_error.startswith("WRONG")


def test_explain_gives_the_costs():
    result = run("saxpy", [100, 2, X, Y], reference=saxpy, explain=True)
    assert (result.costs.global_load_sectors, result.costs.global_store_sectors) == (26, 13)
    assert "sectors" in repr(result)


def test_code_as_text_and_what_a_notebook_shows():
    result = wb.run(COPY, [wb.out(np.empty(1, np.uint32)), np.uint32(7)], block=1, device="emu")
    assert (result.finding.file, result.finding.line) == ("kernel.ptx", 7)
    assert "kernel.ptx:7: st.global" in repr(result) and "workbench-" not in repr(result)
    assert "// &lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert wb.run(COPY.replace("ret", "rot"), mode="static").verdict == "BUILD_FAIL"
    with pytest.raises(wb.Error, match="does not show that parameter's type"):
        wb.run(COPY, [wb.inout(np.zeros(2, np.float32)), 7], block=1)


def test_a_manifest_is_run_as_it_is_and_can_be_stored(tmp_path):
    (tmp_path / "copy.ptx").write_text(COPY)
    manifest = tmp_path / "copy.toml"
    manifest.write_text('block = 1\nargs = ["out:u32[2]", "u32=7"]\n')
    result = wb.run(manifest, device="emu", results_dir=tmp_path / "results")
    assert (
        result.checked_against == "interpreter" and len(list(tmp_path.glob("results/*.json"))) == 1
    )
    with pytest.raises(wb.Error, match="says how its kernel is called"):
        wb.run(manifest, block=2)


def test_bench_mode_on_the_emulator_warns_and_gives_no_time():
    with pytest.warns(UserWarning, match="nothing was timed") as caught:
        result = run("saxpy", [100, 2, X, Y], reference=saxpy, mode="bench")
    assert result and result.time_us is None and caught[0].filename == __file__


@pytest.mark.parametrize("tool", ["ptxas", "nvdisasm"])
def test_a_missing_tool_is_an_error(tool, tmp_path, monkeypatch):
    monkeypatch.setenv(f"WORKBENCH_{tool.upper()}", str(tmp_path / "gone"))
    monkeypatch.setenv("WORKBENCH_CACHE_DIR", str(tmp_path))
    with pytest.raises(wb.Error, match=f"WORKBENCH_{tool.upper()}"):
        wb.run(COPY, [wb.inout(np.zeros(2, np.uint32)), np.uint32(7)], block=1, device="emu")


def test_a_crash_of_the_binary_is_an_error(tmp_path, monkeypatch):
    (tmp_path / "crash").write_text("#!/bin/sh\nulimit -c 0\nkill -SEGV $$\n")
    (tmp_path / "crash").chmod(0o755)
    monkeypatch.setenv("WORKBENCH_BINARY", str(tmp_path / "crash"))
    with pytest.raises(wb.Error, match="was killed: Segmentation fault"):
        run("saxpy", [100, 2, X, Y])


def test_ctrl_c_ends_the_binary(monkeypatch):
    children = []

    class Interrupted(subprocess.Popen):
        def communicate(self):
            children.append(self)
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            return super().communicate()

    monkeypatch.setattr(subprocess, "Popen", Interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        run("forever", [wb.inout(np.zeros(1, np.int32))], timeout=100)
    signal.signal(signal.SIGINT, previous)
    assert children[0].returncode == -signal.SIGKILL


def test_importing_it_imports_neither_torch_nor_triton():
    code = "import kernel_workbench, sys; assert not {'torch', 'triton'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
