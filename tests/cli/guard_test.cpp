#include "cli/stored_runs.hpp"

namespace workbench::test {
namespace {

Outcome guard(const StoredRun& baseline, const StoredRun& latest,
              std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(), {"guard", "--baseline", store(1, baseline)});
  store(2, latest);
  return run_workbench(flags);
}

// The exit code and the kind of each regression, when `add` becomes this.
std::string judge(const StoredKernel& add, std::vector<std::string> flags = {}) {
  const StoredKernel other = {.name = "other"};
  flags.insert(flags.end(), {"--format", "json"});
  const Outcome outcome = guard({{{.time_us = 10}, other}}, {{add, other}}, flags);
  std::string text = std::to_string(outcome.exit_code);
  const Json json = outcome.json();
  for (const auto& found : json["regressions"].items()) text += " " + found["kind"].string();
  return text;
}

TEST(Guard, FailsOnEachKindOfRegression) {
  EXPECT_EQ(judge({.regs = 7, .instructions = 19, .time_us = 5}), "0");
  EXPECT_EQ(judge({.verdict = "CRASH"}), "1 failure");
  EXPECT_EQ(judge({.verdict = "BUILD_FAIL"}), "1 build_failure");
  EXPECT_EQ(judge({.verdict = "SKIPPED"}), "1 skipped");
  EXPECT_EQ(judge({.name = "renamed"}), "1 vanished");
  EXPECT_EQ(judge({.name = "renamed", .verdict = "WRONG"}), "1 failure vanished");
  EXPECT_EQ(judge({.regs = 9}), "1 registers");
  EXPECT_EQ(judge({.instructions = 21}), "1 instructions gap");
  EXPECT_EQ(judge({.time_us = 11}), "1 time");
}

TEST(Guard, LetsGrowthThroughUpToTheTolerance) {
  EXPECT_EQ(judge({.instructions = 22}, {"--tolerance", "2"}), "0");
  EXPECT_EQ(judge({.instructions = 23}, {"--tolerance", "2"}), "1 instructions gap");
  EXPECT_EQ(judge({.regs = 10}, {"--regs-tolerance", "2"}), "0");
  EXPECT_EQ(judge({.time_us = 10.4}), "0");
  EXPECT_EQ(judge({.time_us = 10.4}, {"--time-tolerance", "2"}), "1 time");
  EXPECT_EQ(judge({.time_us = 12, .margin_us = 3}), "0");
}

TEST(Guard, DoesNotBlameUnchangedCodeForDrift) {
  const auto taking = [](double time_us) {
    return StoredRun{{{.time_us = time_us, .code = "same"}}};
  };
  EXPECT_EQ(guard(taking(0.841), taking(0.906)).exit_code, 0);
  EXPECT_EQ(guard(taking(0.841), taking(1.7)).exit_code, 1);
}

TEST(Guard, SaysWhatItCouldNotCompare) {
  const Outcome gpus = guard({{{.time_us = 10}}}, {.kernels = {{.time_us = 20}}, .gpu = "GPU-2"});
  EXPECT_EQ(gpus.exit_code, 0);
  EXPECT_CONTAINS(gpus.out, "the runs used different GPUs");
  const Outcome producers = guard({.by_forge_workbench = true}, {{{.regs = 10}}});
  EXPECT_EQ(producers.exit_code, 0);
  EXPECT_CONTAINS(producers.out, "registers are not compared");
}

TEST(Guard, SaysWhatPassedOnWeakEvidence) {
  EXPECT_CONTAINS(guard({{{.time_us = 10}}}, {{{.time_us = 12, .margin_us = 3}}}).out,
                  "1 kernel read over 5% slower, but within the noise");
  EXPECT_CONTAINS(run_workbench({"guard", "--baseline", store(2), "--from", store(1)}).out,
                  "older than the baseline");
  std::string text = read_text(store(2));
  write_file("itself.json",
             text.insert(text.find(R"("verdict")"), R"("checked_against": "itself",)"));
  EXPECT_CONTAINS(run_workbench({"guard", "--baseline", store(1), "--from", "itself.json"}).out,
                  "1 kernel passed only by comparison with the same code");
}

TEST(Guard, ExitsWith2WhenItComparedNothing) {
  const StoredRun failing = {{{.verdict = "WRONG"}}};
  EXPECT_EQ(guard({}, {{{.name = "unrelated"}}}).exit_code, 2);
  EXPECT_EQ(guard({.kernels = {}}, {.kernels = {}}).exit_code, 2);
  EXPECT_EQ(guard(failing, failing, {"--junit", "guard.xml"}).exit_code, 2);
  EXPECT_CONTAINS(read_text("guard.xml"), "<error ");
}

TEST(Guard, JudgesTheLatestRunOfTheBaselinesSuite) {
  store(3);
  EXPECT_EQ(guard({.suite = "mine"}, {.kernels = {{.regs = 9}}, .suite = "mine"}).exit_code, 1);
}

TEST(Guard, WritesMarkdownAndJUnitInWhichNamesStayText) {
  const Outcome outcome =
      guard({{{.name = "<script>|"}, {}}}, {{{.name = "<script>|", .verdict = "WRONG"}, {}}},
            {"--markdown", "guard.md", "--junit", "guard.xml"});
  EXPECT_CONTAINS(outcome.out, "  NEW correctness FAILs: ['<script>|']\n");
  EXPECT_CONTAINS(read_text("guard.md"), "| `<script>\\|` | new failure | `PASS → WRONG: ");
  const std::string xml = read_text("guard.xml");
  EXPECT_CONTAINS(xml, R"(tests="2" failures="1" errors="0")");
  EXPECT_CONTAINS(xml, R"(name="&lt;script&gt;|"><failure )");
}

TEST(Guard, AKernelThatWasSkippedInBothRunsHasNotPassed) {
  const StoredRun skipped = {{{.verdict = "SKIPPED"}}};
  EXPECT_EQ(guard(skipped, skipped, {"--junit", "guard.xml"}).exit_code, 2);
  EXPECT_CONTAINS(read_text("guard.xml"), "<skipped");
}

TEST(Guard, NullCountsAreNoImprovement) {
  std::string text = read_text(store(2));
  for (const std::string_view count : {"\"regs\": 8", "\"sass_non_nop\": 20"})
    text.replace(text.find(count) + count.find(' '), count.size() - count.find(' '), " null");
  write_file("null.json", text);
  EXPECT_EQ(run_workbench({"guard", "--baseline", store(1), "--from", "null.json"}).exit_code, 1);
  EXPECT_EQ(run_workbench({"guard", "--baseline", "null.json", "--from", "null.json"}).exit_code,
            2);
}

TEST(Guard, NamesReachNeitherTheTerminalNorTheXmlAsControls) {
  const std::string name = "a\x1b[2J\u009b\uffff";
  const Outcome outcome =
      guard({{{.name = name}}}, {{{.name = name, .regs = 9}}}, {"--junit", "guard.xml"});
  EXPECT_EQ(outcome.exit_code, 1);
  const std::string shown =
      outcome.all() + read_text("guard.xml") + run_workbench({"run", name}).err;
  for (const char* control : {"\x1b", "\u009b"}) EXPECT_FALSE(contains(shown, control));
  EXPECT_FALSE(contains(read_text("guard.xml"), "\uffff"));
}

}  // namespace
}  // namespace workbench::test
