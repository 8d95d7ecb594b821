#include "base/cuda_tools.hpp"
#include "base/text.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

bool has_ptxas_13_0() { return contains(run_cuda_tool({"ptxas", "--version"}), "release 13.0"); }

TEST(Interpreter, AKernelWithNoOtherOracleGetsAVerdict) {
  write_file("k.cu",
             "__global__ void k(float* y, const float* x, int n) {\n"
             "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "  if (i < n) y[i] = expf(x[i]) * x[i] + logf(2 + x[i] * x[i]);\n}\n");
  const Outcome outcome = run_workbench({"run", "k.cu", "--device", "emu"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
  EXPECT_CONTAINS(outcome.out, "against the interpreter");
  EXPECT_CONTAINS(outcome.out, "not a right algorithm");
  EXPECT_CONTAINS(
      run_workbench({"run", "k.cu", "--baseline", "k.cu", "--compare", "interpreter"}).err,
      "the candidate's own PTX");
}

TEST(Interpreter, ALostStoreOfANanIsWrong) {
  write_program(
      "bad/ptxas",
      "#!/bin/sh\nfor word; do case $word in *.ptx) sed -i /LOST/d \"$word\";; esac; done\nexec " +
          shell_quote(require_cuda_tool("ptxas").string()) + " \"$@\"\n");
  write_file("k.ptx",
             ".version 8.0\n.target sm_90\n.address_size 64\n"
             ".entry k(.param .u64 out) { .reg .b64 %d; .reg .f32 %f; ld.param.u64 %d, [out];\n"
             "st.global.f32 [%d], 0f3F800000; sqrt.rn.f32 %f, 0fBF800000;\nst.global.f32 [%d+4], "
             "%f; // LOST\n}\n");
  EXPECT_CONTAINS(run_workbench({"run", "k.ptx", "--toolchain", "bad/ptxas", "--device", "emu",
                                 "--grid", "1", "--block", "1", "--arg", "out:f32[2]"})
                      .out,
                  "element 1: got nothing written");
}

TEST(Interpreter, GivesTheCatalogsReferencesOrSaysWhatItLacks) {
  const Json run = run_workbench({"run", "--suite", "all", "--compare", "interpreter", "--device",
                                  "emu", "--format", "json"})
                       .json();
  std::size_t lacking = 0;
  for (const Json& kernel : run["kernels"].items()) {
    EXPECT_EQ(kernel["verdict"].string(), "PASS") << kernel["kernel"].string();
    if (kernel["ptxas_error"].string().empty()) continue;
    EXPECT_CONTAINS(kernel["ptxas_error"].string(), "SKIPPED: the interpreter lacks");
    ++lacking;
  }
  EXPECT_LT(20 * lacking, run["kernels"].items().size());
}

TEST(Interpreter, FindsTheKnownBugsWithNoReferenceOrBaseline) {
  if (!has_ptxas_13_0()) GTEST_SKIP() << "needs ptxas 13.0";
  const Json run = run_workbench({"run", "--suite", "known-bugs", "--compare", "interpreter",
                                  "--device", "emu", "--format", "json"})
                       .json();
  int wrong = 0;
  for (const Json& kernel : run["kernels"].items()) {
    SCOPED_TRACE(kernel["kernel"].string());
    EXPECT_EQ(kernel["ptxas_error"].string(), "");
    if (!kernel.has("mismatch")) continue;  // Another kind of fault, or a later release's.
    ++wrong;
    EXPECT_CONTAINS(kernel["notes"].dump(),
                    kernel["kernel"].string() == "neg16_widen"
                        ? "PTX leaves that open, as it depends on a 16-bit overflow"
                        : "that is not what its PTX means");
  }
  EXPECT_GE(wrong, 12);
}

TEST(Interpreter, TellsWhichBuildIsWrongAndAtWhichLine) {
  if (!has_ptxas_13_0()) GTEST_SKIP() << "needs ptxas 13.0";
  const std::string bug = source_path("kernels/known-bugs/absmax.ptx");
  const Outcome wrong = run_workbench({"run", bug, "--device", "emu"});
  EXPECT_EQ(wrong.exit_code, 1);
  EXPECT_CONTAINS(wrong.out, "the value first goes wrong at line");
  const Json right = run_workbench({"run", bug, "--toolchain", "ptxas -O0", "--compare", "ptxas",
                                    "--device", "emu", "--format", "json"})
                         .json();
  EXPECT_CONTAINS(right.dump(), "\"verdict\": \"PASS\"");
  EXPECT_CONTAINS(right.dump(), "\"ptxas_error\": \"WRONG");
}

}  // namespace
}  // namespace workbench::test
