#include "base/files.hpp"
#include "support/binaries.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

void expect_user_kernels_pass(const std::string& arch, const std::string& toolchain) {
  const Outcome outcome =
      run_workbench({"run", source_path("tests/emu/kernels"), "--device", "emu", "--arch", arch,
                     "--toolchain", toolchain, "--timeout", "300", "--strict"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
}

TEST(Emulator, RunsOrdinaryCudaOptimised) { expect_user_kernels_pass("sm_90", "ptxas -O3"); }

TEST(Emulator, RunsOrdinaryCudaUnoptimised) { expect_user_kernels_pass("sm_120", "ptxas -O0"); }

TEST(Emulator, RunsOrdinaryCudaForAmpere) {
  for (const char* toolchain : {"ptxas -O3", "ptxas -O0"})
    expect_user_kernels_pass("sm_80", toolchain);
}

// ptxas leaves these to the GPU, with the upper word as the instruction's immediate.
TEST(Emulator, ConvertsA64BitImmediate) {
  write_file(
      "k.ptx",
      ".version 8.0\n.target sm_90\n.address_size 64\n"
      ".entry k(.param .u64 out) { .reg .b64 %d<2>; .reg .f32 %f; ld.param.u64 %d0, [out];\n"
      "mov.b64 %d1, 0xfffc000000000000; cvt.rn.f32.u64 %f, %d1; st.global.f32 [%d0], %f; }\n");
  const Outcome outcome = run_workbench(
      {"run", "k.ptx", "--device", "emu", "--grid", "1", "--block", "1", "--arg", "out:f32[1]"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
}

// Bits 105 to 125 of each word become what ptxas 13.5 writes at -O0: no stall, barrier or wait.
TEST(Emulator, CodeWithNoScheduleNeedsNoWaits) {
  run_cuda_tool({"ptxas", "-arch=sm_90", "-O0", source_path("kernels/shared/cp_async.ptx"), "-o",
                 "cp_async.cubin"});
  Bytes cubin = read_file("cp_async.cubin");
  const u64 header = section_header(cubin, ".text.wb_cp_async");
  const auto [start, size] = ByteReader{"", cubin}.read<std::array<u64, 2>>(header + 24);
  for (u64 at = start + 8; at < start + size; at += 16) {
    const u64 operands = ByteReader{"", cubin}.read<u64>(at) & ((u64{1} << 41) - 1);
    cubin = with_value(cubin, at, operands | u64{0x3f} << 46);
  }
  write_file("cp_async.cubin", cubin);
  fs::copy_file(source_path("kernels/shared/cp_async.toml"), "cp_async.toml");
  const Outcome outcome = run_workbench({"run", "cp_async.toml", "--device", "emu"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
}

template <typename T>
std::array<T, 4> output_of(const std::string& kernel, const std::string& level,
                           const std::string& out, const std::string& in) {
  run_workbench({"run", shared_path("miscompiles/" + kernel + ".ptx"), "--device", "emu",
                 "--toolchain", "ptxas " + level, "--compare", "ptxas -O0", "--grid", "1",
                 "--block", "4", "--arg", out, "--arg", in, "--save", "at" + level});
  const Bytes npy = read_file("at" + level + "/candidate.0.npy");
  return ByteReader{kernel, npy}.read<std::array<T, 4>>(npy.size() - 4 * sizeof(T));
}

// The wrong values are those that an H200 gave.
TEST(Emulator, GivesTheGpusWrongValues) {
  SKIP_WITHOUT_SHARED("miscompiles");
  if (!contains(run_cuda_tool({"ptxas", "--version"}), "release 13.0"))
    GTEST_SKIP() << "needs ptxas 13.0";
  const auto absmax = [](const std::string& level) {
    return output_of<s32>("absmax", level, "out:s32[4]", "in:s32=-13,6,-100,-200,18,6,-2,6");
  };
  EXPECT_EQ(absmax("-O3"), (std::array{6, -100, 18, 6}));
  EXPECT_EQ(absmax("-O0"), (std::array{13, 100, 18, 6}));

  const auto rotate = [](const std::string& level) {
    return output_of<u64>("rot_sub64", level, "out:u64[4]",
                          "in:u64=0x0123456789ABCDEF,0xFF,0xFF00000000000000,0x8000000000000001");
  };
  EXPECT_EQ(rotate("-O3"), (std::array<u64, 4>{0x23456789ABCDEF01, 0xFF00, 0xFF, 0x180}));
  EXPECT_EQ(rotate("-O0"),
            (std::array<u64, 4>{0x23456789ABCDEEFF, 0xFF00, 0xFFFFFFFFFFFFFF01, 0x80}));
}

}  // namespace
}  // namespace workbench::test
