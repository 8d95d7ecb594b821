#include "launch.hpp"

namespace workbench::test {
namespace {

using Kind = device::Fault::Kind;

void expect_fault(const Snippet& snippet, Kind kind, const std::vector<std::string>& parts) {
  const Launched launched = launch(snippet);
  EXPECT_EQ(launched.fault, kind) << launched.reason;
  for (const std::string& part : parts) EXPECT_CONTAINS(launched.reason, part);
}

void expect_clean(const Snippet& snippet) { EXPECT_EQ(launch(snippet).reason, ""); }

// Changes `count` bits from bit `first` of each instruction with this opcode.
auto set_bits(const std::string& opcode, unsigned first, unsigned count, u64 value) {
  return [=](const sass::Instruction& instruction, sass::Word& word) {
    if (instruction.opcode != opcode) return;
    u64& half = first < 64 ? word.low : word.high;
    half = (half & ~(((u64{1} << count) - 1) << first % 64)) | value << first % 64;
  };
}

const std::string copy = "ld.global.u32 a, [in]; st.global.u32 [out], a;";

TEST(Checks, AnOverrunNamesItsBufferAndTheSameThreadEveryTime) {
  expect_fault(
      {.body = "ld.global.u32 a, [in + 260]; st.global.u32 [out], a;", .block = 64, .grid = 2000},
      Kind::crash,
      {"out-of-bounds read of 4 bytes at offset 512000 of in, which has 512000 bytes", "`LDG.E",
       "thread 63 of block 1998"});
}

TEST(Checks, EachSpaceHasBounds) {
  expect_fault({.body = "mad.lo.u32 a, t, 4, tile; st.shared.u32 [a + -4], t;"}, Kind::crash,
               {"write of 4 bytes at offset -4 of shared memory, which has 1024 bytes"});
  expect_fault({.body = R"(
    .local .align 4 .b8 array[64];
    mov.u64 x, array; mad.wide.u32 x, t, 4, x; st.local.u32 [x], t;
    ld.global.u32 a, [in]; cvt.u64.u32 y, a; add.u64 x, x, y; ld.local.u32 a, [x]; st.global.u32 [out], a;)"},
               Kind::crash, {"0 bytes past the end of the thread's stack", "thread 16"});
}

// ptxas packs predicates into a register so, in CUB's last tiles.
TEST(Checks, ANeverWrittenGuardSpoilsOnlyTheBitsThatItsInstructionChanges) {
  const auto body = [](const std::string& factor) {
    return R"(ld.global.u32 a, [in]; mov.u32 b, 0;
      again: .pragma "nounroll"; xor.b32 a, a, 0x10000; add.u32 b, b, 1; setp.lt.u32 p, b, t; @p bra again;
      mul.lo.u32 b, t, )" +
           factor + "; mul.lo.u32 a, a, b; st.global.u32 [out], a;";
  };
  const auto guard_by_p5 = set_bits("LOP3", 12, 3, 5);
  expect_clean({.body = body("0x30000"), .patch = guard_by_p5});
  expect_fault({.body = body("3"), .patch = guard_by_p5}, Kind::hazard, {"never-written P5"});
}

TEST(Checks, AMisalignedAccessIsACrash) {
  expect_fault({.body = "ld.global.u64 x, [in]; st.global.u64 [out], x;", .block = 4}, Kind::crash,
               {"misaligned read of 8 bytes at offset 4 of in", "thread 1 "});
}

// These kernels declare R6 and R7, and never use them.
TEST(Checks, ANeverWrittenRegisterMustNotReachMemoryAnAddressOrABranch) {
  expect_fault({.body = copy, .patch = set_bits("STG", 32, 8, 6)}, Kind::hazard,
               {"never-written R6", "reaches global memory"});
  expect_fault({.body = copy, .patch = set_bits("STG", 24, 8, 6)}, Kind::hazard,
               {"reaches an address"});
  expect_fault(
      {.body = "setp.eq.u32 p, t, 0; @p ret;" + copy, .patch = set_bits("ISETP", 24, 8, 6)},
      Kind::hazard, {"never-written R6", "reaches a branch"});
}

TEST(Checks, NeverWrittenBitsAreFollowedThroughTheStack) {
  const std::string through_stack = R"(
    .local .align 4 .b8 saved[128];
    ld.shared.u32 d, [tile]; prmt.b32 a, t, d, 0x5410;
    mov.u64 x, saved; mad.wide.u32 y, t, 4, x; st.local.u32 [y], a;
    mad.wide.u32 y, i, 4, x; ld.local.u32 b, [y];)";
  expect_clean({.body = through_stack + "and.b32 b, b, 0xffff; st.global.u32 [out], b;"});
  expect_fault({.body = through_stack + "and.b32 b, b, 0x1ffff; st.global.u32 [out], b;"},
               Kind::hazard, {"from local memory", "reaches global memory"});
}

TEST(Checks, GarbageMayEqualAnything) {
  for (const std::string type : {"u8", "u32"})
    expect_fault({.body = "mad.lo.u32 a, t, 4, tile; ld.shared." + type +
                          " d, [a]; setp.ne.u32 p, d, 42; @p ret;" + copy},
                 Kind::hazard, {"from shared memory", "reaches a branch"});
}

// CUB's exclusive sums do this to the unused items of a partial tile.
TEST(Checks, GarbageThatIsSubtractedAgainIsHarmless) {
  expect_clean({.body = R"(
    .reg .u64 z;
    mad.lo.u32 a, t, 4, tile; ld.shared.s8 d, [a]; cvt.s64.s32 x, d;
    mad.wide.u32 y, t, 0x7fffffff, x; mov.b64 {a, b}, y;
    shfl.sync.idx.b32 a, a, t, 31, -1; shfl.sync.idx.b32 b, b, t, 31, -1;
    mov.b64 z, {a, b}; sub.u64 z, z, x; mov.b64 {a, b}, z;
    xor.b32 a, a, b; st.global.u32 [out], a;)"});
}

TEST(Checks, SharedMemoryStartsUnwrittenInEveryBlock) {
  expect_fault({.body = R"(
    setp.eq.u32 p, i, 0; @p st.shared.u32 [tile], 1;
    bar.sync 0; ld.shared.u32 a, [tile]; st.global.u32 [out], a;)",
                .grid = 2},
               Kind::hazard, {"never-written value from shared memory", "of block 1"});
}

TEST(Checks, OnlyTheWordsOutsideAConstantBankAreNotDefined) {
  const auto storing = [](const std::string& word) {
    return Snippet{.body = R"(
      mov.u64 x, values; mad.wide.u32 x, t, 8, x; ld.const.v2.u32 {a, b}, [x];
      setp.eq.u32 p, i, 1; selp.u32 c, a, b, p; selp.u32 d, b, a, p;
      st.global.u32 [out], )" +
                           word + ";",
                   .block = 2,
                   .declarations = ".const .align 8 .u32 values[3] = {1, 2, 3};"};
  };
  EXPECT_EQ(launch(storing("c")).out, (std::vector<u32>{2, 3}));
  expect_fault(storing("d"), Kind::hazard, {"outside its constant bank", "thread 1 "});
}

TEST(Checks, AShuffleFromALaneThatHasExitedIsNotDefined) {
  expect_fault({.body = "shfl.sync.down.b32 a, t, 1, 31, -1; st.global.u32 [out], a;", .block = 20},
               Kind::hazard, {"a lane that took no part", "thread 19"});
}

TEST(Checks, ARegisterBeyondTheDeclaredCount) {
  expect_fault({.body = copy, .patch = set_bits("LDG", 16, 8, 200)}, Kind::hazard,
               {"R200 is beyond"});
}

TEST(Checks, AResultUsedBeforeItsWait) {
  expect_fault({.body = copy, .patch = set_bits("STG", 116, 6, 0)}, Kind::hazard,
               {"scoreboard hazard", "is read with no wait for `LDG"});
}

TEST(Checks, ASourceOverwrittenBeforeItsWait) {
  // With no barriers of their own, the stores may still be reading when their registers are reused.
  expect_fault({.body = "st.global.u32 [out], t; add.u32 t, t, 1; st.global.u32 [in], t;",
                .level = "-O0",
                .patch = set_bits("STG", 113, 3, sass::no_barrier)},
               Kind::hazard, {"is overwritten with no wait for `STG"});
}

TEST(Checks, AScoreboardHazardCountsOnlyWhereItIsExecuted) {
  Snippet snippet{.body = "setp.lt.u32 p, t, 32; @p ret;" + copy,
                  .patch = set_bits("STG", 116, 6, 0)};
  expect_clean(snippet);
  snippet.block = 33;
  expect_fault(snippet, Kind::hazard, {"scoreboard hazard", "thread 32"});
}

TEST(Checks, AWatchedRunGoesOnAfterAHazard) {
  const Launched launched =
      launch({.body = copy, .patch = set_bits("STG", 116, 6, 0), .is_watched = true});
  EXPECT_EQ(launched.out[5], 105);
  EXPECT_CONTAINS(launched.remarks.hazard.value().what(), "scoreboard hazard");
}

TEST(Checks, AShortStallCountsOnlyWhereItIsExecuted) {
  Snippet snippet{.body =
                      "setp.lt.u32 p, t, 32; @p ret; ld.global.u32 a, [in]; xor.b32 a, a, t; "
                      "st.global.u32 [out], a;",
                  .patch = set_bits("LOP3", 105, 5, 16 + 1)};
  expect_clean(snippet);
  snippet.block = 33;
  expect_fault(snippet, Kind::hazard, {"a stall is too short", "after the LOP3", "thread 32"});
  snippet.arch = "sm_80";
  expect_fault(snippet, Kind::hazard, {"no card has confirmed"});
}

TEST(Checks, ALaneMustBeInItsOwnMask) {
  const std::string shuffle = "shfl.sync.bfly.b32 b, t, 1, 31, a; st.global.u32 [out], b;";
  expect_fault({.body = "mov.u32 a, 0xffff;" + shuffle, .level = "-O0"}, Kind::hazard,
               {"lane 16 is not in its own member mask"});
  expect_clean({.body = "and.b32 a, t, 16; shl.b32 a, 0xffff, a;" + shuffle, .level = "-O0"});
}

TEST(Checks, AStructsPaddingIsNoFaultButAMissingFieldIs) {
  const auto storing = [](const std::string& selector) {
    return Snippet{.body = "ld.shared.u32 d, [tile]; prmt.b32 a, t, d, " + selector +
                           "; st.global.u32 [out], a;",
                   .is_watched = true};
  };
  const Launched padded = launch(storing("0x7650"));
  EXPECT_EQ(padded.out, table(32, std::identity()));
  EXPECT_TRUE(padded.remarks.padding);
  expect_fault(storing("0x3214"), Kind::hazard, {"reaches global memory"});
}

TEST(Checks, ABarrierObjectMustBeInitialised) {
  expect_fault({.body = "mbarrier.arrive.shared.b64 x, [tile];"}, Kind::hazard,
               {"never-written value from shared memory", "reaches a barrier"});
}

TEST(Checks, MemoryFromMallocHasBoundsAndALifetime) {
  const auto after_malloc = [](const std::string& body) {
    return Snippet{.body = "mov.u64 y, 8; call (x), malloc, (y);" + body, .declarations = R"(
      .extern .func (.param .b64 pointer) malloc(.param .b64 size);
      .extern .func free(.param .b64 pointer);)"};
  };
  const std::string release = "call free, (x);";
  expect_clean(after_malloc("st.u32 [x + 4], t;" + release));
  expect_fault(after_malloc("st.u32 [x + 8], t;"), Kind::crash, {"offset 8 of memory from malloc"});
  expect_fault(after_malloc(release + "st.u32 [x], t;"), Kind::crash,
               {"use after free", "which has been freed"});
  expect_fault(after_malloc(release + release), Kind::crash, {"an invalid free"});
}

TEST(Checks, WarpsAtDifferentBarriersDeadlock) {
  expect_fault({.body = "shr.u32 a, t, 5; bar.sync a;", .block = 64}, Kind::timeout,
               {"barrier deadlock", "only 1 of 2 warps"});
}

TEST(Checks, AnEndlessLoopRunsOutOfTime) {
  expect_fault({.body = "again: ld.volatile.global.u32 a, [in]; setp.ne.u32 p, a, 0; @p bra again;",
                .timeout_s = 0.05},
               Kind::timeout, {"still running"});
}

TEST(Checks, ALaunchThatIsOnlyTooLargeIsNotBlamed) {
  expect_fault({.body = copy, .grid = 20000, .timeout_s = 0}, Kind::unsupported,
               {"raise --timeout"});
}

TEST(Checks, TrapsAndIllegalWordsCrash) {
  expect_fault({.body = "setp.eq.u32 p, t, 5; @p trap;"}, Kind::crash, {"a trap", "thread 5 "});
  expect_fault({.body = copy, .patch = set_bits("LDG", 0, 12, 0xfff)}, Kind::crash,
               {"illegal instruction"});
  expect_fault({.body = copy, .patch = set_bits("LDG", 24, 8, 3)}, Kind::crash,
               {"R3, which is odd"});
}

TEST(Checks, WhatTheEmulatorLacksIsNamed) {
  expect_fault({.body = "mov.u32 a, %smid; st.global.u32 [out], a;"}, Kind::unsupported,
               {"SR_VIRTUALSMID"});
  expect_fault({.body = "pmevent 1; mov.u32 a, %smid; st.global.u32 [out], a;"}, Kind::unsupported,
               {"the emulator lacks", "PMTRIG", "SR_VIRTUALSMID"});
}

TEST(Checks, ALaunchThatNoGpuWouldTakeIsRefused) {
  expect_fault({.body = copy, .block = 1025}, Kind::refused, {"1 to 1024 threads"});
}

}  // namespace
}  // namespace workbench::test
