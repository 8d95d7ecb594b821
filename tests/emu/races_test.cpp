#include "launch.hpp"

namespace workbench::test {
namespace {

struct Row {
  std::string name;
  Snippet snippet;
  std::string expected;  // part of what `findings` gives; empty for none
};

std::string findings(Snippet snippet) {
  snippet.is_watched = true;
  const Launched launched = launch(snippet);
  const device::Remarks& seen = launched.remarks;
  if (launched.fault) return "fault: " + launched.reason;
  if (seen.conflict) return std::string("conflict: ") + seen.conflict->what();
  if (seen.between_lanes) return std::string("lanes: ") + seen.between_lanes->what();
  return seen.between_warps ? std::string("warps: ") + seen.between_warps->what() : "";
}

class Races : public testing::TestWithParam<Row> {};

TEST_P(Races, AreFoundByOrderAlone) {
  const std::string found = findings(GetParam().snippet);
  if (GetParam().expected.empty())
    EXPECT_EQ(found, "");
  else
    EXPECT_CONTAINS(found, GetParam().expected);
}

std::string name_of(const testing::TestParamInfo<Row>& info) { return info.param.name; }

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
void PrintTo(const Row& row, std::ostream* stream) { *stream << row.name; }

const std::string certain = "fault: a race in shared memory";
const std::string store_own = "mad.lo.u32 a, t, 4, tile; st.shared.u32 [a], t;";
const std::string load_other = "xor.b32 b, a, 128; ld.shared.u32 c, [b]; st.global.u32 [out], c;";
const std::string load_first = "ld.shared.u32 c, [tile]; st.global.u32 [out], c;";
const std::string pairs = store_own + "shr.u32 d, t, 6; bar.sync d, 64;";
const std::string cleared = "st.shared.v2.u32 [tile], {0, 0}; bar.sync 0;";

INSTANTIATE_TEST_SUITE_P(
    BetweenWarps, Races,
    testing::Values(
        Row{"barrier", {store_own + "bar.sync 0;" + load_other, 64}},
        Row{"write_after_read",
            {store_own + "bar.sync 0;" + load_other + "st.shared.u32 [a], 99;", 64},
            certain},
        Row{"fence_is_no_barrier",
            {store_own + "bar.sync 0; st.shared.u32 [a], 99; membar.cta;" + load_other, 64},
            certain},
        Row{"barrier_of_a_pair", {pairs + load_other, 128}},
        Row{"barrier_of_another_pair",
            {pairs + "setp.lt.u32 p, t, 64; @p ret;" + load_first, 128},
            "it reads offset 0, which thread 0 wrote"},
        Row{"one_value", {"st.shared.u32 [tile], 1;" + load_first, 96}},
        Row{"each_its_own_value", {"st.shared.u32 [tile], t; bar.sync 0;" + load_first}, certain},
        Row{"cleared_before_atomics",
            {"setp.eq.u32 p, t, 0; @p st.shared.u32 [tile], 0; bar.warp.sync -1; "
             "red.shared.max.u32 [tile], t;",
             64},
            certain},
        Row{"cleared_after_atomics",
            {"setp.eq.u32 p, t, 63; @p st.shared.u32 [tile], 0; red.shared.add.u32 [tile], t;", 64},
            certain},
        Row{"flag_is_only_suspect",
            {cleared + R"(
      setp.eq.u32 p, t, 0; @p st.shared.u32 [tile + 4], 7; membar.cta;
      @p st.volatile.shared.u32 [tile], 1; bar.warp.sync -1;
      again: ld.volatile.shared.u32 a, [tile]; setp.eq.u32 q, a, 0; @q bra again;
      ld.shared.u32 c, [tile + 4]; st.global.u32 [out], c;)",
             96, 1, "sm_90", "-O0"},
            "warps: "},
        Row{"lock_is_only_suspect",
            {cleared + R"(
      setp.ne.u32 p, t, 0; setp.ne.and.u32 p, t, 32, p; @p ret;
      again: atom.shared.cas.b32 a, [tile], 0, 1; setp.ne.u32 q, a, 0; @q bra again;
      ld.volatile.shared.u32 c, [tile + 4]; add.u32 c, c, 1; st.volatile.shared.u32 [tile + 4], c;
      st.volatile.shared.u32 [tile], 0;)",
             96},
            "warps: "}),
    name_of);

Snippet swapping(const std::string& between) {
  return {.body = store_own + between +
                  "xor.b32 b, a, 32; ld.shared.u32 c, [b]; st.global.u32 [out], c;",
          .level = "-O0"};
}

INSTANTIATE_TEST_SUITE_P(
    BetweenLanes, Races,
    testing::Values(
        Row{"nothing", swapping(""),
            "lanes: a race in shared memory: it reads offset 32, which thread 8 wrote"},
        Row{"whole_warp", swapping("bar.warp.sync -1;")},
        Row{"halves", swapping("and.b32 d, t, 16; shl.b32 d, 0xffff, d; bar.warp.sync d;")},
        Row{"quarters", swapping("and.b32 d, t, 24; shl.b32 d, 0xff, d; bar.warp.sync d;"),
            "lanes: "}),
    name_of);

// Block 0 writes word 1 and then raises word 0, for which the last block waits.
Snippet message(const std::string& raise, const std::string& poll = "ld.relaxed.gpu.global.u32") {
  return {.body =
              "ld.param.u64 x, [out_base]; setp.ne.u32 p, t, 0; @p ret; setp.ne.u32 p, i, 0; @p "
              "bra again;"
              "st.global.u32 [x + 4], 7;" +
              raise + "ret; again:" + poll +
              " a, [x]; setp.eq.u32 q, a, 0; @q bra again; fence.acq_rel.gpu; ld.global.u32 c, [x "
              "+ 4]; st.global.u32 [out], c;",
          .grid = 2};
}

const std::string first_word = "ld.param.u64 x, [out_base];",
                  only_first = "setp.ne.u32 p, t, 0; @p ret;";
const std::string conflict = "conflict: a race in global memory";

// The last block to take a ticket reads what all the others' threads wrote, and clears the counter.
Snippet last_block(const std::string& before_ticket) {
  return {.body = first_word + "setp.ne.u32 q, i, 0; @q st.global.u32 [out], i;" + before_ticket +
                  only_first +
                  "atom.global.add.u32 a, [x], 1; setp.ne.u32 p, a, 4; @p ret;"
                  "ld.global.u32 c, [x + 240]; st.global.u32 [x], c;",
          .block = 64,
          .grid = 5};
}

// Thread 0 tells thread 32 of its own block, which tells thread 0 of the next.
Snippet relay(const std::string& second_fence) {
  return {.body = first_word + R"(setp.eq.u32 p, i, 32; @p bra middle;
      setp.eq.u32 p, i, 64; @p bra last; setp.ne.u32 p, i, 0; @p ret;
      st.global.u32 [x + 8], 7; membar.cta; st.relaxed.gpu.global.u32 [x], 1; ret;
      middle: ld.relaxed.gpu.global.u32 a, [x]; setp.ne.u32 q, a, 1; @q bra middle;)" +
                  second_fence + R"(st.relaxed.gpu.global.u32 [x + 4], 1; ret;
      last: ld.relaxed.gpu.global.u32 a, [x + 4]; setp.ne.u32 q, a, 1; @q bra last;
      ld.global.u32 c, [x + 8]; st.global.u32 [out], c;)",
          .block = 64,
          .grid = 2};
}

INSTANTIATE_TEST_SUITE_P(
    InGlobalMemory, Races,
    testing::Values(
        Row{"own_elements",
            {"ld.global.u32 a, [out]; add.u32 a, a, t; st.global.u32 [out], a;", 96, 3000}},
        Row{"lost_atomic",
            {first_word + only_first +
                 "ld.global.u32 a, [x]; add.u32 a, a, 1; st.global.u32 [x], a;",
             32, 2},
            conflict},
        Row{"far_apart_on_all_cores",
            {first_word + "and.b32 a, i, 0x3ffff; mad.wide.u32 x, a, 4, x; st.global.u32 [x], i;",
             128, 2049},
            conflict},
        Row{"one_value", {first_word + "st.global.u32 [x], 1;", 64, 3}},
        Row{"one_value_of_another_block",
            {first_word + "setp.eq.u32 p, i, t; @p st.global.u32 [x], 1; bar.sync 0; "
                          "ld.volatile.global.u32 a, [x];",
             64, 2},
            conflict},
        Row{"lanes_of_one_store", {first_word + "st.global.u32 [x], t;"}, conflict},
        Row{"neighbouring_bytes",
            {first_word + "cvt.u64.u32 y, i; add.u64 x, x, y; st.global.u8 [x], 1;", 3, 5}},
        Row{"warps_without_a_barrier",
            {"st.global.u32 [out], 1; xor.b64 x, out, 128; ld.volatile.global.u32 a, [x];", 64},
            conflict},
        Row{"warps_with_a_barrier",
            {"st.global.u32 [out], 1; bar.sync 0; xor.b64 x, out, 128; ld.volatile.global.u32 a, "
             "[x];",
             64}},
        Row{"atomics", {first_word + "red.global.add.u32 [x], 1;", 64, 3}},
        Row{"atomics_of_a_block", {first_word + "red.cta.global.add.u32 [x], 1;", 64, 3}, conflict},
        Row{"cleared_by_block_0",
            {first_word + "setp.eq.u32 p, i, 0; @p st.global.u32 [x], 0; bar.sync 0; "
                          "red.global.add.u32 [x], 1;",
             64, 3},
            conflict},
        Row{"release", message("st.release.gpu.global.u32 [x], 1;")},
        Row{"fence_and_volatile",
            message("membar.gl; st.volatile.global.u32 [x], 1;", "ld.volatile.global.u32")},
        Row{"no_fence", message("st.relaxed.gpu.global.u32 [x], 1;"), "it reads offset 4 of out"},
        Row{"fence_of_a_block", message("membar.cta; st.relaxed.gpu.global.u32 [x], 1;"),
            "it reads offset 4 of out"},
        Row{"fence_too_late", message("st.relaxed.gpu.global.u32 [x], 1; membar.gl;"),
            "it reads offset 4 of out"},
        Row{"plain_flag", message("membar.gl; st.global.u32 [x], 1;"), "it reads offset 0 of out"},
        Row{"a_wide_fence_passes_on_a_narrow_one", relay("membar.gl;")},
        Row{"a_narrow_fence_does_not", relay("membar.cta;"), "it reads offset 8 of out"},
        Row{"barrier_then_fence", last_block("bar.sync 0; membar.gl;")},
        Row{"fence_then_barrier", last_block("membar.gl; bar.sync 0;")},
        Row{"fence_without_a_barrier", last_block("membar.gl;"), "it reads offset 240 of out"}),
    name_of);

const std::string unfinished = "with no wait for that to finish";

Snippet copying(const std::string& wait, const std::string& arch = "sm_90") {
  return {.body =
              "mad.lo.u32 a, t, 4, tile; cp.async.ca.shared.global [a], [in], 4; "
              "cp.async.commit_group;" +
              wait + load_other,
          .block = 64,
          .arch = arch};
}

const std::string with_object =
    "setp.eq.u32 p, t, 0; @p mbarrier.init.shared.b64 [tile + 1016], 1; fence.proxy.async; "
    "bar.sync 0;";
const std::string bulk_load =
    with_object +
    "@p mbarrier.arrive.expect_tx.shared.b64 _, [tile + 1016], 128;"
    "@p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [in], 128, [tile "
    "+ 1016];";

Snippet storing_in_bulk(const std::string& fence, const std::string& wait) {
  return {store_own + fence + "bar.sync 0;" + only_first +
          "cp.async.bulk.global.shared::cta.bulk_group [out], [tile], 128; "
          "cp.async.bulk.commit_group;" +
          wait + "st.shared.u32 [tile], 9;"};
}

Snippet multiplying(const std::string& wait) {
  return {.body = store_own + R"(st.shared.u32 [a + 512], t; fence.proxy.async; bar.sync 0;
    .reg .b32 e, f; .reg .b64 z; bfe.u32 b, tile, 4, 14; cvt.u64.u32 z, b; or.b64 z, z, 0x80000;
    mov.b32 e, 0; mov.b32 f, 0; wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {e, f}, z, z, 1, 1, 1, 0, 0;
    wgmma.commit_group.sync.aligned;)" +
                  wait + R"(setp.eq.u32 p, t, 127; @p st.shared.u32 [tile], 9;
    wgmma.wait_group.sync.aligned 0; st.global.u32 [out], e;)",
          .block = 128,
          .arch = "sm_90a"};
}

INSTANTIATE_TEST_SUITE_P(
    WithAsynchronousWork, Races,
    testing::Values(
        Row{"copy", copying("cp.async.wait_group 0; bar.sync 0;", "sm_80")},
        Row{"barrier_is_no_wait", copying("cp.async.wait_group 1; bar.sync 0;"), unfinished},
        Row{"wait_is_no_barrier", copying("bar.sync 0; cp.async.wait_group 0;", "sm_80"), certain},
        Row{"bulk_load",
            {bulk_load +
                 "again: mbarrier.try_wait.parity.shared.b64 q, [tile + 1016], 0; @!q bra again;" +
                 load_first,
             64}},
        Row{"bulk_load_of_another_phase", {bulk_load + "bar.sync 0;" + load_first, 64}, unfinished},
        Row{"bulk_store",
            storing_in_bulk("fence.proxy.async;", "cp.async.bulk.wait_group.read 0;")},
        Row{"stage_reused",
            storing_in_bulk("fence.proxy.async;", "cp.async.bulk.wait_group.read 1;"), unfinished},
        Row{"no_proxy_fence", storing_in_bulk("", "cp.async.bulk.wait_group 0;"),
            "no fence.proxy.async"},
        Row{"product", multiplying("wgmma.wait_group.sync.aligned 0;")},
        Row{"product_still_reading", multiplying("bar.sync 0;"), unfinished}),
    name_of);

Snippet across_cluster(const std::string& before, const std::string& after) {
  return {.body = store_own + before +
                  "mapa.shared::cluster.u32 b, a, 0; ld.shared::cluster.u32 c, [b]; st.global.u32 "
                  "[out], c;" +
                  after,
          .grid = 4,
          .cluster = device::Dim3{2}};
}

const std::string cluster_sync = "barrier.cluster.arrive; barrier.cluster.wait;";

INSTANTIATE_TEST_SUITE_P(
    InACluster, Races,
    testing::Values(Row{"synchronised", across_cluster(cluster_sync, cluster_sync)},
                    Row{"barrier_of_a_block", across_cluster("bar.sync 0;", cluster_sync),
                        "which thread 0 of block 0 wrote"},
                    Row{"owner_has_exited", across_cluster(cluster_sync, ""),
                        "block 0, which has exited"}),
    name_of);

TEST(Reductions, OnAllCoresAddFloatsInTheOrderOfTheThreads) {
  constexpr u32 block = 64, grid = 3000;
  float sum = 0;
  for (u32 i = 0; i < block * grid; ++i) sum += static_cast<float>(100 + i);
  const Launched launched = launch(
      {first_word +
           "ld.global.u32 a, [in]; .reg .f32 f; cvt.rn.f32.u32 f, a; red.global.add.f32 [x], f;",
       block, grid});
  EXPECT_EQ(launched.out.at(0), std::bit_cast<u32>(sum));
}

TEST(Reductions, AreSeenByTheirOwnBlock) {
  const Launched launched =
      launch({"red.global.add.u32 [out], 5; bar.sync 0; xor.b64 x, out, 4; ld.global.u32 a, [x]; "
              "bar.sync 0;"
              "add.u32 a, a, i; st.global.u32 [out], a;",
              64, 3000});
  EXPECT_EQ(launched.out, table(64 * 3000, [](u32 i) { return i + 5; }));
}

}  // namespace
}  // namespace workbench::test
