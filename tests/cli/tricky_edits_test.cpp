// The pairs of tests/data/kernels/tricky_edits.cu.
#include <fmt/core.h>

#include "cli/inferred.hpp"

namespace workbench::test {
namespace {

struct Edit {
  std::string candidate, baseline, verdict, kind;
  Words flags;
};

void PrintTo(const Edit& edit, std::ostream* out) { *out << edit.candidate; }

std::string source() { return source_path("tests/data/kernels/tricky_edits.cu"); }

class TrickyEdit : public testing::TestWithParam<Edit> {};

TEST_P(TrickyEdit, GetsNoFalseVerdict) {
  const Edit& edit = GetParam();
  const Json record =
      run_emulated(Words{source(), "--entry", edit.candidate, "--baseline-entry", edit.baseline} +
                   edit.flags)
          .json();
  EXPECT_TRUE(has_verdict(record, edit.verdict));
  EXPECT_EQ(record["finding"]["kind"].string(), edit.kind);
}

const Edit edits[] = {
    {"twice_or_trap", "twice", "CRASH", "narrower"},
    {"twice_up_to_a_million", "twice", "SKIPPED", "undecided", {"--arg", "n=2000000000"}},
    {"twice_in_small_blocks", "twice", "SKIPPED", "undecided", {"--grid", "1000000"}},
    {"twice_with_clamped_loads", "twice", "PASS"},
    {"total_with_tail_in_each_block", "total", "WRONG", "narrower"},
    {"negate_with_wrong_step", "negate", "WRONG", "mismatch"},
    {"announced_to_other_blocks", "announced", "WRONG", "race"},
    {"scaled_by_first_block", "scaled", "WRONG", "race"},
    {"run_heads_in_twos", "run_heads", "PASS"},
    {"run_heads_by_thread", "run_heads", "WRONG", "mismatch"},
    {"masked_sum_with_nan",
     "masked_sum",
     "WRONG",
     "mismatch",
     {"--size", "rows=40", "--size", "cols=24"}},
    {"swap_middle_wrongly", "swap_middle", "WRONG", "mismatch"},
    {"flagged_without_fence",
     "flagged",
     "PASS",
     "",
     {"--grid", "4", "--block", "64", "--arg", "out:f32[256]", "--arg", "inout:s32=0", "--arg",
      "in:f32[256]", "--arg", "s32=256"}},
};

INSTANTIATE_TEST_SUITE_P(Inferred, TrickyEdit, testing::ValuesIn(edits));

TEST(TrickyEdits, AReferenceIsNotMetByTryingSmallerBlocks) {
  write_file("k.toml", fmt::format(R"(source = '{}'
args = ["out:f32[300]", "in:f32[300]", "s32=300"]
reference = 'function reference(y, x, n) for i = 0, n - 1 do y[i] = 2 * x[i] end end'
)",
                                   source()));
  EXPECT_TRUE(has_verdict(run_emulated({"k.toml", "--entry", "twice"}).json(), "PASS"));
  const Json record = run_emulated({"k.toml", "--entry", "twice_in_small_blocks"}).json();
  EXPECT_TRUE(has_verdict(record, "SKIPPED"));
  EXPECT_CONTAINS(record["reason"].string(), "right in one of 64");
}

}  // namespace
}  // namespace workbench::test
