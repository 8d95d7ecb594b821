// Buffers too large to be kept whole give the verdicts that small ones give.
#include "support/support.hpp"

namespace workbench::test {
namespace {

Json check(const std::string& body) {
  write_file("k.cu",
             "__global__ void k(unsigned* y, unsigned* x) { int i = threadIdx.x; " + body + " }");
  write_file("k.toml", R"(block = 32
args = ["out:u32[32]", "in:u32[400000000]"]
reference = "function reference(y, x) for i = 0, 31 do y[i] = x[i * 16383] end end")");
  return run_workbench(
             {"run", "k.toml", "--toolchain", "nvrtc", "--device", "emu", "--format", "json"})
      .json();
}

TEST(LargeBuffers, AreCheckedWhereTheyAreTouched) {
  const std::string right = "y[i] = x[i * 16383];";
  const auto finding = [](const Json& record) { return record["finding"]["kind"].string(); };
  EXPECT_EQ(check(right)["verdict"].string(), "PASS");
  EXPECT_EQ(finding(check("y[i] = x[i * 16384];")), "mismatch");
  EXPECT_EQ(finding(check("y[i] = x[i * 16383] + x[400000000];")), "out_of_bounds");
  EXPECT_CONTAINS(check(right + "if (i == 0) x[5000000] ^= 1;")["reason"].string(),
                  "an input, at element 5000000");
}

TEST(LargeBuffers, AnUnwrittenElementIsFound) {
  const auto write = [](const char* file, const std::string& guard) {
    write_file(file, "__global__ void k(uint4* y) { int i = blockIdx.x * 256 + threadIdx.x; " +
                         guard + " y[i] = make_uint4(i, 1, 2, 3); }");
  };
  write("old.cu", "");
  write("new.cu", "if (i != 1200000)");
  const Json record = run_workbench({"run", "new.cu", "--baseline", "old.cu", "--toolchain",
                                     "nvrtc", "--device", "emu", "--grid", "5000", "--block", "256",
                                     "--arg", "out:u32[5120000]", "--format", "json"})
                          .json();
  EXPECT_EQ(record["mismatch"]["index"].integer(), 4800000);
  EXPECT_EQ(record["mismatch"]["count"].integer(), 4);
}

TEST(LargeBuffers, AnInputThatIsBarelyReadDoesNotWidenTheTolerance) {
  write_file("old.cu", "__global__ void k(float* y, float* x) { *y = *x; }");
  write_file("new.cu", "__global__ void k(float* y, float* x) { *y = *x * 1.005f; }");
  EXPECT_EQ(run_workbench({"run", "new.cu", "--baseline", "old.cu", "--toolchain", "nvrtc",
                           "--device", "emu", "--grid", "1", "--block", "1", "--arg", "out:f32[1]",
                           "--arg", "in:f32[500000000]"})
                .exit_code,
            1);
}

}  // namespace
}  // namespace workbench::test
