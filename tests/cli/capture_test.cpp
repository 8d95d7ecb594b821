#include "cli/programs.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

Outcome capture(const std::string& folder, const Words& flags, const Words& arguments = {},
                const std::string& program = "rows") {
  Words words = {"capture", "-o", folder, "--device", "emu", program_path(program)};
  words.insert(words.end(), flags.begin(), flags.end());
  words.emplace_back("--");
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run_workbench(words);
}

Outcome replay(Words words) {
  words.insert(words.begin(), {"run", "--device", "emu", "--format", "json"});
  return run_workbench(words);
}

Json index_of(const std::string& folder) {
  return parse_json(read_text(folder + "/capture.json"), folder);
}

// rows.cu, as format 1 recorded it on a GPU.
void copy_stored() {
  fs::copy(source_path("tests/data/captures/1"), "calls", fs::copy_options::recursive);
}

const std::string first = "calls/0001_by_thread.toml";

void edit(const std::string& file, const std::string& from, const std::string& to) {
  std::string text = read_text(file);
  write_file(file, text.replace(text.find(from), from.size(), to));
}

TEST(Capture, KeepsWhatItIsAskedToAndComparesPrograms) {
  const std::tuple<std::string, Words, std::size_t> rows[] = {
      {"caf\u00e9 1", {}, 3},
      {"all", {"--all"}, 5},
      {"named", {"--kernel", "add_*"}, 2},
      {"counted", {"--count", "1"}, 1},
      {"stopped", {"--count", "2", "--stop"}, 2}};
  for (const auto& [folder, flags, kept] : rows) {
    SCOPED_TRACE(folder);
    const Outcome outcome = capture(folder, flags);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(index_of(folder)["launches"].items().size(), kept);
    EXPECT_EQ(replay({folder, "--strict"}).exit_code, 0);
  }
  EXPECT_EQ(index_of("caf\u00e9 1")["launches"][0]["times"].integer(), 3);
  EXPECT_EQ(index_of("counted")["left_out"]["--count allows only 1"].integer(), 2);
  EXPECT_CONTAINS(capture("all", {}).err, "no empty folder");
  EXPECT_EQ(capture("none", {"--kernel", "absent"}).exit_code, 2);

  const std::tuple<Words, int, std::string> versions[] = {
      {{"2"}, 0, "PASS"}, {{"3"}, 1, "WRONG"}, {{"2", "7"}, 2, "SKIPPED"}};
  for (const auto& [arguments, exit_code, verdict] : versions) {
    capture(verdict, {}, arguments);
    const Outcome outcome = replay({verdict, "--baseline", "all"});
    EXPECT_EQ(outcome.exit_code, exit_code);
    EXPECT_EQ(record_of(outcome.json(), "whole program")["verdict"].string(), verdict);
  }
  for (const std::string partial : {"named", "counted", "stopped"})
    EXPECT_EQ(replay({partial, "--baseline", "all"}).exit_code, 2) << partial;
  fs::remove("all/0002_by_thread.toml");
  EXPECT_CONTAINS(replay({"all"}).err, "0002_by_thread.toml is missing");
}

TEST(Capture, KeepsAFaultAndWhatCameBeforeACrash) {
  EXPECT_EQ(capture("overrun", {}, {"overrun"}, "faults").exit_code, 1);
  const Json run = replay({"overrun"}).json();
  EXPECT_EQ(record_of(run, "0001")["verdict"].string(), "PASS");
  EXPECT_EQ(record_of(run, "0002")["finding"]["kind"].string(), "out_of_bounds");

  EXPECT_EQ(capture("crash", {}, {"crash"}, "faults").exit_code, 132);
  EXPECT_FALSE(index_of("crash")["finished"].boolean());
  EXPECT_EQ(replay({"crash", "--strict"}).exit_code, 0);
}

TEST(Capture, SeesSmallUpdatesAndResultsInManagedMemory) {
  write_file(
      "step.cu",
      R"(__global__ void step(float* w, int n) { if (threadIdx.x < n) w[threadIdx.x] -= 2e-6f; }
    int main() {
      float *w, *other, copy;
      cudaMallocManaged(&w, 128); cudaMalloc(&other, 4); cudaMemset(other, 0, 4);
      for (int i = 0; i < 32; ++i) w[i] = 1;
      step<<<1, 32>>>(w, 32);
      return cudaMemcpy(&copy, other, 4, cudaMemcpyDeviceToHost); })");
  ASSERT_TRUE(run_workbench({"capture", "-o", "calls", "--device", "emu", "step.cu"}).ok());
  EXPECT_CONTAINS(replay({"calls", "--baseline", "calls"}).out, "reads results in place");
  for (const auto& [count, verdict] : {std::pair{"s32=32", "PASS"}, {"s32=16", "WRONG"}})
    EXPECT_EQ(replay({"step.cu", "--call", "calls/0001_step.toml", "--arg", "@0", "--arg", count})
                  .json()["verdict"]
                  .string(),
              verdict);
}

TEST(Capture, StopsAtItsLimits) {
  write_file("noise.cu", R"(__global__ void fill(unsigned* out, unsigned x) {
      unsigned v = (blockIdx.x * 256 + threadIdx.x) * 2654435761U + x;
      out[blockIdx.x * 256 + threadIdx.x] = (v ^ v >> 15) * 2246822519U; }
    int main() {
      for (unsigned blocks : {1, 2048}) {
        unsigned* out; cudaMalloc(&out, blocks * 1024); fill<<<blocks, 256>>>(out, blocks); } })");
  for (const auto& [flag, reason] :
       {std::pair{"--max-mb", "limit of 1 MiB"}, {"--max-launch-mb", "more than 1 MiB"}}) {
    const std::string folder = flag + 2;
    EXPECT_CONTAINS(
        run_workbench({"capture", "-o", folder, "--device", "emu", flag, "1", "noise.cu"}).err,
        reason);
    EXPECT_EQ(index_of(folder)["launches"].items().size(), 1);
    EXPECT_EQ(replay({folder, "--strict"}).exit_code, 0);
  }
}

TEST(StoredCapture, ReplaysAndServesTheOtherCommands) {
  copy_stored();
  const Json run = replay({"calls"}).json();
  ASSERT_EQ(run["kernels"].items().size(), 3);
  for (const Json& record : run["kernels"].items()) {
    EXPECT_EQ(record["verdict"].string(), "PASS") << record["reason"].string();
    EXPECT_EQ(record["checked_against"].string(), "capture");
  }
  const Json rebuilt =
      record_of(replay({"calls", "--toolchain", "ptxas -O0", "--compare", "ptxas"}).json(), "0001");
  EXPECT_EQ(rebuilt["verdict"].string(), "PASS");
  EXPECT_GT(rebuilt["ours"]["sass_total"].integer(), 0);
  EXPECT_NE(rebuilt["ours"]["code_hash"].string(), rebuilt["ptxas"]["code_hash"].string());
  EXPECT_EQ(run_workbench({"check", "calls"}).exit_code, 0);
  EXPECT_EQ(run_workbench({"kdiff", "calls", "calls"}).exit_code, 0);
  const Outcome stress = run_workbench({"stress", "calls", "--device", "emu", "--passes", "2"});
  EXPECT_EQ(stress.exit_code, 0) << stress.all();
}

TEST(StoredCapture, ChecksRewrites) {
  copy_stored();
  const std::pair<Words, std::string> rows[] = {
      {{}, "PASS"},
      {{"--entry", "wrong"}, "WRONG"},
      {{"--entry", "adding"}, "SKIPPED"},
      {{"--entry", "idle"}, "WRONG"},
      {{"--block", "7"}, "WRONG"},
      {{"--block", "9"}, "CRASH"},
      {{"--entry", "by_block", "--grid", "8", "--block", "1", "--arg", "@1", "--arg", "@0"},
       "PASS"}};
  for (auto [words, verdict] : rows) {
    words.insert(words.end(), {program_path("rewrite"), "--call", first});
    const Json record = replay(words).json();
    EXPECT_EQ(record["verdict"].string(), verdict) << join(words, " ") << record["reason"].string();
  }
  EXPECT_CONTAINS(replay({program_path("rewrite"), "--entry", "by_block", "--call", first}).all(),
                  "@0 is the first");
}

TEST(StoredCapture, WhatItLacksIsNotBlamedOnAKernel) {
  copy_stored();
  edit(first, "u32=96", "u32=64");
  for (const Words& words : {Words{first}, {program_path("rewrite"), "--call", first}})
    EXPECT_EQ(replay(words).json()["finding"]["kind"].string(), "undecided");
}

TEST(StoredCapture, GetsItsAddressesInAnotherProcessOrIsSkipped) {
  copy_stored();
  // The stand-in's kernel only copies, so it gives other results than the captured one.
  const std::pair<std::size_t, std::string> rows[] = {{1, "ran well when it was captured"},
                                                      {3, "its address again"}};
  for (const auto& [crowded_processes, reason] : rows) {
    write_file("crowded", std::string(crowded_processes, '.'));
    const Json record = run_workbench({"run", first, "--device", "gpu", "--format", "json"},
                                      {"LD_LIBRARY_PATH=" + build_path("stand-in").string()})
                            .json();
    EXPECT_EQ(record["verdict"].string(), "SKIPPED");
    EXPECT_CONTAINS(record["reason"].string(), reason);
  }
}

TEST(StoredCapture, DamageIsNamed) {
  copy_stored();
  fs::remove("calls/capture.json");
  const Outcome loose = replay({"calls"});
  EXPECT_CONTAINS(loose.err, "capture.json is missing");
  EXPECT_EQ(loose.json()["kernels"].items().size(), 3);
  EXPECT_CONTAINS(replay({"calls", "--baseline", "calls"}).err, "it has no capture.json");
  for (const auto& file : fs::recursive_directory_iterator("calls/data"))
    if (file.is_regular_file()) fs::resize_file(file, 9);
  const Outcome cut = replay({"calls"});
  EXPECT_EQ(cut.exit_code, 2);
  EXPECT_CONTAINS(cut.all(), ".zst: it is damaged");
  fs::remove_all("calls/data");
  EXPECT_CONTAINS(replay({first}).all(), "this part of the capture is missing");
  for (const auto& file : fs::directory_iterator("calls/code"))
    write_file(file.path(), std::string(text_of(read_file(file.path()))) + " ");
  EXPECT_CONTAINS(replay({first}).err, "not the code that was captured");
  edit(first, "capture = 1", "capture = 2");
  EXPECT_CONTAINS(replay({first}).err, "upgrade workbench");
}

}  // namespace
}  // namespace workbench::test
