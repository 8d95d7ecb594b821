#include <map>
#include <regex>
#include <set>

#include "support/support.hpp"

namespace workbench::test {
namespace {

constexpr std::size_t promised_kernels = 200;

std::vector<Json> run_on_emulator(std::vector<std::string> arguments,
                                  const std::string& arch = "sm_90") {
  arguments.insert(arguments.begin(), "run");
  arguments.insert(arguments.end(), {"--device", "emu", "--arch", arch, "--format", "json"});
  return run_workbench(arguments).json()["kernels"].items();
}

void expect_verdicts(const std::vector<Json>& records, std::string_view verdict) {
  EXPECT_FALSE(records.empty());
  for (const auto& record : records)
    EXPECT_EQ(record["verdict"].string(), verdict)
        << record["kernel"].string() << ": " << record["reason"].string();
}

// The kernel is the last thing in each source, so all that follows its opening brace can go.
std::string with_empty_body(const fs::path& source) {
  const std::string text = read_text(source);
  const bool is_ptx = source.extension() == ".ptx";
  const auto brace = text.find('{', text.find(is_ptx ? ".entry" : "__global__"));
  return text.substr(0, brace) + (is_ptx ? "{ ret; }\n" : "{}\n");
}

// `affects` is a range of versions with an optional architecture: "ptxas 12.8 to 13.2 on sm_90".
bool applies_here(const std::string& affects, const std::string& arch) {
  static const std::string version = run_cuda_tool({"ptxas", "--version"});
  static const std::regex release(R"(release (\d+\.\d))");
  static const std::regex range(R"(ptxas (\d+\.\d) to (\d+\.\d)(?: on (\w+))?)");
  std::smatch installed, named;
  EXPECT_TRUE(std::regex_search(version, installed, release)) << version;
  EXPECT_TRUE(std::regex_match(affects, named, range)) << affects;
  return installed[1] >= named[1] && installed[1] <= named[2] &&
         (!named[3].matched || named[3] == arch);
}

TEST(Catalog, EveryKernelPassesAndIsDistinct) {
  const auto records = run_on_emulator({"--suite", "all"});
  EXPECT_GE(records.size(), promised_kernels);
  expect_verdicts(records, "PASS");

  std::map<std::string, std::string> kernel_with_code;
  for (const auto& record : records) {
    const auto [first, is_new] =
        kernel_with_code.emplace(record["ours"]["code_hash"].string(), record["kernel"].string());
    EXPECT_TRUE(is_new) << record["kernel"].string() << " has the code of " << first->second;
  }
}

// bench/emulator/sweep.sh tries every architecture at every level.
TEST(Catalog, PassesOnEachGenerationThatItIsWrittenFor) {
  const std::array<std::array<std::string, 3>, 5> builds = {{{"all", "sm_80", "ptxas"},
                                                             {"all", "sm_100", "ptxas"},
                                                             {"async", "sm_89", "ptxas -O0"},
                                                             {"async", "sm_90", "ptxas -O0"},
                                                             {"async", "sm_121", "ptxas"}}};
  for (const auto& [suite, arch, toolchain] : builds) {
    auto records = run_on_emulator({"--suite", suite, "--toolchain", toolchain}, arch);
    std::erase_if(records, [](const Json& record) {
      return record["reason"].string().starts_with("it needs sm_");
    });
    expect_verdicts(records, "PASS");
  }
}

TEST(Catalog, EveryKernelFailsWithAnEmptyBody) {
  std::size_t count = 0;
  for (const auto& file : fs::recursive_directory_iterator(source_path("kernels"))) {
    const fs::path copy = "emptied" / file.path().filename();
    if (copy.extension() == ".toml") {
      write_file(copy, read_text(file.path()));
      ++count;
    } else if (file.is_regular_file()) {
      write_file(copy, with_empty_body(file.path()));
    }
  }
  const auto records = run_on_emulator({"emptied"});
  EXPECT_EQ(records.size(), count);
  expect_verdicts(records, "WRONG");
  for (const auto& record : records)
    EXPECT_TRUE(record.has("mismatch")) << record["kernel"].string();
}

TEST(Catalog, KeepsTheNamesAndSuitesOfForgeWorkbench) {
  SKIP_WITHOUT_SHARED("compat/golden/list.txt");
  const Json listed = run_workbench({"list", "--format", "json"}).json();
  std::map<std::string, std::string> kernel_named;
  for (const auto& kernel : listed["kernels"].items()) {
    const std::string& name = kernel["kernel"].string();
    EXPECT_TRUE(kernel_named.emplace(name, name).second) << name;
    for (const auto& alias : kernel["aliases"].items())
      EXPECT_TRUE(kernel_named.emplace(alias.string(), name).second) << alias.string();
  }

  // A suite's line is "  core   (3) reduce_sum, conv2d_looped, hmma_zero".
  const std::string theirs = read_text(shared_path("compat/golden/list.txt"));
  const auto lines = split_lines(trim(std::string_view(theirs).substr(theirs.find("  core "))));
  ASSERT_FALSE(lines.empty());
  for (const auto line : lines) {
    const auto suite = trim(line.substr(0, line.find('(')));
    std::set<std::string> members;
    for (const auto& member : listed["suites"][suite].items()) members.insert(member.string());
    for (const auto name : split(line.substr(line.find(')') + 1), ','))
      EXPECT_TRUE(members.contains(kernel_named[std::string(trim(name))])) << suite << ":" << name;
  }
}

class KnownBugs : public testing::TestWithParam<std::string> {};

TEST_P(KnownBugs, AreRightWithoutOptimisationButForThreeGuards) {
  auto records = run_on_emulator({"--suite", "known-bugs", "--toolchain", "ptxas -O0"}, GetParam());
  std::erase_if(records, [](const Json& record) {
    const std::string name = record["kernel"].string();
    return name == "guarded_set" || name == "guarded_testp" || name == "guarded_vsub4";
  });
  expect_verdicts(records, "PASS");
}

TEST_P(KnownBugs, AreWrongWhereTheySayTheyAre) {
  const Json listed = run_workbench({"list", "--suite", "known-bugs", "--format", "json"}).json();
  std::set<std::string> affected;
  for (const auto& kernel : listed["kernels"].items())
    if (applies_here(kernel["affects"].string(), GetParam()))
      affected.insert(kernel["kernel"].string());
  if (affected.empty()) GTEST_SKIP() << "no known bug names this version of ptxas";

  auto records = run_on_emulator({"--suite", "known-bugs"}, GetParam());
  std::erase_if(records, [&](const Json& record) {
    return !affected.contains(record["kernel"].string()) ||
           contains(record["reason"].string(), "ptxas crashed");
  });
  expect_verdicts(records, "WRONG");
}

INSTANTIATE_TEST_SUITE_P(Catalog, KnownBugs, testing::Values("sm_90", "sm_120"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace workbench::test
