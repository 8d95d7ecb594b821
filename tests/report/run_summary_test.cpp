#include "report/run_summary.hpp"

#include <fmt/core.h>

#include "support/support.hpp"

namespace workbench::report {
namespace {

using namespace artifact;
using Kind = Finding::Kind;

std::string printed(std::vector<Record> records) {
  testing::internal::CaptureStdout();
  print_run({.mode = "correct", .toolchain = {"ptxas"}, .records = std::move(records)});
  return testing::internal::GetCapturedStdout();
}

const Site load = {"LDS R3, [R2]", 0x1a0, 33, {"new.cu", 12, "s[t] += s[t + 32];"}};
const Site store = {"STS [R2], R3", 0x90, 65, {"new.cu", 9, "s[t] = x;\x1b[2J\nPASS"}};

Record wrong(std::string name, Finding finding) {
  return {.kernel = std::move(name),
          .verdict = Verdict::wrong,
          .reason = "why",
          .finding = std::move(finding)};
}

TEST(Card, ShowsBothSidesOfARaceAsPlainText) {
  EXPECT_CONTAINS(printed({wrong("new:sum", {Kind::race, load, store})}),
                  "  reason    why\n"
                  "  finding   race\n"
                  "  at        new.cu:12: s[t] += s[t + 32];\n"
                  "            thread 33, LDS R3, [R2] at 0x1a0\n"
                  "  other     new.cu:9: s[t] = x; [2J PASS\n"
                  "            thread 65, STS [R2], R3 at 0x90\n");
}

TEST(Card, ShowsTheStoreOfAMismatchEvenWithoutItsLine) {
  const Finding finding = {Kind::mismatch, Site{"STG.E [R2], R5", 0x40, 7}, {}, {"k.ptx", 5, "k("}};
  EXPECT_CONTAINS(printed({wrong("k", finding)}),
                  "  store     thread 7, STG.E [R2], R5 at 0x40\n"
                  "  source    k.ptx:5: k(\n");
}

TEST(Card, APassSaysWhatItRestsOnAndWhatItMends) {
  EXPECT_CONTAINS(printed({{.kernel = "k",
                            .verdict = Verdict::pass,
                            .checked_against = "baseline",
                            .inferred = true,
                            .mended = Finding{Kind::out_of_bounds, load},
                            .evidence = Evidence{31, 0.949}}}),
                  "  checked   against the baseline, on 31 inferred cases that executed 94% of its "
                  "instructions\n"
                  "  mended    out_of_bounds in the baseline\n"
                  "  at        new.cu:12: s[t] += s[t + 32];\n");
}

TEST(Suite, ShowsAFewFailuresInFullAndManyByCause) {
  std::vector<Record> records = {wrong("racy", {Kind::race, store})};
  for (int index = 0; index < 7; ++index)
    records.push_back(wrong(fmt::format("k{}", index), {Kind::out_of_bounds, load}));
  EXPECT_CONTAINS(printed(records), "\nWRONG  k6\n");

  records.push_back(wrong("k7", {Kind::out_of_bounds, load}));
  const std::string text = printed(records);
  EXPECT_FALSE(contains(text, "\nWRONG  k6\n"));
  EXPECT_CONTAINS(text,
                  "  likewise  7 more with out_of_bounds at LDS:\n"
                  "            k1, k2, k3, k4, k5, k6, k7\n");
  EXPECT_CONTAINS(text,
                  "        8  k0       out_of_bounds at LDS\n"
                  "        1  racy     race at STS\n");
}

}  // namespace
}  // namespace workbench::report
