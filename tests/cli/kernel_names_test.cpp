// Results are named FILE:KERNEL. Scripts and stored runs know them by one part alone.
#include <fmt/core.h>

#include <algorithm>

#include "support/support.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

// A run of one kernel of `file`.cu. With no entry, the file did not compile.
std::string store_run(int day, std::string name, const std::string& file, std::string_view entry,
                      int instructions = 20) {
  Json run = Json::object({{"schema", "workbench.kernel/v1"},
                           {"timestamp", fmt::format("202601{:02}_120000", day)},
                           {"producer", Json::object({{"name", "workbench"}})},
                           {"toolchain", Json::object({{"name", "ptxas"}})},
                           {"kernel", name},
                           {"ptx_source", file + ".cu"},
                           {"verdict", entry.empty() ? "BUILD_FAIL" : "PASS"},
                           {"correctness", entry.empty() ? "FAIL" : "PASS"}});
  if (!entry.empty())
    run.set("entry", fmt::format("_Z{}{}Pf", entry.size(), entry))
        .set("ours", Json::object({{"regs", 8}, {"sass_non_nop", instructions}}));
  std::ranges::replace(name, ':', '@');
  std::string path = fmt::format("results/202601{:02}_120000_{}.json", day, name);
  write_file(path, run.dump());
  return path;
}

Json json_of(Words words) {
  words.insert(words.end(), {"--format", "json"});
  const Outcome outcome = run_workbench(words);
  EXPECT_EQ(outcome.err, "");
  return outcome.json();
}

// The days of the runs in the trend, as "1 3".
std::string trend_of(const char* flag, const char* name) {
  Words days;
  const Json answer = json_of({"history", flag, name});
  for (const Json& step : answer["history"].items())
    days.push_back(fs::path(step["run"]["file"].string()).stem().string().substr(7, 1));
  return join(days, " ");
}

void store_two_kernels_of_one_file() {
  store_run(1, "new", "new", "transpose");
  store_run(2, "new", "new", "softmax");
  store_run(3, "new:transpose", "new", "transpose");
  store_run(4, "new:softmax", "new", "softmax", 25);
}

TEST(KernelNames, EitherPartFindsTheTrendWithItsFormerName) {
  store_two_kernels_of_one_file();
  for (const char* flag : {"--kernel", "--suite"}) {
    for (const char* name : {"new:softmax", "softmax", "new"})
      EXPECT_EQ(trend_of(flag, name), "2 4") << flag << " " << name;
    EXPECT_EQ(trend_of(flag, "transpose"), "1 3") << flag;
  }
  EXPECT_EQ(json_of({"show", "--kernel", "new"})["kernel"].string(), "new:softmax");
  EXPECT_EQ(json_of({"status", "--suite", "transpose"})["run"]["name"].string(), "new:transpose");
  EXPECT_CONTAINS(run_workbench({"csv", "--suite", "softmax"}).out, "new:softmax");
}

TEST(KernelNames, DiffAndReportFollowTheRenaming) {
  store_two_kernels_of_one_file();
  for (const Words& words :
       {Words{"diff"}, Words{"diff", "--kernel", "softmax"},
        Words{"diff", "--kernel", "softmax", "--from", "results/20260102_120000_new.json", "--to",
              "results/20260104_120000_new@softmax.json"}})
    EXPECT_CONTAINS(json_of(words).dump_line(), "[20, 25]");

  fs::remove("results/20260101_120000_new.json");
  json_of({"report"});
  EXPECT_FALSE(contains(read_text("report.html"), R"("name":"new")"));
}

TEST(KernelNames, AnOldBaselineGuardsTheRenamedKernel) {
  store_two_kernels_of_one_file();
  EXPECT_EQ(json_of({"guard", "--baseline", "results/20260101_120000_new.json"})["latest"].string(),
            "results/20260103_120000_new@transpose.json");
  const Outcome grown = run_workbench({"guard", "--baseline", "results/20260102_120000_new.json"});
  EXPECT_EQ(grown.exit_code, 1);
  EXPECT_CONTAINS(grown.out, "20 → 25");
}

TEST(KernelNames, AFileThatNoLongerCompilesFailsItsKernelsGuard) {
  const std::string baseline = store_run(1, "new:softmax", "new", "softmax");
  store_run(2, "new", "new", "");
  const Outcome outcome = run_workbench({"guard", "--baseline", baseline});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_CONTAINS(outcome.out, "PASS → BUILD_FAIL");
  EXPECT_EQ(json_of({"show", "--kernel", "softmax"})["verdict"].string(), "BUILD_FAIL");
}

TEST(KernelNames, APartOfSeveralNamesIsRefusedUnlessItIsAWholeOne) {
  store_run(2, "old:softmax", "old", "softmax");
  store_run(3, "new:softmax", "new", "softmax");
  const Outcome outcome = run_workbench({"show", "--kernel", "softmax"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err, "name one of: new:softmax, old:softmax");

  store_run(1, "softmax", "softmax", "softmax");
  EXPECT_EQ(trend_of("--kernel", "softmax"), "1");
  EXPECT_EQ(trend_of("--suite", "softmax"), "1");
}

}  // namespace
}  // namespace workbench::test
