#include <map>

#include "base/cuda_tools.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

const std::string faults = source_path("tests/data/kernels/faults.cu");
const std::string shapes = source_path("tests/data/kernels/shapes.cu");

Outcome run(Words words) {
  words.insert(words.begin(), {"run", "--device", "emu", "--format", "json"});
  return run_workbench(words);
}

Outcome run_fault(const std::string& entry, Words more) {
  more.insert(more.end(), {faults, "--entry", entry, "--grid", "1", "--block", "32", "--arg",
                           "out:u32[32]", "--arg", "in:u32[32]"});
  return run(more);
}

std::string launch_of(const Json& record) {
  Words words;
  for (const Json& word : record["launch"].items()) words.push_back(word.string());
  return join(words, " ");
}

struct Expectation {
  std::string entry, verdict, reason;
};

void PrintTo(const Expectation& expectation, std::ostream* out) { *out << expectation.entry; }

class AgainstARightBaseline : public testing::TestWithParam<Expectation> {};

TEST_P(AgainstARightBaseline, GetsItsVerdict) {
  const auto& [entry, verdict, reason] = GetParam();
  const Outcome outcome =
      run_fault(entry, {"--baseline-entry", "right", "--timeout", entry == "endless" ? "1" : "60",
                        "--build-timeout", "300"});
  EXPECT_EQ(outcome.json()["verdict"].string(), verdict);
  EXPECT_CONTAINS(outcome.json()["reason"].string(), reason);
  EXPECT_EQ(outcome.exit_code, verdict == "PASS" ? 0 : 1);
}

INSTANTIATE_TEST_SUITE_P(Run, AgainstARightBaseline,
                         testing::Values(Expectation{"right_by_a_detour", "PASS", ""},
                                         Expectation{"one_wrong", "WRONG", "element 5"},
                                         Expectation{"past_the_end", "CRASH", "argument 0"},
                                         Expectation{"empty", "WRONG", "32 of 32 differ"},
                                         Expectation{"leaves_one_out", "WRONG",
                                                     "element 9: got nothing written"},
                                         Expectation{"spoils_input", "WRONG", "changed argument 1"},
                                         Expectation{"reads_output", "WRONG", "declare it inout"},
                                         Expectation{"endless", "TIMEOUT", ""}));

TEST(Run, AMismatchNamesTheInputThatItDependsOn) {
  const Json mismatch = run_fault("one_wrong", {"--baseline-entry", "right"}).json()["mismatch"];
  EXPECT_EQ(mismatch["count"].integer(), 1);
  EXPECT_EQ(mismatch["index"].integer(), 5);
  EXPECT_CONTAINS(mismatch["inputs"].string(), "argument 1[5] = ");
}

TEST(Run, WhatTheBaselineLeavesUnwrittenMustStaySo) {
  const Outcome outcome = run_fault("right", {"--baseline-entry", "leaves_one_out"});
  EXPECT_CONTAINS(outcome.json()["reason"].string(), "expected nothing written");
  EXPECT_EQ(outcome.exit_code, 1);
}

TEST(Run, ABaselineThatSaysNothingChecksNothing) {
  for (const char* entry : {"empty", "past_the_end", "reads_output"}) {
    const Outcome outcome = run_fault(entry, {"--compare", "ptxas -O0"});
    EXPECT_EQ(outcome.json()["verdict"].string(), "SKIPPED") << entry;
    EXPECT_EQ(outcome.exit_code, 2) << entry;
  }
}

TEST(Run, WithNoOtherOracleTheInterpreterDecides) {
  const Outcome right = run_fault("right", {});
  EXPECT_EQ(right.json()["checked_against"].string(), "interpreter");
  EXPECT_EQ(right.exit_code, 0);
  EXPECT_EQ(run_fault("empty", {}).exit_code, 2);
  EXPECT_EQ(run_fault("past_the_end", {}).json()["verdict"].string(), "CRASH");
}

TEST(Run, EqualCubinsAreLabelled) {
  const Json record = run_fault("right", {"--compare", "ptxas"}).json();
  EXPECT_EQ(record["checked_against"].string(), "itself");
  EXPECT_EQ(record["class"].string(), "BYTE_EXACT");
}

TEST(Run, ModuleVariablesStartAfreshAtEachLaunch) {
  EXPECT_EQ(run_fault("counts_launches", {"--compare", "ptxas -O0"}).json()["verdict"].string(),
            "PASS");
}

TEST(Run, SavesBothSidesOutputs) {
  ASSERT_EQ(run_fault("one_wrong", {"--baseline-entry", "right", "--save", "my outputs"}).exit_code,
            1);
  const Bytes ours = read_file("my outputs/candidate.0.npy"),
              theirs = read_file("my outputs/baseline.0.npy");
  const std::size_t fifth = ours.size() - 27 * sizeof(u32);
  EXPECT_EQ((ByteReader{"", ours}.read<u32>(fifth)), (ByteReader{"", theirs}.read<u32>(fifth)) + 1);
  EXPECT_FALSE(fs::exists("my outputs/candidate.1.npy"));
}

TEST(Run, InfersACallForEveryKernelOfAFile) {
  const Outcome outcome = run({shapes, "--compare", "ptxas -O1", "--strict", "--timeout", "300"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.all();
  const Json suite = outcome.json();
  std::map<std::string, std::string> launches;
  for (const Json& record : suite["kernels"].items())
    launches[record["kernel"].string()] = launch_of(record);
  ASSERT_EQ(launches.size(), 7);
  EXPECT_EQ(
      launches["saxpy"],
      "--grid 6 --block 256 --arg s32=1536 --arg f32=0.9 --arg in:f32[1536] --arg inout:f32[1536]");
  EXPECT_CONTAINS(launches["gather"], "out:f64[1536] --arg in:f64[1536] --arg in:s32[1536]~0..255");
  EXPECT_CONTAINS(launches["transpose"], "--grid 12,8 --block 16,16 --arg out:s16[24576]");
  EXPECT_CONTAINS(launches["row_sums"], "out:f32[1536] --arg in:f32[147456] --arg u64=96");
  EXPECT_CONTAINS(launches["reverse_in_shared"], "--grid 1 --block 256 --shared 1024");
  EXPECT_CONTAINS(launches["fit::evaluate<double>"], "--block 64 --arg out:f64[");
}

TEST(Run, InferredFlagsRepeatTheRun) {
  const Words common = {shapes,      "--entry",   "fit::evaluate<float>",
                        "--compare", "ptxas -O0", "--save"};
  Words first = common, second = common;
  first.emplace_back("first");
  second.emplace_back("second");
  const Json inferred = run(first).json();
  for (const Json& word : inferred["launch"].items()) second.push_back(word.string());
  EXPECT_FALSE(run(second).json()["inferred"].boolean());
  EXPECT_EQ(read_file("first/candidate.0.npy"), read_file("second/candidate.0.npy"));
}

TEST(Run, ChecksBareCubinsWithNoArguments) {
  write_file("one.cu", "extern \"C\" __global__ void k(float* x) { x[threadIdx.x] *= FACTOR; }");
  for (const std::string factor : {"1.5f", "1.501f"})
    run_cuda_tool({"nvcc", "-cubin", "-arch=sm_120", "-DFACTOR=" + factor, "one.cu", "-o",
                   factor + ".cubin"});
  const Json record = run({"1.501f.cubin", "--baseline", "1.5f.cubin"}).json();
  EXPECT_EQ(record["verdict"].string(), "WRONG");
  EXPECT_EQ(record["arch"].string(), "sm_120");
  EXPECT_EQ(run({"1.501f.cubin", "--baseline", "1.5f.cubin", "--rtol", "1e-2"}).exit_code, 0);
}

TEST(Run, ReadsAxesAndScalarsFromABareCubin) {
  write_file("k.cu", R"(extern "C" __global__ void k(float* x, float a, size_t n) {
    if (threadIdx.x < n) x[64 * threadIdx.y + threadIdx.x] += threadIdx.y == 3 ? SIGN a : 2 * a; })");
  for (const std::string arch : {"-arch=sm_90", "-arch=sm_120"}) {
    run_cuda_tool({"nvcc", "-cubin", arch, "-DSIGN=+", "k.cu", "-o", "old.cubin"});
    run_cuda_tool({"nvcc", "-cubin", arch, "-DSIGN=-", "k.cu", "-o", "new.cubin"});
    const Json record = run({"new.cubin", "--baseline", "old.cubin"}).json();
    EXPECT_EQ(record["verdict"].string(), "WRONG") << arch;
    EXPECT_EQ(launch_of(record),
              "--grid 1 --block 32,32 --arg inout:f32[2048] --arg f32=0.75 --arg u64=24");
  }
}

TEST(Run, CatchesRealMiscompilesWithNoArguments) {
  SKIP_WITHOUT_SHARED("miscompiles");
  if (!contains(run_cuda_tool({"ptxas", "--version"}), "release 13.0"))
    GTEST_SKIP() << "needs ptxas 13.0";
  for (const char* name : {"miscompiles/absmax.ptx", "miscompiles/rot_sub64.ptx"}) {
    const Outcome outcome = run({shared_path(name), "--compare", "ptxas -O0"});
    EXPECT_EQ(outcome.json()["verdict"].string(), "WRONG") << name;
    EXPECT_EQ(outcome.exit_code, 1);
  }
}

TEST(Run, StaticModeBuildsAndChecksNothing) {
  const Outcome outcome =
      run({"--kernel", "reduce_sum", "--compare", "ptxas -O0", "--mode", "static"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_EQ(outcome.json()["verdict"].string(), "SKIPPED");
  EXPECT_EQ(outcome.json()["device"].string(), "none");
  EXPECT_LT(outcome.json()["deltas"]["sass_non_nop"].integer(), 0);
}

TEST(Run, TheEmulatorTimesNothing) {
  const Outcome outcome = run({"--kernel", "reduce_sum", "--compare", "ptxas", "--mode", "bench"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err, "nothing was timed");
  EXPECT_TRUE(outcome.json()["speed"].is_null());
}

TEST(Run, AMissingGpuChecksNothing) {
  const Outcome outcome =
      run_workbench({"run", "--suite", "core", "--device", "gpu"}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.out, "there is no GPU");
  EXPECT_CONTAINS(outcome.out, "0 passed, 0 failed, 3 skipped");
}

TEST(Run, ABaselineThatNeverBuildsIsNoSuccess) {
  write_program("broken", "#!/bin/sh\nexit 3\n");
  const Outcome outcome = run({"--kernel", "reduce_sum", "--compare", "./broken"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err, "nothing was compared");
}

TEST(Run, BrokenPtxShowsTheCompilersMessage) {
  write_file("broken.ptx",
             ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() {\n  frobnicate;\n}\n");
  const Outcome outcome = run({"broken.ptx"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.json()["verdict"].string(), "BUILD_FAIL");
  EXPECT_CONTAINS(outcome.json()["reason"].string(), "line 5");
}

TEST(Run, BadUsageNamesTheCause) {
  write_file("empty.ptx", "");
  write_file("a file", "");
  const std::pair<Words, std::string> cases[] = {
      {{}, "exactly one of"},
      {{"missing.ptx"}, "missing.ptx"},
      {{"empty.ptx"}, "empty"},
      {{"--kernel", "reduce_summ"}, "did you mean 'reduce_sum'?"},
      {{"reduce_sum"}, "give --kernel reduce_sum"},
      {{"--kernel", "reduce_sum", "--mode", "static", "--save", "out"}, "nothing to save"},
      {{"--kernel", "reduce_sum", "--trace-thread", "99999"}, "has no thread 99999"},
      {{"--suite", "tensr"}, "did you mean 'tensor'?"},
      {{"--kernel", "reduce_sum", "--repeat", "0"}, "at least 1"},
      {{"--kernel", "reduce_sum", "--results-dir", "a file/results"}, "a file/results"},
      {{faults, "--entry", "rihgt"}, "did you mean 'right'?"},
      {{shapes, "--entry", "evaluate"}, "names 2 kernels"},
      {{faults, "--arg", "null", "--arg", "null"}, "name one as the entry"},
      {{faults, "--entry", "right", "--arg", "null"}, "takes 2 arguments, but 1 was given"},
      {{faults, "--entry", "right", "--arg", "null", "--arg", "u32=1"},
       "is 4 bytes, but right takes 8"},
      {{faults, "--entry", "right", "--block", "2048"}, "at most 1024 threads"},
  };
  for (const auto& [words, message] : cases) {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.exit_code, 2) << message;
    EXPECT_CONTAINS(outcome.err, message);
    EXPECT_EQ(outcome.out, "");
  }
}

TEST(Run, InterruptingSavesWhatHasFinished) {
  // The second build interrupts the run that started it, and hangs.
  write_program("ptxas",
                "#!/bin/sh\ncase \"$*\" in *--version*) exit 0;; esac\n"
                "mkdir '" +
                    fs::absolute("started").string() + "' && exec '" +
                    require_cuda_tool("ptxas").string() +
                    "' \"$@\"\nkill -INT $PPID\nexec sleep 400\n");
  const Outcome outcome =
      run_workbench({"run", "--suite", "core", "--mode", "static", "--toolchain", "./ptxas"},
                    {"WORKBENCH_JOBS=1"});
  EXPECT_EQ(outcome.exit_code, 130) << outcome.all();
  const Json saved = parse_json(read_text(fs::directory_iterator("results")->path()), "artifact");
  EXPECT_TRUE(saved["partial"].boolean());
  EXPECT_EQ(saved["kernels"].items().size(), 1);
}

TEST(Doctor, SaysWhatIsFoundAndHowToGetTheRest) {
  const Outcome outcome = run_workbench({"doctor"}, {"WORKBENCH_NVDISASM=/nowhere"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_CONTAINS(outcome.out, require_cuda_tool("ptxas").string());
  EXPECT_CONTAINS(outcome.out, "nvdisasm is missing: '/nowhere' is not a program");
  EXPECT_CONTAINS(outcome.out, "emulator is missing");
}

}  // namespace
}  // namespace workbench::test
