#include "support/support.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string entry_that_stores(const std::string& name, const std::string& store = "[a], 7") {
  return ".visible .entry " + name +
         "(.param .u64 out) {\n.reg .u64 a;\nld.param.u64 a, [out];\nst.global.u32 " + store +
         ";\nret;\n}\n";
}

void write_ptx(const fs::path& path, const std::string& entries) {
  write_file(path, ".version 8.0\n.target sm_90\n.address_size 64\n" + entries);
}

// Two files of one name, a file of two kernels, a fault and a failed build.
Words mixed_run() {
  write_ptx("mes noyaux é/a/k.ptx", entry_that_stores("k"));
  write_ptx("mes noyaux é/b/k.ptx", entry_that_stores("k", "[a+1], 7"));
  write_ptx("mes noyaux é/broken.ptx", entry_that_stores("broken", "nonsense"));
  write_ptx("mes noyaux é/pair.ptx", entry_that_stores("one") + entry_that_stores("two"));
  return {"run", "mes noyaux é", "--device", "emu",      "--compare", "ptxas -O0", "--grid",
          "1",   "--block",      "1",        "--format", "json"};
}

// Less what two runs of one command differ in.
std::string lasting_part(const Outcome& outcome) {
  std::string kept;
  for (const auto line : split_lines(outcome.out))
    if (!contains(line, "\"timestamp\"") && !contains(line, "\"node\"") &&
        !contains(line, "_ms\"") && !contains(line, "\"cached\""))
      kept += std::string(line) + "\n";
  return kept;
}

void run_shards(const Words& command, int count, const std::string& folder = "parts") {
  for (int index = 1; index <= count; ++index)
    run_workbench(command + Words{"--shard", std::to_string(index) + "/" + std::to_string(count),
                                  "--results-dir", folder + "/" + std::to_string(index)});
}

std::string refusal_of(const Words& words) {
  const Outcome outcome = run_workbench(words);
  EXPECT_EQ(outcome.exit_code, 2) << outcome.all();
  return outcome.err;
}

TEST(Merge, EqualsOneRunOfAFolder) {
  const Words command = mixed_run();
  const Outcome whole = run_workbench(command);
  ASSERT_EQ(whole.json()["kernels"].items().size(), 5U) << whole.all();
  run_shards(command, 3);
  const Outcome merged =
      run_workbench({"merge", "parts/3", "parts/1", "parts/2", "-o", "out", "--format", "json"});
  EXPECT_EQ(lasting_part(merged), lasting_part(whole));
  EXPECT_EQ(merged.exit_code, 1);
  EXPECT_CONTAINS(run_workbench({"status", "--results-dir", "out"}).out, "mes noyaux");
  EXPECT_CONTAINS(refusal_of({"status", "--results-dir", "parts/1"}), "workbench merge");
}

TEST(Merge, EqualsOneRunOfAFileWithFewerKernelsThanShards) {
  Words command = mixed_run();
  command[1] += "/pair.ptx";
  for (const Words& more : {Words{}, Words{"--entry", "two"}}) {
    fs::remove_all("parts");
    run_shards(command + more, 3);
    const Outcome merged = run_workbench({"merge", "parts", "--format", "json"});
    EXPECT_EQ(merged.exit_code, 0) << merged.err;
    EXPECT_EQ(lasting_part(merged), lasting_part(run_workbench(command + more)));
  }
}

TEST(Merge, KeepsEachShardsTimes) {
  for (const std::string name : {"copy", "slower"}) {
    write_ptx("k/" + name + ".ptx",
              ".visible .entry " + name + "(.param .u64 y, .param .u64 x) { ret; }");
    write_file("k/" + name + ".toml", R"(block = 32
args = ["out:s32[32]", "in:s32[32]"]
reference = "function reference(y, x) for i = 0, 31 do y[i] = x[i] end end")");
  }
  Json records = Json::array();
  for (const char* shard : {"1/2", "2/2"})
    records.push(run_workbench({"run", "k", "--mode", "bench", "--compare", "ptxas -O0", "--repeat",
                                "2", "--shard", shard, "--format", "json"},
                               {"LD_LIBRARY_PATH=" + build_path("stand-in").string()})
                     .json()["kernels"][0]);
  ASSERT_TRUE(records[1].has("speed")) << records.dump();
  const Json merged = run_workbench({"merge", "results", "--format", "json"}).json();
  EXPECT_EQ(merged["kernels"].dump(), records.dump());
  EXPECT_EQ(merged["device_info"]["kind"].string(), "gpu");
}

TEST(Merge, RefusesWhatIsNotOneWholeRun) {
  const Words command = mixed_run() + Words{"--mode", "static"};
  run_shards(command, 3);
  EXPECT_CONTAINS(refusal_of({"merge", "parts/1", "parts/3"}), "shard 2/3 is missing");
  EXPECT_CONTAINS(refusal_of({"merge", "parts/2"}), "2 shards are missing: 1/3, 3/3");
  EXPECT_CONTAINS(refusal_of({"merge", "parts", "parts/2"}), "it is shard 2/3, and so is");
  EXPECT_CONTAINS(refusal_of({"merge", "mes noyaux é"}), "it holds no shard");

  const auto with_second = [&](const Words& flags) {
    fs::remove_all("other");
    run_workbench(command + flags + Words{"--results-dir", "other"});
    return refusal_of({"merge", "parts/1", "other", "parts/3"});
  };
  EXPECT_CONTAINS(with_second({"--shard", "2/3", "--seed", "2"}), "its command is");
  EXPECT_CONTAINS(with_second({"--shard", "2/4"}), "it is shard 2/4, but");
  write_ptx("mes noyaux é/a/k.ptx", entry_that_stores("k", "[a], 8"));
  EXPECT_CONTAINS(with_second({"--shard", "2/3"}), "hash of the kernels' files");

  const fs::path first = fs::directory_iterator("parts/1")->path();
  std::string text = read_text(first);
  text.replace(text.find("false", text.find("\"partial\"")), 5, "true");
  write_file(first, text);
  EXPECT_CONTAINS(refusal_of({"merge", "parts"}), "shard 1/3 was interrupted");
  EXPECT_FALSE(fs::exists("results"));
}

TEST(Shard, BadFlagsAreExplained) {
  const Words command = {"run", "--suite", "all"};
  for (const char* shard : {"0/2", "3/2", "2", "1/0", "a/b", "1/2/3", "-1/2", ""})
    EXPECT_CONTAINS(refusal_of(command + Words{"--shard", shard}), "I counts from 1 to N");
  EXPECT_CONTAINS(refusal_of(command + Words{"--slurm", "0"}), "--slurm takes 1 to");
  EXPECT_CONTAINS(refusal_of(command + Words{"--slurm", "2", "--shard", "1/2"}), "no --shard");
  EXPECT_CONTAINS(run_workbench(command + Words{"--slurm", "2"}, {"PATH=/nowhere"}).err,
                  "sbatch is not on PATH");
}

TEST(Slurm, AJobArrayEqualsOneRunAndARefusalIsQuoted) {
  const Words command = mixed_run();
  const Outcome outcome{
      run_process({Words{source_path("scripts/with_slurm.sh"), "sh", "-c",
                         R"("$@" --sbatch=--partition=absent; "$@" --sbatch=--time=5)", "sh",
                         build_path("workbench")} +
                   command + Words{"--slurm", "3"}})};
  if (outcome.exit_code == 77) GTEST_SKIP() << outcome.err;
  EXPECT_CONTAINS(outcome.err, "invalid partition specified: absent");
  ASSERT_EQ(outcome.exit_code, 1) << outcome.err;
  EXPECT_EQ(std::distance(fs::directory_iterator("results"), {}), 1);
  EXPECT_EQ(lasting_part(outcome), lasting_part(run_workbench(command)));
}

}  // namespace
}  // namespace workbench::test
