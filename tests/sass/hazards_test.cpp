#include "sass/hazards.hpp"

#include <fmt/core.h>

#include "assemble.hpp"
#include "support/support.hpp"

namespace workbench::sass {
namespace {

constexpr Control writes0{.write_barrier = 0};
constexpr Control writes1{.write_barrier = 1};
constexpr Control reads0{.read_barrier = 0};
constexpr Control waits0{.wait_mask = 1};
constexpr Control waits1{.wait_mask = 2};

// Such as "read_before_wait R0 at 0x10", then the gaps.
std::string check(const std::vector<Written>& lines, unsigned sm = 90,
                  const cubin::Kernel& kernel = {.regs = 16}) {
  const Findings findings = find_hazards(assemble(lines), kernel, sm);
  std::vector<std::string> parts;
  for (const Hazard& hazard : findings.hazards) {
    parts.push_back(fmt::format("{} {} at {:#x}", hazard_name(hazard.kind), hazard.register_name,
                                hazard.place.offset));
  }
  parts.insert(parts.end(), findings.gaps.begin(), findings.gaps.end());
  return join(parts, "; ");
}

TEST(Hazards, AResultNeedsItsWriteBarrier) {
  const Written load{"LDG.E.64 R4, [R2.64]", {.write_barrier = 0, .read_barrier = 1}};
  EXPECT_EQ(check({load, {"MOV R0, R5", waits0}}), "");
  EXPECT_EQ(check({load, {"@P3 NOP", waits0}, "MOV R0, R5"}), "");
  EXPECT_EQ(check({load, {"MOV R0, R5", waits1}}), "read_before_wait R5 at 0x10");
  EXPECT_EQ(check({load, "MOV R4, RZ"}), "result_overwritten R4 at 0x10");
  EXPECT_EQ(check({"S2R R0, SR_TID.X", {"MOV R1, R0", waits0}}), "read_before_wait R0 at 0x10");
}

TEST(Hazards, AnInstructionWithNoScheduleFinishesBeforeTheNext) {
  EXPECT_EQ(check({{"LDG.E R4, [R2.64]", {.stall = 0, .yield = true}}, "MOV R2, R4"}), "");
  EXPECT_EQ(check({{"LDG.E R4, [R2.64]", {.stall = 1, .yield = true}}, "MOV R0, R4"}),
            "read_before_wait R4 at 0x10");
}

TEST(Hazards, EitherBarrierReleasesASource) {
  const Written load{"LDG.E R4, [R2.64]", {.write_barrier = 0, .read_barrier = 1}};
  EXPECT_EQ(check({load, {"MOV R3, RZ", waits0}}), "");
  EXPECT_EQ(check({load, {"MOV R3, RZ", waits1}}), "");
  EXPECT_EQ(check({load, "MOV R3, RZ"}), "source_overwritten R3 at 0x10");
}

TEST(Hazards, ALaterBarrierCoversOnlyAQueueThatWorksInOrder) {
  EXPECT_EQ(check({"LDS R4, [R0]", {"LDS R5, [R0]", writes0}, {"MOV R1, R4", waits0}}), "");
  EXPECT_EQ(check({"LDG.E R4, [R2.64]", {"LDG.E R5, [R2.64]", writes0}, {"MOV R1, R4", waits0}}),
            "read_before_wait R4 at 0x20");
  EXPECT_EQ(check({"STG.E [R2.64], R4", {"STS [R0], R5", reads0}, {"MOV R4, RZ", waits0}}), "");
}

TEST(Hazards, AFixedLatencyNeedsItsDistance) {
  struct Pair {
    const char *producer, *consumer;
    u8 least;
  };
  for (const auto& [producer, consumer, least] :
       {Pair{"IADD3 R4, R0, R1, RZ", "LOP3.LUT R5, R4, R1, RZ, 0xc0, !PT", 4},
        {"IADD3 R4, R0, R1, RZ", "FFMA R5, R4, R1, R1", 5},
        {"IMAD R4, R0, R1, RZ", "FFMA R5, R4, R1, R1", 4},
        {"IMAD.WIDE R4, R0, R1, RZ", "MOV R6, R4", 3},
        {"IMAD.WIDE R4, R0, R1, RZ", "MOV R6, R5", 5},
        {"MOV R5, R0", "IMAD.WIDE R6, R0, R1, R4", 3},
        {"MOV R5, R0", "IMAD.WIDE R6, R5, R1, RZ", 5},
        {"DFMA R4, R0, R2, R2", "DADD R6, R4, R0", 8},
        {"FADD R4, R0, R1", "STS [R0], R4", 4},
        {"ISETP.LT.AND P0, PT, R0, R1, PT", "SEL R4, R0, R1, P0", 4},
        {"ISETP.LT.AND P0, PT, R0, R1, PT", "@P0 EXIT", 13},
        {"UIADD3 UR4, UR5, UR6, URZ", "MOV R4, UR4", 6}}) {
    const auto at = [&, first = producer, second = consumer](u8 stall) {
      return check({{first, {.stall = stall}}, second});
    };
    EXPECT_EQ(at(least), "") << consumer;
    EXPECT_TRUE(at(least - 1).starts_with("short_stall")) << consumer;
  }
}

TEST(Hazards, AllThatLiesBetweenCountsTowardsADistance) {
  constexpr Control one{.stall = 1};
  const Written sum{"IADD3 R4, R0, R1, RZ", one};
  EXPECT_EQ(check({sum, {"FMUL R6, R0, R0", {.stall = 3}}, "MOV R5, R4"}), "");
  EXPECT_EQ(check({sum, {"FMUL R6, R0, R0", one}, "MOV R5, R4"}), "short_stall R4 at 0x20");
  // The integer unit takes an instruction only every other cycle.
  EXPECT_EQ(check({sum, {"MOV R6, R0", one}, "MOV R5, R4"}), "");
  EXPECT_EQ(check({{"@P0 MOV R4, R0", one}, "@!P0 MOV R5, R4"}), "");
  EXPECT_EQ(check({{"POPC R4, R0", {.stall = 1, .write_barrier = 0}}, {"MOV R5, R4", waits0}}),
            "short_stall  at 0x10");
}

TEST(Hazards, OtherArchitecturesKeepTheirOwnShortDistances) {
  EXPECT_EQ(check({{"HFMA2.MMA R2, R2, R0, R5", {.stall = 6}}, "HFMA2.MMA R2, R2, R0, R4"}, 80),
            "");
  const auto at = [](u8 stall) {
    return check(
        {{"ULOP3.LUT UR7, UR4, UR5, UR6, 0xb8, !UPT", {.stall = stall}}, "UFADD UR8, UR6, UR7"},
        120);
  };
  EXPECT_EQ(at(4), "");
  EXPECT_EQ(at(3), "short_stall UR7 at 0x10");
}

TEST(Hazards, PtxasLetsALaterBarrierCoverTheseToo) {
  EXPECT_EQ(check({"REDUX.SUM UR4, R0", {"REDUX UR5, R1", writes0}, {"MOV R0, UR4", waits0}}), "");
  EXPECT_EQ(check({"LDS R4, [R0]", {"QSPC.E.G P0, RZ, [R2]", writes0}, {"MOV R1, R4", waits0}}),
            "");
  EXPECT_EQ(check({"FCHK P0, R0, R1", {"MUFU.RCP R2, R1", writes0}, {"@P0 MOV R1, R2", waits0}}),
            "");
  EXPECT_EQ(check({{"DMMA.8x8x4 R4, R0, R2, R4", writes0}, "DADD R8, R0, R2", "MOV R10, R4"}), "");
}

TEST(Hazards, KnowsWhatElsePtxasReliesOn) {
  EXPECT_EQ(check({"STS [R0], R5", "BAR.SYNC 0x0", "MOV R5, RZ"}), "");
  EXPECT_EQ(check({"B2R.RESULT R9", {"B2R.RESULT RZ, P1", writes0}, {"@P1 MOV R0, R9", waits0}}),
            "");
  EXPECT_EQ(check({"DMMA.8x8x4 R0, R8, R10, R0",
                   {"DMMA.8x8x4 R4, R8, R12, R4", reads0},
                   {"MOV R10, RZ", waits0}}),
            "");
  const Written atom{"ATOM.E.ADD P0, R4, [R2.64], R5", {.write_barrier = 1, .read_barrier = 0}};
  EXPECT_EQ(check({atom, {"@P0 EXIT", waits0}}), "");
  EXPECT_EQ(check({atom, "@P0 EXIT"}), "read_before_wait P0 at 0x10");
}

TEST(Hazards, Fp64NeedsABarrierOnlyOnSomeChips) {
  const std::vector<Written> code{"DADD R2, R4, R6", "MOV R0, R3"};
  EXPECT_EQ(check(code, 90), "");
  EXPECT_EQ(check(code, 120), "read_before_wait R3 at 0x10");
}

TEST(Hazards, FollowsBranchesAndLoops) {
  const Written load{"LDS R4, [R0]", writes0};
  EXPECT_EQ(check({load, "@P0 BRA 0x30", {"NOP", waits0}, "MOV R1, R4"}),
            "read_before_wait R4 at 0x30");
  EXPECT_EQ(check({"NOP", "MOV R1, R4", load, "@P0 BRA 0x10", "EXIT"}),
            "read_before_wait R4 at 0x10");
  EXPECT_EQ(check({load, "EXIT", "MOV R1, R4"}), "");
  EXPECT_EQ(check({load, "BRA.DIV UR4, 0x30", "MOV R1, R4", "EXIT"}),
            "read_before_wait R4 at 0x20");
}

TEST(Hazards, OppositeGuardsDoNotConflictWhileThePredicateStands) {
  const Written load{"@P0 LDS R4, [R0]", writes0};
  EXPECT_EQ(check({load, "@!P0 MOV R4, RZ"}), "");
  EXPECT_EQ(check({load, "ISETP.NE.AND P0, PT, R1, RZ, PT", "@!P0 MOV R4, RZ"}),
            "result_overwritten R4 at 0x20");
}

TEST(Hazards, DepbarRetiresAllButTheNewest) {
  const Written first{"LDG.E R4, [R2.64]", writes0};
  const Written second{"LDG.E R5, [R2.64]", writes0};
  EXPECT_EQ(check({first, second, "DEPBAR.LE SB0, 0x1", "MOV R0, R4"}), "");
  EXPECT_EQ(check({first, second, "DEPBAR.LE SB0, 0x1", "MOV R0, R5"}),
            "read_before_wait R5 at 0x30");
  EXPECT_EQ(check({{"LDS R4, [R0]", writes1}, "DEPBAR.LE SB0, 0x1, {1}", "MOV R0, R4"}), "");
}

TEST(Hazards, AReturnLeadsBackToItsOwnCaller) {
  const Written load{"LDS R4, [R0]", writes0};
  const Written call = "CALL.REL.NOINC 0x60";
  const Written back = "RET.REL.NODEC R8 0x0";
  EXPECT_EQ(check({call, "MOV R1, R4", load, call, {"MOV R1, R4", waits0}, "EXIT", back}), "");
  EXPECT_EQ(check({"NOP", "NOP", load, call, "MOV R1, R4", "EXIT", back}),
            "read_before_wait R4 at 0x40");
  EXPECT_EQ(check({"CALL.REL.NOINC 0x30", "MOV R1, R4", "EXIT", load, back}),
            "read_before_wait R4 at 0x10");
}

TEST(Hazards, FollowsAJumpTableOrSaysThatItCannot) {
  const std::vector<Written> code{{"LDS R4, [R0]", writes0}, "BRX R2 -0x20", "EXIT", "MOV R1, R4"};
  cubin::Kernel kernel{.regs = 16};
  kernel.indirect_branches.push_back({.offset = 0x10, .targets = {0x20, 0x30}});
  EXPECT_EQ(check(code, 90, kernel), "read_before_wait R4 at 0x30");
  EXPECT_EQ(check(code), "where BRX leads");
  EXPECT_EQ(check({"FROB R0, R1"}), "the registers of FROB");
}

TEST(Hazards, CountsRegistersAtTheirFullWidth) {
  EXPECT_EQ(check({"MOV R15, RZ"}), "");
  EXPECT_EQ(check({"IMAD.WIDE R15, R0, R1, RZ"}), "undeclared_register R16 at 0x0");
  EXPECT_EQ(check({"USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0x20", "MOV R31, RZ"}), "");
}

TEST(Hazards, AnIllegalWordMattersOnlyWhereAPathLeadsToIt) {
  EXPECT_EQ(check({"@P0 EXIT", ""}), "illegal_instruction  at 0x10");
  EXPECT_EQ(check({"EXIT", ""}), "");
}

}  // namespace
}  // namespace workbench::sass
