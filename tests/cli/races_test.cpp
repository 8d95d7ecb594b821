// What the emulator's remarks come to, for CUDA source and a given call.
#include "support/support.hpp"

namespace workbench::test {
namespace {

Json check(const std::string& body, const std::string& out = "out:s32[128]",
           const std::string& blocks = "1") {
  write_file("k.cu",
             "__global__ void k(int* out, const int* x) {\n__shared__ int s[128];\nint t = "
             "threadIdx.x;\n" +
                 body + "\n}\n");
  return run_workbench({"run", "k.cu", "--compare", "ptxas -O0", "--device", "emu", "--grid",
                        blocks, "--block", "64", "--arg", out, "--arg", "in:s32[128]", "--format",
                        "json"})
      .json();
}

void expect_finding(const Json& record, std::string_view kind) {
  EXPECT_EQ(record["verdict"].string(), "WRONG") << record["reason"].string();
  EXPECT_EQ(record["finding"]["kind"].string(), kind);
}

void expect_pass(const Json& record) {
  EXPECT_EQ(record["verdict"].string(), "PASS") << record["reason"].string();
}

TEST(Races, ALostSyncwarpIsFoundWithBothLines) {
  expect_pass(check("s[t] = x[t];\n__syncwarp();\nout[t] = s[t ^ 1];"));
  const Json lost = check("s[t] = x[t];\n\nout[t] = s[t ^ 1];");
  expect_finding(lost, "race");
  EXPECT_EQ(lost["finding"]["line"].number(), 6);
  EXPECT_EQ(lost["finding"]["other"]["line"].number(), 4);
}

TEST(Races, TheLastLaneToReadDoesNotHideTheOthers) {
  const std::string start =
                        "if (t == 0) s[0] = x[0]; __syncthreads(); if (t >= 32) return;\n"
                        "int v = s[0] + x[t];\n",
                    end = "if (t == 31) s[0] = v; __syncwarp(); out[t] = v + s[0];";
  expect_pass(check(start + "__syncwarp();" + end));
  expect_finding(check(start + end), "race");
}

TEST(Races, ALanesWaitCoversOnlyItsOwnCopies) {
  const std::string copy =
      R"(asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;"
      :: "r"((unsigned)__cvta_generic_to_shared(s + t)), "l"(x + t) : "memory");)";
  expect_pass(check(copy + "out[t] = s[t];"));
  expect_pass(check(copy + "__syncwarp(); out[t] = s[t ^ 1];"));
  expect_finding(check(copy + "out[t] = s[t ^ 1];"), "race");
}

TEST(Races, OneValueThatAWarpStoresIsNotReadyForOtherWarps) {
  expect_pass(check("s[0] = x[0]; out[t] = ((volatile int*)s)[0];"));
  expect_finding(check("if (t < 32) s[0] = x[0];\nout[t] = ((volatile int*)s)[0];"), "race");
}

TEST(Races, ATicketInGlobalMemoryOrdersSharedMemory) {
  expect_pass(
      check("if (t == 0) out[127] = 0; __syncthreads(); if (t % 32) return;\n"
            "s[t] = x[t]; __threadfence();\n"
            "if (atomicAdd(out + 127, 1) == 1) { __threadfence(); out[0] = s[0] + s[32]; }"));
}

TEST(Races, AnMbarrierIsInitialisedBeforeABarrier) {
  const std::string start = R"(unsigned b = __cvta_generic_to_shared(s);
      if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" :: "r"(b) : "memory");)",
                    end =
                        R"(asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(b) : "memory");
      out[t] = x[t];)";
  expect_pass(check(start + "__syncthreads();" + end));
  expect_finding(check(start + end), "race");
}

TEST(Races, BlocksOnSeveralCoresMayStoreOneValue) {
  expect_pass(
      check("int start = (blockIdx.x + 1) / 2 * 65536;\n"
            "for (int i = t; i < 65536; i += 64) out[start + (i ^ 1)] = start + i;",
            "out:s32[1400000]", "41"));
}

TEST(Races, AWarpGetsOnlyTheRegistersThatOthersGaveUp) {
  const auto verdict_at = [](const std::string& wanted) {
    write_file("k.cu", R"(__global__ void __launch_bounds__(384, 1) k(int* out) {
      if (threadIdx.x < 128) asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
      else asm volatile("setmaxnreg.inc.sync.aligned.u32 )" +
                           wanted + R"(;");
      __syncthreads(); out[threadIdx.x] = threadIdx.x; })");
    return run_workbench({"run", "k.cu", "--compare", "ptxas", "--device", "emu", "--arch",
                          "sm_90a", "--grid", "1", "--block", "384", "--arg", "out:s32[384]",
                          "--timeout", "1", "--format", "json"})
        .json();
  };
  expect_pass(verdict_at("240"));
  EXPECT_CONTAINS(verdict_at("248")["reason"].string(), "time limit");
}

TEST(Races, NewPaddingMayBeALostInitialisation) {
  const std::string start =
                        "__global__ void k(int* out, const short* x) {\n"
                        "__shared__ alignas(4) short s[64]; int t = threadIdx.x;\n",
                    end = "s[2 * t] = x[t]; __syncthreads(); out[t] = ((int*)s)[31 - t]; }\n";
  write_file("old.cu", start + "s[2 * t + 1] = 0;" + end);
  write_file("new.cu", start + end);
  const Json record = run_workbench({"run", "new.cu", "--baseline", "old.cu", "--device", "emu",
                                     "--grid", "1", "--block", "32", "--arg", "out:s32[32]",
                                     "--arg", "in:s16[32]", "--format", "json"})
                          .json();
  EXPECT_EQ(record["verdict"].string(), "SKIPPED");
  EXPECT_CONTAINS(record["reason"].string(), "lost initialisation");
}

TEST(Races, TheOldVolatileReductionGetsANote) {
  const Json record = check(
      "s[t] = x[t]; __syncthreads(); volatile int* v = s;\n"
      "if (t < 32) for (int d = 32; d > 0; d /= 2) v[t] += v[t + d];\n"
      "if (t == 0) out[0] = v[0];");
  expect_pass(record);
  EXPECT_CONTAINS(record["notes"].dump_line(), "volatile");
}

TEST(Races, AFenceExcusesWarpsOnlyWhereTheSourceHasAFlag) {
  expect_pass(
      check("volatile int* flag = s; if (t == 0) *flag = 0; __syncthreads();\n"
            "if (t == 0) { s[1] = x[0]; __threadfence_block(); *flag = 1; }\n"
            "if (t == 32) { while (!*flag) {} __threadfence_block(); out[0] = s[1]; }"));
  expect_finding(
      check("s[t] = 0; __syncthreads(); int sum = 0; s[t] = x[t]; __threadfence_block();\n"
            "for (int i = 0; i < 33 + x[0] % 2; ++i) sum += s[(t ^ 32) + i * (x[1] == "
            "12345)];\nout[t] = sum;"),
      "race");
}

TEST(Races, OneInGlobalMemoryNeedsNoCleanBaseline) {
  expect_pass(check("if (t == 0) atomicAdd(out, x[blockIdx.x] | 1);", "inout:s32[1]", "4"));
  expect_finding(check("if (t == 0) *out += x[blockIdx.x] | 1;", "inout:s32[1]", "4"), "race");
}

TEST(Races, AMaskThatOptimisedCodeDropsIsStillChecked) {
  expect_pass(check("out[t] = __shfl_xor_sync(0xffffu << (t & 16), x[t], 1);"));
  expect_finding(check("out[t] = __shfl_xor_sync(0xffffu, x[t], 1);"), "bad_mask");
}

TEST(Races, AStructsPaddingIsNoFault) {
  write_file(
      "k.cu",
      "struct alignas(16) S { char tag; short pad; int a; double b; };\n"
      "struct alignas(16) T { int a; double b; };\n"
      "__global__ void k(S* s, T* u, const int* x) {\n__shared__ S ss[32]; __shared__ T su[32];\n"
      "int t = threadIdx.x; ss[t].tag = t; ss[t].pad = 1; ss[t].a = su[t].a = x[t]; ss[t].b = "
      "su[t].b = t;\n"
      "__syncthreads(); s[t] = ss[t ^ 1]; u[t] = su[t ^ 1]; }\n");
  expect_pass(run_workbench({"run", "k.cu", "--compare", "ptxas -O0", "--device", "emu", "--block",
                             "32", "--grid", "1", "--arg", "out:u32[128]", "--arg", "out:u32[128]",
                             "--arg", "in:s32[32]", "--format", "json"})
                  .json());
}

// Sets every stall count to 1, as a scheduler that knew no latency would.
void build_without_stalls(const std::string& name, const std::string& operation) {
  write_file(name + ".cu",
             "extern \"C\" __global__ void k(int* out, const int* x) {\n"
             "int v = x[threadIdx.x]; out[threadIdx.x] = (v * v " +
                 operation + " 7) ^ v; }\n");
  run_cuda_tool({"nvcc", "-cubin", "-arch=sm_90", name + ".cu", "-o", name + ".cubin"});
  Bytes cubin = read_file(name + ".cubin");
  const std::string_view first_word("\x82\x7b\x01\xff",
                                    4);  // LDC R1, which every kernel starts with
  for (std::size_t at = text_of(cubin).find(first_word); cubin.at(at) != 0x4d; at += 16)  // EXIT
    cubin[at + 13] = (cubin[at + 13] & 0xc1) | 0x22;
  write_file(name + "_cut.cubin", cubin);
}

TEST(Stalls, ThatAreCutAreWrongAndTheValuesAreStillCompared) {
  build_without_stalls("sum", "+");
  build_without_stalls("other", "-");
  const auto against_sum = [](const std::string& file) {
    return run_workbench({"run", file, "--baseline", "sum.cubin", "--device", "emu", "--grid", "1",
                          "--block", "32", "--arg", "out:s32[32]", "--arg", "in:s32[32]",
                          "--format", "json"})
        .json();
  };
  const Json same = against_sum("sum_cut.cubin"), other = against_sum("other_cut.cubin");
  expect_finding(same, "stall");
  EXPECT_FALSE(same.has("mismatch"));
  expect_finding(other, "stall");
  EXPECT_CONTAINS(other["reason"].string(), "its values would still be wrong");
  EXPECT_EQ(run_workbench({"check", "sum.cubin"}).exit_code, 0);
  EXPECT_CONTAINS(run_workbench({"check", "sum_cut.cubin", "--format", "json"}).out, "short_stall");
}

}  // namespace
}  // namespace workbench::test
