#include "cli/inferred.hpp"

namespace workbench::test {
namespace {

Outcome compare(const std::string& edit, const std::string& original,
                std::vector<std::string> words = {}) {
  words.insert(words.begin(), {"run", source_path("tests/data/kernels/edits.cu"), "--entry", edit,
                               "--baseline-entry", original, "--device", "emu", "--timeout", "300",
                               "--format", "json"});
  return run_workbench(words);
}

TEST(Edit, ARightOneGetsTheLaunchThatItWasWrittenFor) {
  const std::array<std::string, 4> cases[] = {
      {"total_by_128", "total", "1", "--block 128"},
      {"transpose_in_tiles", "transpose", "32", "--block 32,8"},
      {"transpose_in_a_line", "transpose", "1", "--baseline-block 16,16"},
      {"sums_by_warps", "sums_of_eight", "512", "--baseline-grid"},
      {"twice", "twice_in_blocks_of_64", "1", "--baseline-block 64"},
      {"twice", "twice_bounded", "1", "--baseline-block 64"},
  };
  for (const auto& [edit, original, multiple, flags] : cases) {
    const Json record = compare(edit, original, {"--multiple-of", multiple}).json();
    EXPECT_TRUE(has_verdict(record, "PASS"));
    EXPECT_CONTAINS(join(launch_of(record), " "), flags);
    EXPECT_EQ(compare(edit, original, launch_of(record)).exit_code, 0)
        << "the flags must repeat the run";
  }
}

TEST(Edit, AWrongOneFindsNoLaunchToHideBehind) {
  const std::array<std::string, 3> cases[] = {
      {"twice_one_too_far", "twice", "out-of-bounds read"},
      {"twice_empty", "twice", "element 0: got nothing written"},
      {"twice_in_one_block", "twice", "element 1024: got nothing written"},
      {"total_of_half", "total", "element 0: got"},
  };
  for (const auto& [edit, original, reason] : cases) {
    const Outcome outcome = compare(edit, original);
    EXPECT_EQ(outcome.exit_code, 1) << edit;
    EXPECT_CONTAINS(outcome.json()["reason"].string(), reason);
  }
}

TEST(Edit, AGivenLaunchIsKept) {
  EXPECT_EQ(compare("total_by_128", "total", {"--block", "256"}).json()["verdict"].string(),
            "CRASH");
}

TEST(Edit, AnInferredGridFollowsTheBaselinesBlock) {
  const Outcome outcome =
      compare("twice", "twice", {"--block", "256", "--baseline-block", "64", "--arg", "n=1024"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
  EXPECT_CONTAINS(join(launch_of(outcome.json()), " "), "--baseline-grid 16");
}

TEST(Edit, ATemplateIsInstantiatedOnBothSides) {
  write_file("old.cu", "template <class T> __global__ void k(T* x) { x[threadIdx.x] *= 2; }");
  write_file("new.cu", "template <class T> __global__ void k(T* x) { x[threadIdx.x] *= 3; }");
  const Outcome outcome = run_workbench({"run", "new.cu", "--baseline", "old.cu", "--entry",
                                         "k<int>", "--device", "emu", "--format", "json"});
  EXPECT_EQ(outcome.json()["verdict"].string(), "WRONG") << outcome.all();
}

}  // namespace
}  // namespace workbench::test
