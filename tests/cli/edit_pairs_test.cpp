#include <set>

#include "base/files.hpp"
#include "cli/inferred.hpp"

// The pairs of tests/data/edits, with no arguments given.
namespace workbench::test {
namespace {

constexpr int seeds = 5;

struct Pair {
  std::string name, verdict;
  std::string kind;
  std::set<std::int64_t> lines;  // a race may be told from either of its accesses
};

void PrintTo(const Pair& pair, std::ostream* out) { *out << pair.name; }

// An element that nothing stored is blamed on the kernel's first line.
const Pair pairs[] = {
    {"eight_per_thread", "PASS"},
    {"tiled_transpose", "PASS"},
    {"warp_per_row", "PASS"},
    {"grid_stride", "WRONG", "mismatch", {2, 3}},
    {"half_the_columns", "WRONG", "mismatch", {4}},
    {"lost_barrier", "WRONG", "race", {5, 6}},
    {"no_max", "WRONG", "mismatch", {9}},
    {"no_tail", "WRONG", "narrower", {8}},
    {"ragged_tail_load", "CRASH", "narrower", {6}},
    {"reduce_scratch_reuse", "WRONG", "race", {5, 7, 8}},
    {"shared_float4_offset", "CRASH", "misaligned", {8}},
    {"swapped_sizes", "CRASH", "out_of_bounds", {3}},
};

std::string file_of(const std::string& name, const std::string& side) {
  return source_path("tests/data/edits") / name / (side + ".cu");
}

Json read_cases() {
  return parse_json(read_text(source_path("tests/data/edits/cases.json")), "cases.json");
}

Words command_of(const Pair& pair, const std::string& candidate, const std::string& baseline) {
  Words words = {file_of(pair.name, candidate), "--baseline", file_of(pair.name, baseline)};
  const Json cases = read_cases();
  for (const Json& flag : cases[pair.name]["flags"].items()) words.push_back(flag.string());
  return words;
}

TEST(EditPairs, EveryPairThatInferredCasesShouldDecideIsListed) {
  std::set<std::pair<std::string, bool>> wanted, listed;
  const Json cases = read_cases();
  for (const auto& [name, about] : cases.members())
    if (about["needs"].string() == "cases")
      wanted.emplace(name, about["new_is"].string() == "right");
  for (const Pair& pair : pairs) listed.emplace(pair.name, pair.verdict == "PASS");
  EXPECT_EQ(listed, wanted);
}

class EditPair : public testing::TestWithParam<Pair> {};

TEST_P(EditPair, GetsItsTrueVerdictAndFlagsThatRepeatIt) {
  const Pair& pair = GetParam();
  const Words command = command_of(pair, "new", "old");
  for (int seed = 1; seed <= seeds; ++seed) {
    SCOPED_TRACE(seed);
    const Outcome outcome = run_emulated(command, seed);
    const Json record = outcome.json();
    ASSERT_TRUE(has_verdict(record, pair.verdict));
    EXPECT_EQ(outcome.exit_code, pair.verdict == "PASS" ? 0 : 1);
    const Json again = run_emulated(command + launch_of(record), seed).json();
    EXPECT_TRUE(has_verdict(again, pair.verdict));
    EXPECT_FALSE(again["inferred"].boolean());
    if (pair.verdict == "PASS") {
      EXPECT_GT(record["cases"].integer(), 3);
      EXPECT_GT(record["coverage"].number(), 0.5);
      EXPECT_FALSE(record.has("mended")) << "both are right";
      continue;
    }
    const Json& finding = record["finding"];
    EXPECT_EQ(finding["kind"].string(), pair.kind);
    EXPECT_EQ(finding["file"].string(), file_of(pair.name, "new"));
    EXPECT_TRUE(pair.lines.contains(finding["line"].integer())) << finding.dump_line();
    EXPECT_NE(finding["text"].string(), "");
    EXPECT_EQ(again["mismatch"]["index"].dump_line(), record["mismatch"]["index"].dump_line());
  }
}

TEST_P(EditPair, TheOtherWayRoundIsNeverAccused) {
  const Pair& pair = GetParam();
  const Json record = run_emulated(command_of(pair, "old", "new")).json();
  ASSERT_TRUE(has_verdict(record, "PASS") ||
              (pair.verdict != "PASS" && has_verdict(record, "SKIPPED")))
      << has_verdict(record, "PASS").message();
  const std::string told = record["reason"].string() + record["notes"].dump_line();
  EXPECT_EQ(contains(told, "the edit mends"), pair.verdict != "PASS") << told;
}

INSTANTIATE_TEST_SUITE_P(Inferred, EditPair, testing::ValuesIn(pairs));

TEST(EditPairs, ARaceNeedsNoRightBaselineToBeFound) {
  for (const Words& oracle : {Words{}, Words{"--compare", "ptxas -O0"}})
    for (int seed = 1; seed <= seeds; ++seed) {
      const Json record =
          run_emulated(Words{file_of("reduce_scratch_reuse", "new")} + oracle, seed).json();
      EXPECT_TRUE(has_verdict(record, "WRONG"));
      EXPECT_EQ(record["finding"]["kind"].string(), "race");
    }
}

TEST(EditPairs, ThoseThatOnlyTheMemoryModelShowsAreFoundOneWayRound) {
  const Pair ordered[] = {{"bulk_store_stage_reuse", "WRONG", "race", {6}},
                          {"lost_atomic", "WRONG", "race", {11}},
                          {"lost_syncwarp", "WRONG", "race", {7}},
                          {"subwarp_shuffle_mask", "WRONG", "bad_mask", {8}}};
  for (const Pair& pair : ordered) {
    SCOPED_TRACE(pair.name);
    const Json record = run_emulated(command_of(pair, "new", "old")).json();
    EXPECT_TRUE(has_verdict(record, pair.verdict));
    EXPECT_EQ(record["finding"]["kind"].string(), pair.kind);
    EXPECT_TRUE(pair.lines.contains(record["finding"]["line"].integer()));
    const Json reverse = run_emulated(command_of(pair, "old", "new")).json();
    EXPECT_TRUE(has_verdict(reverse, "PASS") || has_verdict(reverse, "SKIPPED"));
  }
}

TEST(EditPairs, AStatedPreconditionExcusesANarrowerEdit) {
  const Words command = command_of({"no_tail"}, "new", "old");
  EXPECT_TRUE(has_verdict(run_emulated(command + Words{"--multiple-of", "4"}).json(), "PASS"));
  EXPECT_TRUE(has_verdict(run_emulated(command + Words{"--multiple-of", "2"}).json(), "WRONG"));
}

}  // namespace
}  // namespace workbench::test
