#include <algorithm>
#include <span>

#include "cli/stored_runs.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

const std::vector<Words> readers = {{"status"},  {"show", "--kernel", "add"},
                                    {"history"}, {"history", "--kernel", "add"},
                                    {"diff"},    {"csv", "--all"},
                                    {"report"},  {"explore"}};

Json json_of(Words words) {
  words.insert(words.end(), {"--format", "json"});
  return run_workbench(words).json();
}

TEST(Status, FailedAndSkippedComeFirstAndAFailureIsNoWin) {
  store(1, {.kernels = {{.name = "small", .instructions = 10},
                        {.name = "broken", .verdict = "WRONG", .instructions = 5},
                        {.name = "unrun", .verdict = "SKIPPED"}}});
  const std::string text = run_workbench({"status"}).out;
  EXPECT_CONTAINS(text, "1 failed, 1 skipped, 1 passed");
  EXPECT_CONTAINS(text, "WINS:      1\n");
  EXPECT_LT(text.find("the reason for broken"), text.find("the reason for unrun"));
  EXPECT_LT(text.find("the reason for unrun"), text.find("PARITY:"));
  EXPECT_EQ(json_of({"status"})["buckets"]["NATIVE_WIN"].dump_line(), R"(["small"])");
  for (const Words& command : {Words{"history"}, Words{"history", "--kernel", "small"}})
    EXPECT_EQ(json_of(command)["history"][0]["aggregate"]["native_wins"].integer(), 1);
}

TEST(Status, ClaimsEqualBytesOnlyWhereTheyWereCompared) {
  store(1, {.by_forge_workbench = true});
  EXPECT_CONTAINS(run_workbench({"status"}).out,
                  "BYTE_EXACT 0, STRUCTURAL 0, GAP 0, MIXED 0, equal counts 1");
  store(2);
  EXPECT_CONTAINS(run_workbench({"status"}).out, "BYTE_EXACT 1");
}

TEST(Replay, MarksPartialAndEmulatedRuns) {
  store(1);
  store(2, {.kernels = {{.time_us = 7}}, .gpu = "", .partial = true});
  for (const Words& command : {readers[0], readers[1], readers[2], readers[3], readers[4]}) {
    const std::string text = run_workbench(command).out;
    EXPECT_CONTAINS(text, "partial");
    EXPECT_CONTAINS(text, "emulat");
    EXPECT_FALSE(contains(text, "7.000") || contains(text, "0.0070")) << text;
  }
}

TEST(Replay, PrefersAllAndTakesAnySuiteByName) {
  store(1, {.kernels = {{.name = "own"}}, .suite = "mine"});
  EXPECT_EQ(json_of({"status"})["run"]["name"].string(), "mine");
  store(2);
  store(3, {.suite = "core"});
  EXPECT_EQ(json_of({"status"})["run"]["name"].string(), "all");
  EXPECT_EQ(json_of({"status", "--suite", "path/to/mine/"})["run"]["name"].string(), "mine");
  EXPECT_EQ(json_of({"show", "--kernel", "own"})["run"]["name"].string(), "mine");
  EXPECT_EQ(json_of({"history", "--all-runs"})["history"].items().size(), 3U);
  EXPECT_CONTAINS(run_workbench({"status", "--suite", "cor"}).err, "did you mean 'core'?");
}

TEST(Replay, AnOlderRunDoesNotAnswerForAKernelThatVanished) {
  store(1);
  store(2, {.suite = "core"});
  store(3, {{{.name = "other"}}});
  EXPECT_EQ(run_workbench({"show", "--kernel", "add"}).exit_code, 2);
  EXPECT_CONTAINS(run_workbench({"diff", "--kernel", "add"}).out, "verdict: PASS → <none>");
  store(4, {.suite = "core"});
  EXPECT_CONTAINS(run_workbench({"show", "--kernel", "add"}).out, "20260104_120000_suite_core");
  EXPECT_EQ(json_of({"history", "--kernel", "add"})["history"].items().size(), 3U);
}

TEST(Replay, NamesAForeignFileBesideTheRuns) {
  store(1);
  store(2);
  write_file("results/notes.json", "{}");
  for (const char* command : {"status", "diff", "csv"}) {
    const Outcome outcome = run_workbench({command});
    EXPECT_EQ(outcome.exit_code, 0) << command;
    EXPECT_CONTAINS(outcome.err, "warning: skipped results/notes.json");
  }
}

TEST(Replay, DoesNotWriteOverARunThatItCannotRead) {
  const std::string cut = store(1), start = read_text(cut).substr(0, 100);
  write_file(cut, start);
  store(2);
  EXPECT_EQ(run_workbench({"csv", "-o", cut}).exit_code, 2);
  EXPECT_EQ(read_text(cut), start);
}

TEST(Replay, WorksOnRealRunsOfOneKernel) {
  for (const char* toolchain : {"ptxas", "ptxas -O0"})
    ASSERT_EQ(run_workbench({"run", "--kernel", "reduce_sum", "--mode", "static", "--toolchain",
                             toolchain, "--compare", "ptxas"})
                  .exit_code,
              0);
  EXPECT_EQ(json_of({"status"})["summary"]["skipped"].integer(), 1);
  const Json history = json_of({"history", "--kernel", "reduce_sum"})["history"];
  EXPECT_EQ(history[0]["kernel"]["class"].string(), "BYTE_EXACT");
  EXPECT_CONTAINS(history[1]["breaks"][0].string(), "toolchain: ptxas");
  EXPECT_CONTAINS(run_workbench({"status", "--from", history[0]["run"]["file"].string()}).out,
                  "BYTE_EXACT 1");
  EXPECT_CONTAINS(run_workbench({"diff"}).out, "class: BYTE_EXACT → ");
  EXPECT_EQ(run_workbench({"guard", "--baseline", history[0]["run"]["file"].string()}).exit_code,
            1);
}

TEST(Replay, OpensAForgeRun) {
  write_file("results/20260101_120000_forge_step.json",
             R"({"schema": "workbench.forge_run/v1", "timestamp": "20260101_120000",
                 "target": "step", "build": "FAIL", "correctness": "FAIL", "error": "no proof"})");
  EXPECT_CONTAINS(run_workbench({"status", "--suite", "step"}).out, "step  BUILD_FAIL  no proof");
  EXPECT_CONTAINS(run_workbench({"explore"}).out, "step                   forge");
}

TEST(History, SaysWhereATrendBreaksAndFilters) {
  store(1, {.by_forge_workbench = true});
  store(2);
  store(3, {.kernels = {{.source = "bbbb"}}});
  store(4, {.kernels = {{.source = "bbbb"}}, .gpu = "GPU-2", .arch = "sm_120"});
  const std::string text = run_workbench({"history", "--kernel", "add"}).out;
  for (const char* line : {"producer: forge-workbench → workbench", "source: add aaaa → bbbb",
                           "arch: sm_90 → sm_120", "device: H100 (GPU-1) → H100 (GPU-2)"})
    EXPECT_CONTAINS(text, line);
  EXPECT_FALSE(contains(text, "▁")) << "sparklines are for a terminal";

  const auto runs = [](const char* flag, const char* value) {
    return json_of({"history", flag, value})["history"].items().size();
  };
  EXPECT_EQ(runs("--producer", "workbench"), 3U);
  EXPECT_EQ(runs("--toolchain", "openptxas"), 1U);
  EXPECT_EQ(runs("--arch", "sm_90"), 2U);
  EXPECT_EQ(runs("--device", "gpu-2"), 1U);
  EXPECT_EQ(runs("--source", "bb"), 2U);
  EXPECT_EQ(run_workbench({"history", "--arch", "sm_80"}).exit_code, 2);
}

TEST(History, FollowsOpenPtxasAcrossItsCommits) {
  for (const int day : {1, 2}) {
    const std::string commit = "abc" + std::to_string(day);
    Json json = artifact_of({}, day).set("commits", Json::object({{"openptxas", commit}}));
    json.set("toolchain", Json::object({{"name", "openptxas"}, {"version", commit}}));
    write_file(store(day), json.dump());
  }
  const std::string text = run_workbench({"history", "--kernel", "add"}).out;
  EXPECT_CONTAINS(text, "at abc2");
  EXPECT_FALSE(contains(text, "new trend")) << text;
  EXPECT_CONTAINS(run_workbench({"diff"}).out, "openptxas: abc1 → abc2");
}

TEST(Diff, ReportsATimeOnlyOutsideBothIntervalsOnOneGpu) {
  const auto diff = [](const StoredRun& from, const StoredRun& to) {
    store(1, from);
    store(2, to);
    return run_workbench({"diff"}).out;
  };
  const StoredRun ten = {.kernels = {{.time_us = 10}}};
  EXPECT_CONTAINS(diff(ten, {.kernels = {{.time_us = 8}}}), "10.000 → 8.000 (-20.0%, faster)");
  for (const StoredRun& later : std::vector<StoredRun>{
           {.kernels = {{.time_us = 8, .margin_us = 2}}},
           {.kernels = {{.time_us = 9.95}}},
           {.kernels = {{.time_us = 8}}, .gpu = "GPU-2"},
           {.kernels = {{.time_us = 8, .size = "u32=32"}}},
           {.kernels = {{.verdict = "WRONG", .time_us = 8}}},
           {.kernels = {{.time_us = 8}}, .by_forge_workbench = true},
       })
    EXPECT_FALSE(contains(diff(ten, later), "faster")) << artifact_of(later).dump();

  const auto old = [](double time_us, double margin_us) {
    return StoredRun{.kernels = {{.time_us = time_us, .margin_us = margin_us}},
                     .by_forge_workbench = true};
  };
  EXPECT_CONTAINS(diff(old(10, 0.1), old(20, 0.1)), "+100.0%, slower");
  EXPECT_CONTAINS(diff(old(10, 0), old(20, 0)), "a single timing has no interval");
}

TEST(Explore, KeepsAnOlderBucketButNotForAFailure) {
  store(1, {.kernels = {{.instructions = 10}}});
  const auto explore_after = [](const char* correctness) {
    write_file("results/20260102_120000_add.json", Json::object({{"schema", "workbench.kernel/v1"},
                                                                 {"kernel", "add"},
                                                                 {"build", "PASS"},
                                                                 {"correctness", correctness}})
                                                       .dump());
    return run_workbench({"explore"}).out;
  };
  EXPECT_CONTAINS(explore_after("PASS"), "\nadd                    hand   NATIVE_WIN");
  EXPECT_CONTAINS(explore_after("FAIL"), "\nadd                    hand   NO_COMPARE");
}

TEST(Csv, KeepsAFormulaAsText) {
  store(1, {.kernels = {{.name = "=cmd()", .instructions = 18}}, .gpu = ""});
  const Outcome outcome = run_workbench({"csv"});
  EXPECT_CONTAINS(outcome.out, "20260101_120000,'=cmd(),PASS,PASS,8,32,18,8,32,20,0,0,-2\r\n");
  EXPECT_CONTAINS(outcome.err, "emulator");
  EXPECT_CONTAINS(run_workbench({"csv", "--wide"}).out, ",PASS,STRUCTURAL,emu,sm_90,");
  EXPECT_EQ(json_of({"csv"})["rows"][0]["delta_sass_non_nop"].integer(), -2);
}

TEST(BadResults, NoRunsSaysHowToMakeOne) {
  for (const bool exists : {false, true}) {
    if (exists) make_folder("results");
    for (const Words& command : readers) {
      const Outcome outcome = run_workbench(command);
      EXPECT_EQ(outcome.exit_code, command[0] == "explore" ? 0 : 2);
      EXPECT_CONTAINS(outcome.all(), "workbench run --suite all");
    }
  }
}

TEST(BadResults, ADamagedLatestRunIsAnErrorAndAnOlderOneAWarning) {
  store(1);
  const std::string damaged = store(2), whole = read_text(damaged);
  for (const std::string& content :
       Words{whole.substr(0, whole.size() - 30), whole + "}", "", "[1]", R"({"name": "other"})"}) {
    write_file(damaged, content);
    for (const Words& command : readers) {
      const Outcome outcome = run_workbench(command);
      EXPECT_EQ(outcome.exit_code, 2) << command[0];
      EXPECT_EQ(outcome.out, "");
      EXPECT_CONTAINS(outcome.err, damaged);
    }
    const std::string later = store(3);
    for (const Words& command : std::span(readers).subspan(2)) {
      const Outcome outcome = run_workbench(command);
      EXPECT_EQ(outcome.exit_code, 0) << command[0];
      EXPECT_CONTAINS(outcome.err, "warning: skipped " + damaged);
    }
    fs::remove(later);
  }
}

TEST(BadResults, ACountThatIsTextIsNotTakenForZero) {
  const Json record = Json::object({{"kernel", "add"}, {"ours", Json::object({{"regs", "8"}})}});
  write_file(store(1), artifact_of({}).set("kernels", std::vector{record}).dump());
  EXPECT_CONTAINS(run_workbench({"status"}).err, "ours.regs of 'add' is not a number");
}

TEST(BadResults, NamesAForeignFileAndANewerSchema) {
  const std::string path = store(1);
  write_file("results/package.json", "{}");
  const Outcome outcome = run_workbench({"history"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_CONTAINS(outcome.err, "package.json");
  write_file(path, artifact_of({}).set("schema", "workbench.suite/v2").dump());
  EXPECT_CONTAINS(run_workbench({"status"}).err, "is newer than this workbench reads");
}

Json reversed_with_unknown_keys(const Json& json) {
  Json result = json.members().empty() && json.items().empty() ? json : Json();
  for (const auto& item : json.items()) result.push(reversed_with_unknown_keys(item));
  std::vector<Json::Member> reversed = json.members();
  std::ranges::reverse(reversed);
  for (const auto& [key, value] : reversed)
    result.set(key, reversed_with_unknown_keys(value)).set("unknown", "ODD");
  return result;
}

std::string replaced(const std::string& text, char separator, std::string_view replacement) {
  const auto parts = split(text, separator);
  return join({parts.begin(), parts.end()}, replacement);
}

TEST(BadResults, TheWayAFileWasSavedChangesNothing) {
  const StoredRun run = {.kernels = {{.time_us = 2}, {.name = "b", .verdict = "WRONG"}}};
  store(1);
  const std::string path = store(2, run);
  const auto everything = [] {
    std::string text;
    for (const Words& command : readers) text += run_workbench(command).all();
    return text + read_text("report.html");
  };
  const std::string expected = everything(), whole = read_text(path);
  const std::string unknown = reversed_with_unknown_keys(artifact_of(run, 2)).dump_line();
  for (const std::string& content :
       {"\xef\xbb\xbf" + replaced(whole, '\n', "\r\n"), unknown,
        replaced(whole, '{', R"({"a": NaN, "b": [Infinity, -Infinity],)")}) {
    write_file(path, content);
    EXPECT_EQ(everything(), expected);
    EXPECT_EQ(text_of(read_file(path)), content);
  }
}

TEST(BadResults, NoOutputReplacesARun) {
  const std::string path = store(1), before = read_text(path);
  EXPECT_EQ(run_workbench({"csv", "--out", path}).exit_code, 2);
  EXPECT_EQ(run_workbench({"report", "-o", path}).exit_code, 2);
  EXPECT_EQ(read_text(path), before);
}

TEST(Legacy, AliasesAreCommands) {
  store(1);
  EXPECT_EQ(run_workbench({"--leaderboard"}).out, run_workbench({"status"}).out);
  EXPECT_CONTAINS(run_workbench({"--explore"}).out, "last bucket");
  EXPECT_CONTAINS(run_workbench({"--history", "--limit", "1"}).out, "history (latest last)");
  EXPECT_CONTAINS(run_workbench({"--history", "add"}).out, "kernel: add");
  EXPECT_CONTAINS(run_workbench({"--kernel", "add", "--diff", "ptxas", "--help"}).out,
                  "workbench kdiff");
}

TEST(Legacy, OtherCommandsSayWhatToUse) {
  for (const char* command : {"heatmap", "hazard-scan", "probe-loop", "profile", "trace"}) {
    const Outcome outcome = run_workbench({command, "--kernel", "add"});
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_CONTAINS(outcome.err, "instead, use `workbench ");
  }
}

}  // namespace
}  // namespace workbench::test
