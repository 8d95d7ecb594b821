#include "support/support.hpp"

namespace workbench::test {
namespace {

// Each warp stores a row of the tile, and then loads a column.
constexpr std::string_view flip_source = R"(
__global__ void flip(float* out, const float* in) {
  __shared__ float tile[32][PITCH];
  const int at = blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x;
  tile[threadIdx.y][threadIdx.x] = in[at];
  __syncthreads();
  out[at] = tile[threadIdx.x][threadIdx.y];
}
)";

// Each thread loads from STEP bytes after its neighbour.
constexpr std::string_view strided_ptx = R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry strided(.param .u64 out, .param .u64 in) {
  .reg .b32 r<3>;
  .reg .f32 x;
  .reg .b64 d<2>;
  mov.u32 r0, %ctaid.x;
  mov.u32 r1, %ntid.x;
  mov.u32 r2, %tid.x;
  mad.lo.u32 r0, r0, r1, r2;
  ld.param.u64 d0, [out];
  ld.param.u64 d1, [in];
  mad.wide.u32 d0, r0, 4, d0;
  mad.wide.u32 d1, r0, STEP, d1;
  ld.global.f32 x, [d1];
  fma.rn.f32 x, x, 0f3f000000, 0f3f800000;
  st.global.f32 [d0], x;
  ret;
}
)";

Outcome explain(std::vector<std::string> words) {
  words.insert(words.begin(), "run");
  words.insert(words.end(), {"--explain", "--device", "emu"});
  return run_workbench(words);
}

void write_flip(const std::string& name, int pitch) {
  write_file(name, "#define PITCH " + std::to_string(pitch) + std::string(flip_source));
}

Outcome explain_flip(std::vector<std::string> words) {
  words.insert(words.end(), {"--grid", "2", "--block", "32,32", "--arg", "out:f32[2048]", "--arg",
                             "in:f32[2048]"});
  return explain(words);
}

Json explain_strided(int step, int blocks = 4) {
  std::string text(strided_ptx);
  write_file("strided.ptx", text.replace(text.find("STEP"), 4, std::to_string(step)));
  const std::string count = std::to_string(blocks * 128);
  return explain({"strided.ptx", "--grid", std::to_string(blocks), "--block", "128", "--arg",
                  "out:f32[" + count + "]", "--arg",
                  "in:f32[" + std::to_string(blocks * 1024) + "]", "--compare", "ptxas -O1",
                  "--format", "json"})
      .json();
}

TEST(Explain, NamesABankConflictWithItsLineAndFactor) {
  write_flip("old.cu", 32);
  write_flip("new.cu", 33);
  const Json record = explain_flip({"new.cu", "--baseline", "old.cu", "--format", "json"}).json();
  const Json ours = record["ours"]["costs"], theirs = record["ptxas"]["costs"];
  EXPECT_EQ(ours["shared_load_wavefronts"].integer(), 64);
  EXPECT_EQ(theirs["shared_load_wavefronts"].integer(), 64 * 32);
  for (const Json& costs : {ours, theirs}) {
    EXPECT_EQ(costs["shared_store_wavefronts"].integer(), 64);
    EXPECT_EQ(costs["global_load_sectors"].integer(), 256);
    EXPECT_EQ(costs["global_store_sectors"].integer(), 256);
    EXPECT_EQ(costs["distinct_bytes"].integer(), 2 * 8192);
    EXPECT_EQ(costs["occupancy"]["warps"].integer(), 64);
    EXPECT_FALSE(costs["sampled"].boolean() || costs["depends_on_order"].boolean());
    EXPECT_FALSE(costs.has("rates"));
  }
  EXPECT_EQ(theirs["costliest"][0]["kind"].string(), "bank_conflict");
  EXPECT_EQ(theirs["costliest"][0]["line"].integer(), 7);

  const std::string text = explain_flip({"new.cu", "--baseline", "old.cu"}).out;
  EXPECT_CONTAINS(text, "64 (2048)");
  EXPECT_CONTAINS(text, "baseline, old.cu:7  out[at] = tile[threadIdx.x][threadIdx.y];");
  EXPECT_CONTAINS(text, "a 32-way bank conflict: 2048 wavefronts where 64 would do");
  EXPECT_EQ(run_workbench({"report", "-o", "page.html"}).exit_code, 0);
  EXPECT_CONTAINS(read_text("page.html"), "a 32-way bank conflict: 2048 wavefronts");
}

TEST(Explain, FindsTheConflictOfAKernelWithNoGivenCall) {
  SKIP_WITHOUT_SHARED("cases/machine/bank_conflict.cu");
  const Json record =
      explain({shared_path("cases/machine/bank_conflict.cu"), "--format", "json"}).json();
  const Json line = record["ours"]["costs"]["costliest"][0];
  EXPECT_EQ(line["line"].integer(), 9);
  EXPECT_CONTAINS(line["why"].string(), "a 32-way bank conflict:");
}

// As Nsight Compute counted them on an H200: divergence, a jump table, and waits.
TEST(Explain, IssuesTheInstructionsThatTheHardwareDoes) {
  for (const auto& [kernel, count] : {std::pair("short_circuit", 624),
                                      {"jump_table", 528},
                                      {"float_divide", 2756},
                                      {"wgmma_pipeline", 2166}}) {
    const Json record =
        explain({"--kernel", kernel, "--toolchain", "ptxas", "--format", "json"}).json();
    if (record["toolchain"]["version"].string() != "13.0.88") GTEST_SKIP() << "needs ptxas 13.0.88";
    EXPECT_EQ(record["ours"]["costs"]["warp_instructions"].integer(), count) << kernel;
  }
}

TEST(Explain, SaysWhatLimitsOccupancy) {
  write_flip("wide.cu", 32);
  const Json occupancy = explain_flip({"wide.cu", "--shared", "150000", "--format", "json"})
                             .json()["ours"]["costs"]["occupancy"];
  EXPECT_EQ(occupancy["warps"].integer(), 32);
  EXPECT_EQ(occupancy["limited_by"].string(), "shared memory");
}

TEST(Explain, NamesAnUncoalescedLoad) {
  const Json costs = explain_strided(32)["ours"]["costs"];
  EXPECT_EQ(costs["global_load_sectors"].integer(), 512);
  EXPECT_EQ(costs["flops"].integer(), 2 * 512);
  EXPECT_EQ(costs["costliest"][0]["text"].string(), "ld.global.f32 x, [d1];");
  EXPECT_CONTAINS(costs["costliest"][0]["why"].string(),
                  "32 sectors of global memory in a request, where 4 would do");
}

TEST(Explain, CountsLocalMemory) {
  write_file("table.cu", R"(__global__ void table(int* out) {
  int own[512];
  for (int i = 0; i < 512; ++i) own[i] = i * threadIdx.x;
  out[threadIdx.x] = own[threadIdx.x * 17 % 512];
})");
  const Json costs =
      explain({"table.cu", "--block", "32", "--arg", "out:s32[32]", "--format", "json"})
          .json()["ours"]["costs"];
  EXPECT_EQ(costs["local_store_bytes"].integer(), 32 * 512 * 4);
  EXPECT_EQ(costs["local_load_bytes"].integer(), 32 * 4);
  EXPECT_EQ(costs["costliest"][0]["kind"].string(), "local_memory");
}

// All blocks read the same small part of a table, and only the first one stores a second time.
TEST(Explain, SamplesALargeGridAndSaysSo) {
  write_file("slow.cu", R"(__global__ void slow(float* out, const float* table, int rounds) {
  float x = table[threadIdx.x];
  for (int i = 0; i < rounds; ++i) x = 0.5f * x + 1;
  out[blockIdx.x * 32 + threadIdx.x] = x;
  if (blockIdx.x == 0) out[32 * gridDim.x + threadIdx.x] = x;
})");
  const Json costs = explain({"slow.cu", "--grid", "100000", "--block", "32", "--arg",
                              "out:f32[3200032]", "--arg", "in:f32[1000000]", "--arg", "s32=20000",
                              "--compare", "ptxas", "--timeout", "0.1", "--format", "json"})
                         .json()["ours"]["costs"];
  EXPECT_TRUE(costs["sampled"].boolean());
  EXPECT_LT(costs["blocks_counted"].integer(), 2000);
  EXPECT_EQ(costs["global_store_sectors"].integer(), 100'001 * 4);
  EXPECT_FALSE(costs["margin"].has("global_store_sectors"));
  EXPECT_EQ(costs["distinct_bytes"].integer(), 100'002 * 128);
  EXPECT_EQ(costs["flops"].integer(), s64{2} * 20'000 * 3'200'000);
}

TEST(Explain, CountsTheOperationsOfHalves) {
  write_file("halves.cu", R"(#include <cuda_bf16.h>
__global__ void halves(__nv_bfloat162* out, const __nv_bfloat162* in) {
  const int i = threadIdx.x;
  out[i] = __hmul2_rn(in[i], in[i + 32]);
  out[i + 32] = __hadd2_rn(in[i + 64], in[i + 96]);
})");
  const Json record = explain({"halves.cu", "--arch", "sm_80", "--block", "32", "--arg",
                               "out:bf16[128]", "--arg", "in:bf16[256]", "--format", "json"})
                          .json();
  EXPECT_EQ(record["ours"]["costs"]["flops"].integer(), 32 * 4);
}

// Each launch takes the stand-in driver 2 us.
TEST(Explain, GivesRatesWhereItWasTimed) {
  write_file(
      "same.cu",
      "__global__ void same(int* out, const int* in) { out[threadIdx.x] = in[threadIdx.x]; }");
  const Json rates =
      run_workbench({"run", "same.cu", "--block", "1024", "--arg", "out:s32[1024]", "--arg",
                     "in:s32[1024]", "--mode", "bench", "--explain", "--format", "json"},
                    {"LD_LIBRARY_PATH=" + build_path("stand-in").string()})
          .json()["ours"]["costs"]["rates"];
  EXPECT_NEAR(rates["gb_per_s"].number(), 8192 / 2e3, 0.1);
  EXPECT_NEAR(rates["copy_gb_per_s"].number(), 8192 / 2e3, 0.1);
}

TEST(Explain, GatesAMerge) {
  const auto judge = [](const Json& latest, std::vector<std::string> flags = {}) {
    write_file("latest.json", latest.dump());
    flags.insert(flags.begin(), {"guard", "--baseline", "good.json", "--from", "latest.json",
                                 "--tolerance", "9", "--regs-tolerance", "9"});
    return run_workbench(flags);
  };
  const Json good = explain_strided(4);
  write_file("good.json", good.dump());
  EXPECT_EQ(judge(explain_strided(4)).exit_code, 0);

  const Json worse = explain_strided(8);
  EXPECT_EQ(judge(worse).exit_code, 1);
  EXPECT_CONTAINS(judge(worse).out, "global_load_sectors 64 → 128");
  EXPECT_EQ(judge(worse, {"--cost-tolerance", "100"}).exit_code, 0);

  EXPECT_CONTAINS(judge(explain_strided(4, 8)).out, "its costs are of other sizes");

  Json uncounted = good, side = good["ours"];
  EXPECT_CONTAINS(judge(uncounted.set("ours", side.set("costs", nullptr))).out,
                  "its costs are missing");
}

TEST(Explain, GivesNoCostsForAKernelThatFailsOrDoesNotRun) {
  write_flip("flip.cu", 31);
  const Json record = explain_flip({"flip.cu", "--format", "json"}).json();
  EXPECT_NE(record["verdict"].string(), "PASS");
  EXPECT_FALSE(record["ours"].has("costs"));
  EXPECT_CONTAINS(explain({"flip.cu", "--mode", "static"}).err, "--mode static runs nothing");
}

}  // namespace
}  // namespace workbench::test
