#include "hunt/findings.hpp"
#include "ptx/parse.hpp"
#include "ptx/print.hpp"
#include "support/support.hpp"
#include "verify/interpretation.hpp"

namespace workbench::hunt {
namespace {

verify::Interpretation meaning_of(const variants::Variant& variant) {
  return verify::interpret(*variant.ptx, {&variant.entry, 1}, variant.which, variant.inputs, {});
}

TEST(Generator, ProgramsAreDefinedRepeatableAndMeanTheSameWhenTidied) {
  const Generator generator{5};
  int decisive = 0;
  for (u64 number = 0; number < 400; ++number) {
    const variants::Variant program = generator.program(number);
    const std::string text = print(*program.ptx);
    ASSERT_EQ(text, print(*generator.program(number).ptx));
    const verify::Interpretation meant = meaning_of(program);
    ASSERT_FALSE(meant.failure) << meant.failure->reason << "\n" << text;
    ASSERT_EQ(meant.find_undefined(), nullptr) << text;
    decisive += meant.is_decisive();
    variants::Variant tidied = apply(program, {}, true);
    tidied.ptx = std::make_shared<ptx::Module>(ptx::parse(print(*tidied.ptx), ""));
    const verify::Interpretation after = meaning_of(tidied);
    ASSERT_FALSE(after.failure) << after.failure->reason;
    ASSERT_EQ(after.outputs[0].bytes, meant.outputs[0].bytes) << text;
  }
  EXPECT_GE(decisive, 390);
  EXPECT_NE(print(*generator.program(0).ptx), print(*Generator{6}.program(0).ptx));
}

TEST(Findings, TheClosestKnownBugIsNamed) {
  const auto known = [](std::string_view cause) {
    return find_known_bug(reduce::parse_cause(cause)).value_or("");
  };
  EXPECT_EQ(known("mismatch in sub, sub.sat"), "sat_add_constants");
  EXPECT_EQ(known("mismatch in sub.sat, add"), "sat_sub_add");
  EXPECT_EQ(known("mismatch in min"), "");
  EXPECT_EQ(known("compiler crash in set.f32"), "");
}

TEST(Findings, AHitJoinsTheSmallestCauseThatExplainsIt) {
  std::vector<Hit> hits;
  for (const char* cause : {"mismatch in xor, min, neg", "mismatch in neg, min",
                            "mismatch in max, neg", "mismatch in sad", "mismatch in add, sad",
                            "mismatch in sad, xor", "compiler crash in neg, min", "mismatch"})
    hits.push_back({hits.size(), reduce::parse_cause(cause), 10});
  std::string groups;
  for (const Finding& finding : group_hits(hits))
    groups += std::to_string(finding.hits) + " " + finding.folder + "; ";
  EXPECT_EQ(groups, "3 mismatch-sad; 3 mismatch-neg-min; 1 mismatch; 1 compiler_crash-neg-min; ");
}

}  // namespace
}  // namespace workbench::hunt
