#include "cubin/cubin.hpp"

#include <algorithm>

#include "cubin/names.hpp"
#include "support/binaries.hpp"
#include "support/support.hpp"

namespace workbench::cubin {
namespace {

using test::compile_sample;
using test::error_of;

Cubin parse(const Bytes& bytes) { return parse_cubin({"sample.cubin", bytes}); }

u64 hash_of_busy(const Bytes& bytes) {
  const Cubin cubin = parse(bytes);
  return kernel_hash(cubin, find_kernel(cubin, "busy"));
}

TEST(Cubin, AgreesWithWhatPtxasReports) {
  write_file("module.ptx", compile_sample({"nvcc", "-ptx", "-arch=sm_80"}, "module.cu"));
  for (const std::string arch : {"sm_80", "sm_90a", "sm_120"}) {
    const std::string log = test::run_cuda_tool(
        {"ptxas", "-v", "-arch=" + arch, "--entry=busy", "module.ptx", "-o", "out.cubin"});
    const Bytes bytes = read_file("out.cubin");
    const Cubin cubin = parse(bytes);
    const Kernel& kernel = find_kernel(cubin, "");
    EXPECT_EQ(cubin.arch.name(), arch);
    EXPECT_CONTAINS(log, "Used " + std::to_string(kernel.regs) + " registers, used " +
                             std::to_string(kernel.barriers) + " barriers");
    EXPECT_CONTAINS(log, " " + std::to_string(kernel.frame_bytes) + " bytes stack frame");
    EXPECT_EQ(kernel.stack_bytes, 80);
    EXPECT_EQ(kernel.shared_bytes, arch == "sm_80" ? 256 : 1024 + 256);
  }
}

TEST(Cubin, ReadsParametersInOrder) {
  const Bytes bytes = test::sample_cubin();
  const Cubin cubin = parse(bytes);
  const Kernel& kernel = find_kernel(cubin, "busy");
  std::vector<std::pair<u32, u32>> layout;
  for (const auto& [offset, size] : kernel.parameters) layout.emplace_back(offset, size);
  EXPECT_EQ(layout, (decltype(layout){{0, 8}, {8, 1}, {16, 8}}));
  EXPECT_EQ(kernel.parameter_base, 0x210);
  EXPECT_EQ(kernel.parameter_bytes, 24);
  EXPECT_EQ(kernel.max_threads, (Shape{128, 1, 1}));
}

TEST(Cubin, ReadsShapesBranchesAndWideParameters) {
  const Bytes old = compile_sample({"ptxas", "-arch=sm_75"}, "rare_attributes.ptx");
  const Cubin turing = parse(old);
  EXPECT_EQ(find_kernel(turing, "narrow_atomics").required_block, (Shape{32, 2, 1}));
  EXPECT_EQ(find_kernel(turing, "jumps").indirect_branches.at(0).targets.size(), 3);

  const Bytes recent = compile_sample({"ptxas", "-arch=sm_90"}, "rare_attributes_sm90.ptx");
  const Cubin hopper = parse(recent);
  EXPECT_EQ(find_kernel(hopper, "waits").cluster, (Shape{2, 1, 1}));
  EXPECT_EQ(find_kernel(hopper, "wide").parameters.at(0).size, 8000);
}

TEST(Cubin, KeepsDeviceFunctionsApartFromKernels) {
  const Bytes bytes =
      compile_sample({"ptxas", "-arch=sm_120", "--compile-only"}, "rare_attributes.ptx");
  const Cubin cubin = parse(bytes);
  EXPECT_EQ(cubin.kernels.size(), 5);
  ASSERT_EQ(cubin.functions.size(), 1);
  EXPECT_EQ(cubin.functions[0].name, "descend");
}

TEST(Cubin, ReadsTheArchitectureOfTheOlderAbi) {
  const Bytes old_abi = test::with_value<u8>(test::sample_cubin(), 8, 7);
  EXPECT_EQ(parse(test::with_value<u32>(old_abi, 48, 0x320556)).arch.name(), "sm_86");
  EXPECT_EQ(parse(test::with_value<u32>(old_abi, 48, 0x5a0d5a)).arch.name(), "sm_90a");
}

TEST(Cubin, ReadsCountsKeptInSectionZero) {
  Bytes bytes = test::sample_cubin();
  const ByteReader header{"", bytes};
  const auto table = header.read<u64>(40);
  const u64 count = header.read<u16>(60);
  const u32 names = header.read<u16>(62);
  bytes = test::with_value(test::with_value(bytes, table + 32, count), table + 40, names);
  EXPECT_EQ(parse(test::with_value<u32>(bytes, 60, 0xffff0000)).kernels.size(), 4);
}

TEST(Cubin, FindsAKernelWhoseSectionNamesNoSymbol) {
  const Bytes bytes = test::sample_cubin();
  const Cubin whole = parse(bytes);
  const Kernel& kernel = find_kernel(whole, "busy");
  const u64 info = ByteReader{"", bytes}.read<u64>(40) + u64{64} * kernel.section + 44;
  const Bytes changed = test::with_value<u32>(bytes, info, 0);
  const Cubin cubin = parse(changed);
  EXPECT_EQ(find_kernel(cubin, "busy").symbol, kernel.symbol);
  EXPECT_EQ(find_kernel(cubin, "busy").regs, kernel.regs);
}

TEST(Cubin, FindsInitialisersAndTheirRelocations) {
  const Bytes bytes = test::sample_cubin();
  const Cubin cubin = parse(bytes);
  const auto counter = std::ranges::find(cubin.symbols, "counter", &Symbol::name);
  ASSERT_NE(counter, cubin.symbols.end());
  const ByteReader initial{"", cubin.elf.sections[counter->section].bytes};
  EXPECT_EQ(initial.read<s32>(counter->value), 42);
  const auto relocations = read_relocations(cubin.elf, counter->section);
  ASSERT_EQ(relocations.size(), 1);
  EXPECT_EQ(relocations[0].type, relocation_generic64);
  EXPECT_EQ(cubin.symbols[relocations[0].symbol].name, "counter");
}

TEST(Cubin, CountsTheInstructionsThatNvdisasmLists) {
  const Bytes bytes = test::sample_cubin();
  write_file("sample.cubin", bytes);
  const std::string listing = test::run_cuda_tool({"nvdisasm", "-c", "sample.cubin"});
  std::size_t total = 0;
  std::size_t nops = 0;
  for (const std::string_view line : split_lines(listing)) {
    total += trim(line).starts_with("/*0") ? 1 : 0;
    nops += contains(line, " NOP") ? 1 : 0;
  }
  const Cubin cubin = parse(bytes);
  std::size_t our_total = 0;
  std::size_t our_non_nop = 0;
  for (const Kernel& kernel : cubin.kernels) {
    our_total += sass_total(cubin, kernel);
    our_non_nop += sass_non_nop(cubin, kernel);
  }
  EXPECT_EQ(our_total, total);
  EXPECT_EQ(our_non_nop, total - nops);
}

TEST(Cubin, HashCoversCodeConstantsInitialisersAndRelocations) {
  const Bytes bytes = test::sample_cubin();
  const auto with_change_in = [&](std::string_view section) {
    const auto at = ByteReader{"", bytes}.read<u64>(test::section_header(bytes, section) + 24);
    return test::with_value<u8>(bytes, at, bytes[at] ^ 8);
  };
  for (const char* section :
       {".text.busy", ".nv.constant3", ".nv.global.init", ".rela.nv.constant4"})
    EXPECT_NE(hash_of_busy(with_change_in(section)), hash_of_busy(bytes)) << section;
  for (const char* section : {".debug_frame", ".text._ZN7filters5clearEPi"})
    EXPECT_EQ(hash_of_busy(with_change_in(section)), hash_of_busy(bytes)) << section;
}

TEST(Names, FindAKernelHoweverItIsWritten) {
  const Bytes bytes = test::sample_cubin();
  const Cubin cubin = parse(bytes);
  for (const char* name :
       {"_ZN7filters5scaleIfEEvPT_S1_", "void filters::scale<float>(float*, float)",
        "filters::scale<float>(float *,float)", "filters::scale<float>", "scale<float>"})
    EXPECT_EQ(find_kernel(cubin, name).name, "_ZN7filters5scaleIfEEvPT_S1_") << name;
  EXPECT_EQ(short_name(find_kernel(cubin, "clear").name), "filters::clear");
}

TEST(Names, OfferTheChoices) {
  const Bytes bytes = test::sample_cubin();
  const Cubin cubin = parse(bytes);
  const std::string ambiguous = error_of([&] { find_kernel(cubin, "scale"); });
  EXPECT_CONTAINS(ambiguous, "2 kernels are named 'scale'");
  EXPECT_CONTAINS(ambiguous, "scale<int>");
  EXPECT_FALSE(contains(ambiguous, "busy"));
  EXPECT_CONTAINS(error_of([&] { find_kernel(cubin, "lear"); }), "no kernel is named 'lear'");
  EXPECT_CONTAINS(error_of([&] { find_kernel(cubin, ""); }), "it has 4 kernels");
}

TEST(Names, DemangleBeyondTheStandardLibrarysLimit) {
  const std::string name(3000, 'k');
  EXPECT_EQ(demangle("_Z3000" + name + "Pf"), name + "(float*)");
}

TEST(Names, SurviveNamesBuiltToExplode) {
  // Each parameter is a pair of the one before.
  std::string doubling = "_Z1f1pIiiE";
  for (const char digit : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    doubling += std::string("S_IS") + digit + "_S" + digit + "_E";
  EXPECT_EQ(demangle(doubling), doubling);
  const std::string deep = "_Z1f" + std::string(16'000, 'P') + "i";
  EXPECT_EQ(demangle(deep), deep);
}

}  // namespace
}  // namespace workbench::cubin
