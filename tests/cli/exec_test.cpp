#include "cli/programs.hpp"

namespace workbench::test {
namespace {

Json report_of(const Outcome& outcome) { return parse_json(outcome.err, "standard error"); }

struct Mistake {
  std::string mode;
  int exit_code;
  std::string kernel, kind, reason, source;  // parts of the last two
};

void check(const std::vector<Mistake>& mistakes, const std::string& timeout_s) {
  for (const Mistake& mistake : mistakes) {
    SCOPED_TRACE(mistake.mode);
    const Outcome outcome = run_workbench({"exec", program_path("faults"), "--format", "json",
                                           "--timeout", timeout_s, "--", mistake.mode});
    EXPECT_EQ(outcome.exit_code, mistake.exit_code);
    const Json record = record_of(report_of(outcome), mistake.kernel);
    EXPECT_EQ(record["finding"]["kind"].string(), mistake.kind);
    EXPECT_CONTAINS(record["reason"].string(), mistake.reason);
    EXPECT_CONTAINS(record["finding"]["text"].string(), mistake.source);
  }
}

TEST(Exec, NamesEachMistake) {
  check(
      {
          {"overrun", 1, "twice", "out_of_bounds", "in launch 2, of grid 2", "2 * in[i]"},
          {"host-pointer", 1, "twice", "out_of_bounds", "in launch 2", "out[i] ="},
          {"long-copy", 1, "cudaMemcpy", "out_of_bounds", "allocation 2 (cudaMalloc)", "2 * bytes"},
          {"unwritten", 1, "twice", "uninitialised", "allocation 1 (cudaMalloc)", "2 * in[i]"},
          {"unwritten-sum", 1, "tally", "uninitialised", "allocation 2", "atomicAdd(total"},
          {"unwritten-branch", 1, "branch", "uninitialised", "reaches a branch", "*flag"},
          {"unwritten-copy", 1, "copy", "uninitialised", "allocation 2", "from["},
          {"unwritten-field", 1, "use", "uninitialised", "offset 8 of allocation 3", "unused + 1"},
          {"freed", 1, "twice", "use_after_free", "allocation 1", "2 * in[i]"},
          {"reset", 1, "twice", "use_after_free", "allocation 1", "2 * in[i]"},
          {"freed-twice", 1, "cudaFree", "use_after_free", "a second time", "cudaFree(in)"},
          {"copy-freed", 1, "cudaMemcpy", "use_after_free", "allocation 1", "host, in, 4"},
          {"global-race", 1, "tally_plainly", "race", "allocation 1", "*total +="},
          {"shared-race", 1, "reverse", "race", "shared memory", "tile["},
          {"hidden-race", 1, "add_halves", "race", "changed nothing", "tile["},
          {"late-race", 1, "weigh", "race", "in launch 3", "data["},
          {"dead-stream", 1, "tally", "bad_launch", "never asked for the error"},
          {"peek", 1, "raise_to", "race", "atomic load would be no race", "highest"},
          {"volatile-race", 1, "overwrite", "race", "either value may stay", "*place ="},
          {"warp-race", 1, "swap_lanes", "race", "__syncwarp", "tile["},
          {"assert", 1, "insist", "trap", "value == 0", "assert("},
          {"ignored-error", 1, "twice", "bad_launch", "never asked for the error"},
          {"never-ran", 2, "tally", "not_run", "it was refused"},
          {"lack", 2, "cudaIpcGetMemHandle", "unsupported", "lacks cudaIpcGetMemHandle"},
          {"fail", 3, "twice", "undecided", "exited with 3"},
          {"crash", 132, "(the program)", "crash", "the program"},
      },
      "60");
  check({{"spin", 1, "spin", "timeout", "time limit"},
         {"spin-on-host", 2, "spin", "undecided", "waiting for the host"},
         {"hang", 2, "(the program)", "timeout", "made no CUDA call"}},
        "1");

  const Outcome harmless = run_workbench({"exec", program_path("faults"), "--", "harmless"});
  EXPECT_EQ(harmless.exit_code, 0) << harmless.err;
  EXPECT_EQ(harmless.out, "thread 0\nthread 1\ncudaSuccess\n");
  for (const auto& [mode, exit_code] :
       {std::pair{"unwritten-branch", 0}, {"shared-race", 1}, {"overrun", 1}}) {
    const Outcome outcome = run_workbench(
        {"exec", program_path("faults"), "--allow", "branch", "--allow", "twice", "--", mode});
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
    EXPECT_EQ(contains(outcome.err, "allowed: a never-written value"), exit_code == 0);
  }
  const Outcome idle = run_workbench({"exec", program_path("faults"), "--", "nothing"});
  EXPECT_EQ(idle.exit_code, 2);
  EXPECT_CONTAINS(idle.err, "launched no kernel");
  EXPECT_TRUE(run_workbench({"status"}).ok());
}

class ExecApi : public testing::TestWithParam<const char*> {};

TEST_P(ExecApi, AnswersAsAGpuDoes) {
  const Outcome outcome = run_workbench({"exec", program_path(std::string("api_") + GetParam())});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
}

INSTANTIATE_TEST_SUITE_P(Each, ExecApi, testing::Values("driver", "graphs", "launches", "memory"),
                         [](const auto& each) { return std::string(each.param); });

// The expected lines are an H200's.
TEST(Exec, ThrustAndCubPrintWhatAGpuPrints) {
  // Its build is long, and the cache goes by the working folder.
  const fs::path results = fs::absolute("results");
  fs::current_path(build_path(""));
  const Outcome outcome = run_workbench({"exec", program_path("thrust"), "--results-dir", results});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(outcome.out,
            "thrust::sort 100003 bd1370a7\n"
            "thrust::stable_sort 100003 8a44fdc3\n"
            "thrust::inclusive_scan 100003 14912542\n"
            "thrust::copy_if 49997 e9fecd13\n"
            "cub::SortKeys 100003 bd1370a7\n"
            "cub::ExclusiveSum 100003 b561018f\n"
            "cub::Select 49997 e9fecd13\n");
}

void build_rows(const std::string& output, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"nvcc", program_path("rows"), "-o", output});
  run_cuda_tool(flags);
}

TEST(Exec, FollowsChildProcessesAndAssemblesTheirPtx) {
  build_rows("caf\u00e9 rows",
             {"-cudart", "shared", "-gencode", "arch=compute_80,code=compute_80"});
  write_program("both", "#!/bin/sh\n'./caf\u00e9 rows' 1 && './caf\u00e9 rows' 2\n");
  for (const std::string toolchain : {"ptxas", "ptxas -O0"}) {
    const Outcome outcome =
        run_workbench({"exec", "--toolchain", toolchain, "--format", "json", "--", "./both"});
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "2.03 96\n2.03 96\n");
    const Json run = report_of(outcome);
    EXPECT_EQ(record_of(run, "by_warp")["launches"].integer(), 3);
    EXPECT_EQ(record_of(run, "add_one")["launches"].integer(), 4);
  }
  const Outcome broken = run_workbench({"exec", "--toolchain", "ptxas --no-such", "--", "./both"});
  EXPECT_EQ(broken.exit_code, 1);
  EXPECT_CONTAINS(broken.err, "BUILD_FAIL");
}

TEST(Exec, TellsAStaticRuntimeWhatToDo) {
  build_rows("rows", {"-arch=sm_90"});
  const Outcome outcome = run_workbench({"exec", "--", "./rows"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err, "link it with -cudart shared");
}

TEST(Exec, RefusesWhatIsNoProgram) {
  write_file("broken.cu", "int main() { return missing; }\n");
  write_file("notes.txt", "text");
  const std::pair<std::vector<std::string>, std::string> rows[] = {
      {{"exec"}, "give a .cu file"},
      {{"exec", "absent.cu"}, "absent.cu"},
      {{"exec", "notes.txt"}, "neither a .cu file nor a program"},
      {{"exec", "broken.cu"}, "missing"},
      {{"exec", "broken.cu", "7"}, "after --"},
      {{"exec", "--", "./absent"}, "absent"},
      {{"exec", "--", "true"}, "launched no kernel"}};
  for (const auto& [words, message] : rows) {
    const Outcome outcome = run_workbench(words);
    EXPECT_EQ(outcome.exit_code, 2) << message;
    EXPECT_CONTAINS(outcome.err, message);
  }
}

}  // namespace
}  // namespace workbench::test
