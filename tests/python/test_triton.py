import inspect
import linecache

import kernel_workbench as wb
import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from kernel_workbench import triton_compiler
from triton.tools.tensor_descriptor import TensorDescriptor

X = np.arange(200, dtype=np.float32)


@triton.jit
def shift(y, x, step, n, amount=1.0, BLOCK: tl.constexpr = 128, EVEN: tl.constexpr = False):
    tl.static_assert(BLOCK > 16)
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at * step, mask=None if EVEN else at < n)
    tl.store(y + at, values + amount, mask=at < n)


@triton.jit
def product(c, a, b, side, TILE: tl.constexpr):
    b = tl.make_tensor_descriptor(b, [side, side], [side, 1], [TILE, TILE])
    c.store([0, 0], tl.dot(a.load([0, 0]), b.load([0, 0])).to(tl.float16))


@triton.jit
def choose(y, pair, nothing, flag, big):
    tl.static_assert(nothing is None)
    tl.store(y, tl.where(flag, tl.load(pair[0]) + pair[1] + big, 0))


def blocks(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)


def run(kernel, x, **options):
    args = [wb.out(np.empty_like(x)), x, x.strides[0] // x.itemsize, np.int32(len(x))]
    options = {"reference": lambda y, x, *_: x + 1, "grid": blocks, "device": "emu", **options}
    return wb.run(kernel, args, **options)


def test_it_is_specialised_as_a_launch_is():
    before = triton.runtime.driver._active
    wide = {"BLOCK": 128, "num_warps": 1}
    results = [run(shift, x, meta=wide) for x in (X[:192], X[1:193], X[::-2])]
    assert all(results), results
    assert len({result.ours.code_hash for result in results}) == 3
    assert results[0].arch == "sm_90a" and triton.runtime.driver._active is before


def test_each_tuned_configuration_is_checked_with_its_heuristics():
    configs = [triton.Config({"BLOCK": size}) for size in (16, 32, 128)]
    careless = triton.heuristics({"EVEN": lambda args: args["x"].numel() % 32 == 0})(shift)
    tuned = triton.autotune(configs, key=["n"])(careless)
    result = run(tuned, X[:192])
    assert [(each.config["BLOCK"], each.verdict) for each in result.runs] == [
        (32, "PASS"),
        (128, "CRASH"),
    ]
    assert "BLOCK=128" in result.reason and "buffer x" in result.reason
    assert result.finding.file.endswith("test_triton.py")
    assert "tl.load(x + at" in linecache.getline(__file__, result.finding.line)
    with pytest.raises(wb.Error, match="BLOCK is both in `meta` and autotuned"):
        run(tuned, X, meta={"BLOCK": 32})
    with pytest.raises(wb.Error, match="the baseline is autotuned"):
        run(shift, X, baseline=tuned)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_descriptors_from_the_host_and_from_the_kernel(arch):
    a, b, c = (torch.randint(-3, 4, (64, 64)).half() for _ in range(3))
    c, a = (TensorDescriptor.from_tensor(each, [64, 64]) for each in (c, a))
    result = wb.run(
        product,
        [wb.out(c), a, b, 64],
        meta={"TILE": 64},
        grid=1,
        arch=arch,
        device="emu",
        reference=lambda c, a, b, _: a @ b,
    )
    assert result and result.arch.startswith(arch), result
    assert torch.equal(result.outputs[0], a.base @ b)


def test_tuples_none_flags_and_wide_integers():
    args = [wb.out(torch.empty(1, dtype=torch.int64)), (torch.tensor([5]), -3), None, True, 2**40]
    result = wb.run(choose, args, grid=(1,), device="emu")
    assert result.verdict == "SKIPPED" and "nothing to compare with" in result.reason
    assert result.outputs[0].item() == 2**40 + 2


def test_oracles_other_than_a_reference():
    assert run(shift, X, reference=None, compare="interpreter").checked_against == "interpreter"
    rebuilt = run(shift, X, reference=None, compare="ptxas -O0")
    assert rebuilt.checked_against == "baseline" and "triton" in rebuilt.toolchain.name
    other = wb.Baseline(meta={"amount": 2.0})
    result = run(shift, X[:100], meta={"num_ctas": 2}, reference=None, baseline=other)
    assert (result.verdict, result.mismatch.count) == ("WRONG", 100)


def test_a_kernel_in_a_notebook_has_its_lines_shown(monkeypatch):
    cell, text = "/gone/é x/1234.py", inspect.getsource(shift.fn)
    monkeypatch.setitem(linecache.cache, cell, (len(text), None, text.splitlines(True), cell))
    names = {"triton": triton, "tl": tl, "__name__": __name__}
    exec(compile(text, cell, "exec"), names)
    finding = run(names["shift"], X, meta={"EVEN": True, "num_warps": 1}).finding
    assert (finding.file, finding.line) == ("1234.py", 5) and "tl.load" in finding.text


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"block": 128}, wb.Error, "takes no `block`"),
        ({"grid": None}, wb.Error, "needs `args` and `grid`"),
        ({"arch": "hopper"}, wb.Error, "'hopper' is no architecture"),
        ({"meta": {"BLOCK": 8}}, triton.CompilationError, "static_assert"),
        ({"meta": {"BLOK": 64}}, KeyError, "BLOK"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        run(shift, X, **options)


@triton.jit
def copy(y, x):
    at = tl.arange(0, 128)
    tl.store(y + at, tl.load(x + at))


def test_on_a_gpu_it_is_compiled_for_that_and_timed(monkeypatch):
    stand_in = wb.find_binary().with_name("stand-in")
    if not (stand_in / "libcuda.so.1").exists():
        pytest.skip("needs the stand-in for NVIDIA's driver, from `./dev test`")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(stand_in))
    monkeypatch.setenv("STAND_IN_SM", "86")
    monkeypatch.setattr(triton_compiler, "_arch_of_gpu", triton_compiler._arch_of_gpu.__wrapped__)
    x = X[:128]
    result = wb.run(copy, [wb.out(np.empty_like(x)), x], grid=1, baseline=copy, mode="bench")
    assert result and (result.device, result.arch, result.speed.call) == ("gpu", "sm_86", "same")
    assert result.time_us == pytest.approx(2, rel=0.1)
    assert f"{result.time_us:.3f} µs" in result._repr_html_()
