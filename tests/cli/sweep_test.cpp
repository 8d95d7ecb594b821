#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

// A block doubles TILE elements. With TILE=48 it does only some of them, and TILE=7 does not build.
void write_tiled() {
  write_file("k.cu", R"(#ifndef TILE
#define TILE 32
#endif
static_assert(TILE != 7, "no such tile");
extern "C" __global__ void twice(int* out, const int* in, int n) {
  for (int i = threadIdx.x; i < (TILE == 48 ? 40 : TILE); i += blockDim.x)
    if (const int at = blockIdx.x * TILE + i; at < n) out[at] = 2 * in[at];
}
)");
  const std::string call = R"toml(source = "k.cu"
grid = "cdiv(N, TILE)"
block = 32
args = ["out:s32[N]", "in:s32[N]", "s32=N"]
sizes = { N = 200, TILE = 32 }
)toml";
  write_file("call.toml", call);
  write_file("known.toml", call + R"(reference = '''
function reference(out, x, n)
  print("the reference ran")
  for i = 0, n - 1 do out[i] = 2 * x[i] end
end''')");
}

Outcome sweep(Words words, Words environment = {}) {
  words.insert(words.begin(), "sweep");
  // NVRTC is quick, but it would call into the stand-in driver.
  if (environment.empty() && std::ranges::count(words, "--toolchain") == 0)
    words.insert(words.end(), {"--toolchain", "nvrtc+ptxas"});
  return run_workbench(words, std::move(environment));
}

// "32 PASS 1, 48 WRONG | 64 PASS": each point's values, verdict and rank, by group.
std::string summary(Words words, int exit_code, Words environment = {}) {
  words.insert(words.end(), {"--format", "json"});
  const Outcome outcome = sweep(words, std::move(environment));
  EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
  Words groups;
  for (const Json& group : outcome.json()["sweep"]["groups"].items()) {
    Words points;
    for (const Json& point : group["points"].items()) {
      std::string& text = points.emplace_back();
      for (const auto& [name, value] : point["values"].members()) text += value.string() + " ";
      text += point["verdict"].string();
      if (point["rank"].is_number()) text += fmt::format(" {}", point["rank"].integer());
    }
    groups.push_back(join(points, ", "));
  }
  return join(groups, " | ");
}

TEST(Sweep, FillsInTheEntryOfAManifest) {
  write_file("t.cu",
             "template <int WIDTH> __global__ void fill(int* out) { for (int i = 0; i < WIDTH; "
             "++i) out[i] = 1; }");
  write_file("t.toml", R"(entry = "fill<{WIDTH}>"
block = 1
args = ["out:s32[4]"]
reference = "function reference(out) for i = 0, 3 do out[i] = 1 end end")");
  EXPECT_EQ(summary({"t.toml", "--vary", "WIDTH=4,3"}, 1), "4 PASS, 3 WRONG");
}

TEST(Sweep, AGuessedTypeSetsNoPointApart) {
  write_file("u.cu", R"(typedef float real;
extern "C" __global__ void relu(real* out, const real* in) {
  const real x = in[threadIdx.x];
  out[threadIdx.x] = BITS ? __int_as_float(__float_as_int(x) & 0x3fffffff) : fmaxf(x, 0);
})");
  EXPECT_EQ(summary({"u.cu", "--vary", "BITS=0,1", "--block", "64"}, 2), "0 SKIPPED, 1 SKIPPED");
}

TEST(Sweep, ListsWhatFailsAndGoesOn) {
  write_tiled();
  const Outcome outcome = sweep({"known.toml", "--vary", "TILE=48,7,0,32,64"});
  EXPECT_EQ(outcome.exit_code, 1);
  for (const char* part :
       {"TILE is a macro and a size", "WRONG (emulated)  TILE=48", "k.cu:4", "no such tile",
        "it divides by zero", "against the reference", "these pass: TILE=32, TILE=64",
        "2 passed, 2 failed, 1 skipped", "wavefronts", "do not say which point is fastest"})
    EXPECT_CONTAINS(outcome.out, part);
  EXPECT_EQ(outcome.err, "the reference ran\n");
  EXPECT_CONTAINS(run_workbench({"status"}).out, "known TILE=48");
}

TEST(Sweep, NamesNoWinnerWithoutAGpu) {
  write_tiled();
  EXPECT_EQ(
      summary({"known.toml", "--vary", "TILE=32,64", "--mode", "bench", "--device", "emu"}, 2),
      "32 PASS, 64 PASS");
}

TEST(Sweep, PointsThatDisagreeAreUndecidedUnlessOneIsTrusted) {
  write_tiled();
  EXPECT_EQ(summary({"call.toml", "--vary", "TILE=32,64"}, 0), "32 PASS, 64 PASS");
  EXPECT_EQ(summary({"call.toml", "--vary", "TILE=32,48,64"}, 2),
            "32 SKIPPED, 48 SKIPPED, 64 SKIPPED");
  EXPECT_EQ(summary({"call.toml", "--vary", "TILE=32,48,64", "--trust-first"}, 1),
            "32 PASS, 48 WRONG, 64 PASS");
}

TEST(Sweep, AnOracleMadeFromAPointIsNotEnough) {
  write_tiled();
  for (const char* oracle : {"--compare=interpreter", "--baseline=k.cu"})
    EXPECT_EQ(summary({"call.toml", "--vary", "TILE=48,32", oracle}, 2), "48 SKIPPED, 32 SKIPPED");
}

TEST(Sweep, InfersTheCallOfABareFile) {
  write_tiled();
  EXPECT_EQ(summary({"k.cu", "--vary", "TILE=32,64", "--vary", "n=100,300"}, 0),
            "32 100 PASS, 64 100 PASS | 32 300 PASS, 64 300 PASS");
  EXPECT_EQ(summary({"k.cu", "--vary", "TILE=48,32"}, 2), "48 SKIPPED, 32 SKIPPED");
}

TEST(Sweep, FindsEachTilesOwnBlockAndListsATileThatHasNone) {
  write_file("k.cu", R"(__global__ void staged(int* out, const int* in, int n) {
  __shared__ int tile[TILE];
  const int i = blockIdx.x * TILE + threadIdx.x;
  tile[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  if (i < n) out[i] = tile[threadIdx.x] + (tile[TILE - 1 - threadIdx.x] == 12345);
})");
  EXPECT_EQ(summary({"k.cu", "--vary", "TILE=64,128,2048"}, 0), "64 PASS, 128 PASS, 2048 SKIPPED");
  const std::string guessed = sweep({"k.cu", "--vary", "TILE=64,128"}).out;
  EXPECT_CONTAINS(guessed, "  block  ");
  EXPECT_CONTAINS(guessed, "no point is called fastest; give --block");
  EXPECT_FALSE(contains(sweep({"k.cu", "--vary", "TILE=64,128", "--block", "TILE"}).out, "guess"));
}

TEST(Sweep, KeepsProblemsApart) {
  write_tiled();
  EXPECT_EQ(summary({"known.toml", "--vary", "N=100,200", "--vary", "TILE=32,64", "--where",
                     "N / TILE > 1"},
                    0),
            "100 32 PASS | 200 32 PASS, 200 64 PASS");
  // On the same buffers, a smaller count is less work.
  for (const char* manifest : {"known.toml", "call.toml"})
    EXPECT_EQ(summary({manifest, "--arg", "2=s32=COUNT", "--vary", "COUNT=100,200"}, 0),
              "100 PASS | 200 PASS");
  // But an argument that follows from the tile excuses nothing.
  EXPECT_EQ(
      summary({"call.toml", "--arg", "2=s32=min(N, 5 * TILE + 39)", "--vary", "TILE=32,48"}, 2),
      "32 SKIPPED, 48 SKIPPED");
}

// Each block doubles up to `tile` elements, and adds `more`.
void write_run_time_tile() {
  write_file("k.ptx", R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 out, .param .u64 in, .param .u32 tile, .param .u32 more) {
  .reg .b32 %i, %t, %b, %v; .reg .b64 %at, %base; .reg .pred %idle;
  ld.param.u32 %v, [tile]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
  setp.ge.u32 %idle, %t, %v; @%idle ret;
  mad.lo.u32 %i, %b, %v, %t; mul.wide.u32 %at, %i, 4;
  ld.param.u64 %base, [in]; add.u64 %base, %base, %at; ld.global.u32 %v, [%base];
  ld.param.u32 %t, [more]; mad.lo.u32 %v, %v, 2, %t;
  ld.param.u64 %base, [out]; add.u64 %base, %base, %at; st.global.u32 [%base], %v; ret;
})");
  write_file("k.toml", R"(grid = 1
block = 64
args = ["out:s32[128]", "in:s32[128]", "s32=B", "s32=MORE"]
sizes = { B = 32, MORE = 0, FIRST = 0 }
)");
}

TEST(Sweep, AnArgumentThatFollowsTheLaunchExcusesNothing) {
  write_run_time_tile();
  for (const char* launch : {"--block=B", "--shared=B", "--grid=128/B"})
    EXPECT_EQ(summary({"k.toml", "--toolchain", "ptxas", "--vary", "B=48,32", launch}, 2),
              "48 SKIPPED, 32 SKIPPED");
  EXPECT_CONTAINS(sweep({"k.toml", "--toolchain", "ptxas", "--vary", "MORE=0,1"}).out,
                  "Nothing says that this is meant");
  EXPECT_CONTAINS(sweep({"k.ptx", "--toolchain", "ptxas", "--vary", "tile=48,64", "--block", "tile",
                         "--mode", "static"})
                      .out,
                  "the values of tile are not checked against each other");
}

TEST(Sweep, RunsABaselineAgainOnInputsThatWerePreparedOtherwise) {
  write_run_time_tile();
  write_file("k.toml", read_text("k.toml") + R"(reference = '''
function prepare(out, x) x[0] = FIRST end
function reference(out, x) for i = 0, 31 do out[i] = 2 * x[i] end end''')");
  const Outcome outcome = sweep({"k.toml", "--toolchain", "ptxas", "--compare", "ptxas -O0",
                                 "--vary", "FIRST=1,2,3", "--format", "json"},
                                {"WORKBENCH_JOBS=1"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_FALSE(contains(outcome.out, "ptxas_error")) << outcome.out;
}

TEST(Sweep, EachTypeOfAnUnmangledKernelIsAProblem) {
  write_file("k.cu", R"(extern "C" __global__ void k(T* out, const T* in, int n) {
  if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) out[i] = in[i] * 3;
})");
  EXPECT_EQ(summary({"k.cu", "--vary", "T=float,double,int", "--block", "32", "--arg", "n=64"}, 0),
            "float PASS | double PASS | int PASS");
}

TEST(Sweep, VariesLaunchesAndFlags) {
  write_tiled();
  EXPECT_EQ(summary({"known.toml", "--vary", "block=32,2048,64", "--strict"}, 1),
            "32 PASS, 2048 SKIPPED, 64 PASS");
  // Builds of one PTX have the interpreter to tell them apart.
  write_file("absmax.ptx", read_text(source_path("kernels/known-bugs/absmax.ptx")));
  const Outcome outcome = sweep({"absmax.ptx", "--toolchain", "ptxas -O{L}", "--vary", "L=0,1"});
  EXPECT_CONTAINS(outcome.out, "against the interpreter");
}

TEST(Sweep, SaysWhatChangesNothing) {
  write_tiled();
  const Outcome outcome =
      sweep({"known.toml", "--vary", "TLIE=16,64", "--vary", "env:UNREAD=0,1", "--mode", "static"});
  EXPECT_CONTAINS(outcome.out, "TLIE changes nothing");
  EXPECT_CONTAINS(outcome.out, "env:UNREAD changes nothing");
}

TEST(Sweep, RefusesBadInput) {
  write_tiled();
  const std::pair<Words, const char*> table[] = {
      {{"k.cu"}, "say what to vary"},
      {{"--kernel", "absmax", "--vary", "TILE=1,2"}, "TILE would change nothing"},
      {{"k.cu", "--vary", "toolchain=ptxas,ptaxs"}, "unknown toolchain"},
      {{"call.toml", "--vary", "TILE=32,64", "--entry", "thrice"}, "no kernel 'thrice'"},
  };
  for (const auto& [words, message] : table) {
    const Outcome outcome = sweep(words);
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_CONTAINS(outcome.err, message);
  }
}

// The stand-in for OpenPTXas gives wrong code until `is_mended`, a Python expression in `off`.
Outcome with_passes(std::string_view is_mended, const Words& words) {
  if (!fs::exists("stack")) {
    fs::copy(source_path("tests/stand_in/stack"), "stack", fs::copy_options::recursive);
    for (const auto& [name, value] : {std::pair("wrong", 2), std::pair("right", 1)}) {
      write_file("k.ptx", fmt::format(R"(.version 8.7
.target sm_120
.address_size 64
.visible .entry k(.param .u64 out) {{
  .reg .b64 %rd; ld.param.u64 %rd, [out]; st.global.u32 [%rd], {}; ret;
}})",
                                      value));
      run_cuda_tool({"ptxas", "-arch=sm_120", "k.ptx", "-o",
                     fmt::format("stack/openptxas/sass/{}.cubin", name)});
    }
    write_file("k.toml", "block = 1\nargs = ['out:u32[1]']");
  }
  write_file("stack/openptxas/sass/pipeline.py", fmt::format(R"py(import os, pathlib
_ptx_passes = [
    ("fold", None),
    ("unroll", None),
    ("fuse", None),
]
def compile_function(kernel):
    off = set(os.environ.get("OPENPTXAS_DISABLE_PASSES", "").split(","))
    return pathlib.Path(__file__).with_name("right.cubin" if {} else "wrong.cubin").read_bytes()
)py",
                                                             is_mended));
  return run_workbench(words, {"FORGE_WORKBENCH_STACK_ROOT=stack"});
}

TEST(WhyFail, NamesThePassesThatMendAKernel) {
  const std::pair<const char*, const char*> table[] = {
      {"off & {'fold', 'fuse'}", "it passes without fold, or without fuse\n"},
      {"off >= {'fold', 'fuse'}", "it passes without fold,fuse\n"},
      {"False", "no pass mends it"},
      {"True", "nothing to mend"},
  };
  for (const auto& [is_mended, answer] : table) {
    const Outcome outcome = with_passes(is_mended, {"why-fail", "k.toml"});
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_CONTAINS(outcome.out, answer);
  }
}

TEST(Sweep, TakesThePassesOfForgeWorkbench) {
  EXPECT_CONTAINS(with_passes("'fuse' in off", {"sweep", "k.toml", "--passes", "fold,fuse"}).out,
                  "these pass: env:OPENPTXAS_DISABLE_PASSES=[fold,fuse]");
  EXPECT_CONTAINS(with_passes("False", {"sweep", "--passes", "unrol"}).err,
                  "did you mean 'unroll'");
}

// On the stand-in driver, a kernel's name decides what it does and how long that takes.
class SweepOnStandIn : public testing::Test {
 protected:
  SweepOnStandIn() {
    std::string text;
    for (const char* name : {"copy", "twin", "slower", "overrun", "rarely_crashes", "endless"})
      text += fmt::format(R"(extern "C" __global__ void {}(unsigned* out, const unsigned* in) {{
  if (blockIdx.x < {}) out[threadIdx.x] = in[threadIdx.x];
}}
)",
                          name, text.size() + 1);
    write_file("k.cu", text);
    write_file("k.toml", "block = 32\nargs = ['out:u32[32]', 'in:u32[32]']");
  }

  const Words driver_ = {"LD_LIBRARY_PATH=" + build_path("stand-in").string()};
};

TEST_F(SweepOnStandIn, RanksWhatPassedAndCallsTies) {
  EXPECT_EQ(summary({"k.toml", "--vary", "entry=overrun,slower,copy,twin", "--mode", "bench"}, 1,
                    driver_),
            "copy PASS 1, twin PASS 1, slower PASS 3, overrun CRASH");
  const Outcome outcome = sweep({"k.toml", "--vary", "entry=slower,copy", "--mode=bench"}, driver_);
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_CONTAINS(outcome.out, "1.010 (1.009 to 1.011)");
  EXPECT_CONTAINS(outcome.out, "fastest   entry=copy\n");
}

TEST_F(SweepOnStandIn, AFaultInTheRaceCostsOnlyItsOwnPoint) {
  EXPECT_EQ(summary({"k.toml", "--vary", "entry=slower,rarely_crashes,copy", "--mode", "bench"}, 1,
                    driver_),
            "copy PASS 1, slower PASS 2, rarely_crashes CRASH");
}

TEST_F(SweepOnStandIn, KeepsWhatIsKnownAfterCtrlC) {
  write_program("interrupt", R"(#!/bin/sh
(until [ -e endless-started ]; do sleep 0.05; done; kill -INT $$) >/dev/null 2>&1 &
exec "$@"
)");
  const Outcome outcome{
      run_process({.arguments = {"./interrupt", build_path("workbench"), "sweep", "k.toml",
                                 "--vary", "entry=copy,twin,endless", "--timeout", "100"},
                   .environment = {driver_[0], "WORKBENCH_JOBS=1"}})};
  EXPECT_EQ(outcome.exit_code, 130);
  EXPECT_CONTAINS(outcome.out, "2 passed, 0 failed, 1 skipped");
  EXPECT_CONTAINS(outcome.out, "partial");
}

}  // namespace
}  // namespace workbench::test
