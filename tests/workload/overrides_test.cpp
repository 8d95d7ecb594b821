#include "workload/helpers.hpp"

namespace workbench::workload {
namespace {

const std::string sized = R"(grid = 'cdiv(N, TILE)'
block = "TILE"
args = ["y", "x", "s32=N"]
sizes = { N = [10, 100], TILE = 32 }
buffers = { x = "in:f32[N]", y = "out:f32[N]" }
)";

Manifest overridden(Manifest manifest, const std::string& flags, Manifest* baseline = nullptr) {
  std::vector<std::string> words;
  for (const auto word : split(flags, ' '))
    if (!word.empty()) words.emplace_back(word);
  apply_overrides(overrides_of(words), {&manifest, 1}, baseline);
  return manifest;
}

std::string last_call(const Manifest& manifest) {
  return join(flags_of(given_cases(manifest, 1).back()), " ");
}

TEST(Overrides, ChangeOnePartOfAManifest) {
  const std::pair<const char*, const char*> changes[] = {
      {"", "--grid 4 --block 32 --arg out:f32[100] --arg in:f32[100] --arg s32=100"},
      {"--size N=1,33", "--grid 2 --block 32 --arg out:f32[33] --arg in:f32[33] --arg s32=33"},
      {"--arg N=7 --grid N", "--grid 7 --block 32 --arg out:f32[7] --arg in:f32[7] --arg s32=7"},
      {"--arg 2=N-1 --arg y=inout", "--arg inout:f32[100] --arg in:f32[100] --arg s32=99"},
      {"--arg 1=in:u8=1 --buffer y=out:u8[2]", "--arg out:u8[2] --arg in:u8=1 --arg s32=100"},
      {"--arg 1=y+1", "--buffer y=out:f32[100] --arg y --arg y+1 --arg s32=100"},
      {"--arg y --arg u32=1024 --arg bytes=01ff",
       "--block 32 --arg out:f32[100] --arg u32=1024 --arg bytes=01ff"},
      {"--baseline-arg in:f32[N] --baseline-arg y", "--baseline-arg x --baseline-arg y"},
  };
  for (const auto& [flags, call] : changes)
    EXPECT_CONTAINS(last_call(overridden(manifest_of(sized), flags)), call);
}

TEST(Overrides, GiveSingleArgumentsOfABareFile) {
  const Manifest manifest =
      overridden({},
                 "--size rows=3 --size K=4 --arg n=5 --arg n=-1e3 --arg 2=in:u8[K] --arg "
                 "tmp=scratch --arg m=K*K --block 2*K --multiple-of 8");
  EXPECT_FALSE(manifest.has_arguments());
  EXPECT_EQ(manifest.geometry, (GeometryChoice{.block = device::Dim3{8}}));
  EXPECT_EQ(manifest.multiple_of, 8);
  const auto& given = manifest.some_arguments;
  ASSERT_EQ(given.size(), 6);
  EXPECT_TRUE(given[0].parameter == "rows" && given[0].number == "3" && !given[0].is_optional);
  EXPECT_TRUE(given[1].is_optional);
  EXPECT_TRUE(given[2].spec == "n=-1e3" && given[2].number == "-1e3");
  EXPECT_TRUE(given[3].parameter == "2" && given[3].argument->fields[0].buffer == 0 &&
              given[3].buffers[0].count == 4);
  EXPECT_EQ(given[4].role, Role::scratch);
  EXPECT_EQ(given[5].number, "16");
}

TEST(Overrides, ASizeNeedOnlyFitOneOfASuite) {
  std::vector<Manifest> suite = {manifest_of(sized), manifest_of("args = ['s32=1']")};
  apply_overrides(overrides_of({"--size", "N=5"}), suite);
  EXPECT_EQ(describe_sizes(given_cases(suite[0], 1).at(0)), "N=5, TILE=32");
  EXPECT_EQ(describe_sizes(given_cases(suite[1], 1).at(0)), "");
}

TEST(Overrides, AMistakeNamesItsFlag) {
  const std::string two = "block = 1\nlaunch = [{ args = [] }, { args = [] }]";
  const std::array<std::string, 3> mistakes[] = {
      {sized, "--size n=1", "--size: there is no size 'n'"},
      {sized, "--size 5", "--size: '5' does not start with a name and ="},
      {sized, "--size N=-5", "--size: '-5': the size N is negative"},
      {sized, "--arg 3=1", "--arg: '3=1': the arguments are all given, and none is known as 3"},
      {sized, "--arg 2=scratch", "--arg: 'scratch': 's32=N' has no role to change"},
      {sized, "--buffer z=in:u8[1]", "--buffer: no argument uses the buffer z"},
      {sized, "--baseline-arg n=1",
       "--baseline-arg: 'n=1': the baseline's arguments go by position"},
      {sized, "--multiple-of 0", "--multiple-of: it cannot be 0"},
      {two, "--grid 2", "--grid: k has several launches"},
      {"#", "--size n=1,2", "--size: several values of n need all"},
      {"#", "--arg tmp=scrach", "give a number, a whole spec, or a role"},
      {"#", "--size n=4 --arg scale=1/n", "--arg: 'scale=1/n': the division leaves a remainder"},
      {"#", "--arg int=4", "--arg: 'int=4': 'int' is not a type"},
      {"#", "--baseline-arg null", "--baseline-arg: the candidate's arguments are not all given"},
  };
  for (const auto& mistake : mistakes)
    EXPECT_CONTAINS(test::error_of([&] { overridden(manifest_of(mistake[0]), mistake[1]); }),
                    mistake[2]);
}

std::string against(const std::string& candidate, const std::string& old,
                    const std::string& flags = "") {
  Manifest baseline = manifest_of(old, "old");
  return last_call(overridden(manifest_of(candidate), flags, &baseline));
}

TEST(BaselineManifest, SharesBuffersAndListsOfSizesButKeepsItsTile) {
  const std::string old = R"(grid = 'cdiv(N, TILE)'
block = "TILE"
args = ["s32=N", "x", "tmp", "y"]
sizes = { N = 3, TILE = 8 }
buffers = { x = "in:f32[N]", y = "out:f32[N]", tmp = "scratch:u8[TILE]" })";
  EXPECT_EQ(against(sized, old),
            "--grid 4 --block 32 --buffer y=out:f32[100] --buffer x=in:f32[100] --buffer "
            "tmp=scratch:u8[8] --arg y --arg x --arg s32=100 "
            "--baseline-grid 13 --baseline-block 8 --baseline-arg s32=100 --baseline-arg x "
            "--baseline-arg tmp --baseline-arg y");
  EXPECT_CONTAINS(against(sized, old, "--size N=16"),
                  "--baseline-grid 2 --baseline-block 8 --baseline-arg s32=16");
  EXPECT_CONTAINS(
      test::error_of([&] { against(sized, "args = ['y']\nbuffers.y = 'out:f32[7]'"); }),
      "old.toml:2: 'out:f32[7]': y is out:f32[7] here, but out:f32[10] for the candidate");
}

TEST(BaselineManifest, WithNoNamesGivesItsLaunchOrItsOrder) {
  const std::string candidate = "block = 8\nargs = ['out:u8[8]', 'in:u8[8]']";
  EXPECT_EQ(against(candidate, "block = 4\nargs = ['out:u8[4]', 'in:u8[4]']"),
            "--grid 1 --block 8 --arg out:u8[8] --arg in:u8[8] --baseline-block 4");
  EXPECT_CONTAINS(against(candidate, "args = ['in:u8[8]', 'out:u8[8]']"),
                  "--arg b0 --arg b1 --baseline-arg b1 --baseline-arg b0");
}

TEST(BaselineManifest, LendsItsArgumentsToABareFile) {
  EXPECT_EQ(
      against("#", sized, "--size N=64"),
      "--arg out:f32[64] --arg in:f32[64] --arg s32=64 --baseline-grid 2 --baseline-block 32");
}

}  // namespace
}  // namespace workbench::workload
