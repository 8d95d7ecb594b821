// data/released holds what release 0.1.0 stored on an H200, and what it printed of that.
#include <fmt/core.h>

#include "support/support.hpp"

namespace workbench::test {
namespace {

void copy_released() {
  fs::copy(source_path("tests/data/released"), ".", fs::copy_options::recursive);
}

// Objects may have gained keys. Nothing else may differ.
void expect_kept(const Json& then, const Json& now, const std::string& place) {
  ASSERT_EQ(now.kind(), then.kind()) << place;
  ASSERT_EQ(now.items().size(), then.items().size()) << place;
  for (std::size_t index = 0; index < then.items().size(); ++index)
    expect_kept(then[index], now[index], fmt::format("{}[{}]", place, index));
  for (const auto& [key, value] : then.members()) {
    ASSERT_TRUE(now.has(key)) << place << " has lost " << key;
    expect_kept(value, now[key], fmt::format("{}.{}", place, key));
  }
  if (then.kind() == Json::Kind::array || then.kind() == Json::Kind::object) return;
  EXPECT_EQ(now.dump(), then.dump()) << place;
}

TEST(Released, ReplaysWithEveryKeyAndValue) {
  copy_released();
  const std::string commands = read_text("replay/COMMANDS.tsv");
  ASSERT_FALSE(commands.empty());
  for (const auto line : split_lines(commands)) {
    const auto columns = split(line, '\t');
    const auto words = split(columns.at(1), ' ');
    const Outcome outcome = run_workbench({words.begin(), words.end()});
    ASSERT_TRUE(outcome.ok()) << line << "\n" << outcome.err;
    EXPECT_EQ(outcome.err, "") << line;
    const std::string file = fmt::format("replay/{}", columns.at(0));
    expect_kept(parse_json(read_text(file), file), outcome.json(), file);
  }
}

TEST(Released, EveryRunAndTheStressLogOpen) {
  copy_released();
  for (const auto& file : fs::directory_iterator("results")) {
    const Outcome outcome = run_workbench({"status", "--from", file.path()});
    EXPECT_TRUE(outcome.ok()) << outcome.err;
  }
  const Outcome outcome = run_workbench({"report", "--format", "json"});
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.json()["runs"].integer(), 5);
  EXPECT_EQ(outcome.json()["stress"].string(), "stress_runs/stress_20261225_173910.jsonl");
  EXPECT_CONTAINS(read_text("report.html"), "temperature_c\": [[");
}

}  // namespace
}  // namespace workbench::test
