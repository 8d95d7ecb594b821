// What is wrong with the machine, or unusual about it, is never a kernel's verdict.
#include <unistd.h>

#include <csignal>

#include "base/clock.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

void write_copy(const std::string& name) {
  write_file("k.cu", "extern \"C\" __global__ void " + name +
                         "(int* y, int* x) { y[threadIdx.x] = x[threadIdx.x]; }");
  write_file("k.toml", R"(block = 32
args = ["out:s32[32]", "in:s32[32]"]
reference = "function reference(y, x) for i = 0, 31 do y[i] = x[i] end end")");
}

Outcome on_stand_in(Words words, const std::string& setting = "A=b") {
  return run_workbench(std::move(words),
                       {"LD_LIBRARY_PATH=" + build_path("stand-in").string(), setting});
}

bool comes_true(const std::function<bool()>& condition) {
  for (const double deadline_s = now_s() + 60; !condition(); usleep(10'000))
    if (now_s() > deadline_s) return false;
  return true;
}

TEST(Machine, ASickCardIsAnErrorThatNamesTheCall) {
  write_copy("error_214");
  const Outcome run = on_stand_in({"run", "k.toml"});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_CONTAINS(run.all(), "cuMemcpyDtoHAsync");
  EXPECT_FALSE(contains(run.all(), "CRASH"));
}

TEST(Machine, AGpuThatDoesNotFitTheCompilerGivesWayToTheEmulator) {
  if (!contains(run_cuda_tool({"ptxas", "--version"}), "release 13"))
    GTEST_SKIP() << "needs CUDA 13";
  const Words run = {"run", "--kernel", "mul128", "--format", "json"};
  for (const auto& [setting, reason] : {std::pair{"STAND_IN_CUDA=12080", "needs a driver of 580"},
                                        {"STAND_IN_SM=70", "builds for sm_75 and later"}}) {
    EXPECT_CONTAINS(on_stand_in({"doctor"}, setting).out, reason);
    const Outcome outcome = on_stand_in(run, setting);
    EXPECT_CONTAINS(outcome.err, reason);
    EXPECT_EQ(outcome.json()["device"].string(), "emu");
    EXPECT_EQ(outcome.exit_code, 0);
  }
  const Json on_turing = on_stand_in(run, "STAND_IN_SM=75").json();
  EXPECT_EQ(on_turing["verdict"].string() + " " + on_turing["device"].string(), "PASS emu");
}

TEST(Machine, AKernelWithATextureIsNotRunOnAGpu) {
  write_copy("copy");
  EXPECT_EQ(on_stand_in({"run", "k.toml"}).exit_code, 0);
  write_file("k.cu", R"(extern "C" __global__ void copy(int* y, int* x) {
    y[threadIdx.x] = x[threadIdx.x] + tex1Dfetch<int>((cudaTextureObject_t)x, 0); })");
  const Json record = on_stand_in({"run", "k.toml", "--format", "json"}).json();
  EXPECT_EQ(record["verdict"].string(), "SKIPPED");
  EXPECT_CONTAINS(record["reason"].string(), "it uses a texture");
}

TEST(Machine, AnyTemporaryFolderWillDoAndAMissingOneIsNoBuildFailure) {
  write_copy("copy");
  const Words run = {"run", "k.toml", "--toolchain", "nvcc", "--mode", "static"};
  const Outcome missing = run_workbench(run, {"TMPDIR=/nowhere"});
  EXPECT_EQ(missing.exit_code, 2);
  EXPECT_CONTAINS(missing.all(), "TMPDIR");
  EXPECT_FALSE(contains(missing.all(), "BUILD_FAIL"));
  fs::create_directory("a b,'c\"");
  EXPECT_EQ(run_workbench(run, {"TMPDIR=" + fs::absolute("a b,'c\"").string()}).exit_code, 0);
}

TEST(Machine, OutputThatCannotBeWrittenIsAnError) {
  for (const std::string redirection : {"> /dev/full", ">&-", "--help > /dev/full"}) {
    const ProcessResult run =
        run_process({{"sh", "-c", R"("$0" "$@" )" + redirection, build_path("workbench"), "run",
                      "--kernel", "mul128", "--device", "emu", "--format", "json"}});
    EXPECT_EQ(run.exit_code, 2) << redirection;
    EXPECT_CONTAINS(run.err, "standard output");
  }
}

TEST(Machine, ACompilerThatCannotStartIsNoBuildFailure) {
  write_program("as", "\177ELF for another CPU");
  EXPECT_EQ(run_workbench({"run", "--kernel", "mul128", "--toolchain", "./as"}).exit_code, 2);
  EXPECT_EQ(run_workbench({"profile", "reaction", "--toolchain", "./as"}).exit_code, 2);
}

TEST(Machine, NothingOutlivesAKill) {
  write_file("k.ptx", ".version 8.0\n.target sm_80\n.entry k() { ret; }\n");
  write_program("as",
                "#!/bin/sh\nsleep 500 &\necho $! > pid.new; mv pid.new pid\nkill -9 $PPID\nwait\n");
  fs::create_directory("tmp");
  const ProcessResult run =
      run_workbench({"run", "k.ptx", "--toolchain", "./as", "--mode", "static"},
                    {"TMPDIR=" + fs::absolute("tmp").string()});
  ASSERT_EQ(run.signal, SIGKILL);
  // An orphan may stay a zombie, which has no program.
  const fs::path program = "/proc/" + std::string(trim(read_text("pid"))) + "/exe";
  EXPECT_TRUE(
      comes_true([&] { return access(program.c_str(), F_OK) != 0 && fs::is_empty("tmp"); }));
}

}  // namespace
}  // namespace workbench::test
