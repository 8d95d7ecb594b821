#include <algorithm>

#include "support/binaries.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

Json instructions_of(const std::string& file, const std::string& kernel) {
  return run_workbench({"inspect", file, "--sass", "--kernel", kernel, "--format", "json"})
      .json()["kernels"][0]["instructions"];
}

// The file offset of the first instruction of `busy` whose text starts so.
u64 find_instruction(const Bytes& cubin, std::string_view start) {
  write_file("whole.cubin", cubin);
  const auto instructions = instructions_of("whole.cubin", "busy").items();
  const auto found = std::ranges::find_if(instructions, [&](const Json& instruction) {
    return instruction["text"].string().starts_with(start);
  });
  if (found == instructions.end()) throw std::runtime_error("the sample has changed");
  return ByteReader{"cubin", cubin}.read<u64>(section_header(cubin, ".text.busy") + 24) +
         (*found)["offset"].integer();
}

TEST(Check, RaisesNoAlarmOnWhatNvccBuilds) {
  write_file("a.fatbin", sample_fatbin("default"));
  write_file("b.cubin", compile_sample({"nvcc", "-cubin", "-arch=sm_120"}, "module.cu"));
  const Outcome outcome = run_workbench({"check", "a.fatbin", "b.cubin", "--strict"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
  EXPECT_CONTAINS(outcome.out, "12 clean, 0 with hazards");
}

TEST(Check, FindsAClearedWaitBit) {
  Bytes cubin = sample_cubin();
  // Wait masks are bits 116 to 121. Clear those of the first instruction that uses a load.
  constexpr u64 wait_bits = u64{0x3f} << 52;
  u64 at = find_instruction(cubin, "LDS") + 24;
  while ((ByteReader{"cubin", cubin}.read<u64>(at) & wait_bits) == 0) at += 16;
  write_file("bad.cubin",
             with_value(cubin, at, ByteReader{"cubin", cubin}.read<u64>(at) & ~wait_bits));

  const Outcome text = run_workbench({"check", "bad.cubin"});
  EXPECT_EQ(text.exit_code, 1);
  EXPECT_CONTAINS(text.out, "HAZARD busy (sm_90, bad.cubin)");
  EXPECT_CONTAINS(text.out, "was not waited for");
  const Json document = run_workbench({"check", "bad.cubin", "--format", "json"}).json();
  EXPECT_EQ(document["summary"]["with_hazards"].integer(), 1);
  EXPECT_EQ(document["kernels"][0]["kernel"].string(), "busy");
}

TEST(Check, FindsARegisterBeyondTheCount) {
  const Bytes cubin = sample_cubin();
  write_file("bad.cubin", with_value(cubin, find_instruction(cubin, "LDS") + 2, u8{200}));
  const Outcome outcome = run_workbench({"check", "bad.cubin"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_CONTAINS(outcome.out, "R200 is beyond the");
}

TEST(Check, CheckingNothingIsAnError) {
  write_file("a.cubin", sample_cubin());
  EXPECT_EQ(run_workbench({"check", "a.cubin", "--kernel", "absent"}).exit_code, 2);
  const Outcome outcome = run_workbench({"check", "a.cubin"}, {"WORKBENCH_NVDISASM=/missing"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err, "WORKBENCH_NVDISASM");
}

TEST(InspectSass, ShowsControlBitsBesideEachInstruction) {
  write_file("a.cubin", sample_cubin());
  const Outcome outcome = run_workbench({"inspect", "a.cubin", "--sass", "--kernel", "clear"});
  EXPECT_CONTAINS(outcome.out, "offset stall y wr rd wait   reuse instruction");
  EXPECT_CONTAINS(outcome.out, " 0  - ------ ----  S2R ");
  EXPECT_CONTAINS(outcome.out, " -  - 0----- ----  IMAD.WIDE.U32 ");
}

}  // namespace
}  // namespace workbench::test
