// `inspect` against the real cuobjdump. `./dev parity` runs the first test on whole libraries.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/cuda_tools.hpp"
#include "base/random.hpp"
#include "cuobjdump.hpp"
#include "support/binaries.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

void expect_parity(const fs::path& path) {
  const Parity parity = compare_with_cuobjdump(path);
  fmt::print("{}: {} compared, {}; cuobjdump refused {}\n", path.string(),
             count_of(parity.cubins, "cubin"), count_of(parity.differences.size(), "difference"),
             parity.refused);
  EXPECT_GT(parity.cubins, 0) << path;
  for (std::size_t i = 0; i < std::min<std::size_t>(parity.differences.size(), 5); ++i)
    ADD_FAILURE() << parity.differences[i];
}

std::optional<fs::path> find_library(std::string_view name) {
  for (const fs::path& root : cuda_roots())
    for (const char* folder : {"lib64", "lib"})
      if (const fs::path path = root / folder / name; fs::exists(path)) return path;
  return std::nullopt;
}

// A few cubins of one architecture. cuobjdump takes half a second for each megabyte.
fs::path extract_sample(const fs::path& library, const std::string& arch) {
  std::size_t bytes_left = 2'000'000;
  fs::path folder = library.stem();
  EXPECT_TRUE(run_workbench({"inspect", library, "--arch", arch, "--extract", folder}).ok());
  std::vector<fs::path> files(fs::directory_iterator(folder), {});
  std::ranges::sort(files);
  for (const fs::path& file : files) {
    const std::size_t size = fs::file_size(file);
    if (file.extension() == ".cubin" && size >= 20'000 && size <= bytes_left)
      bytes_left -= size;
    else
      fs::remove(file);
  }
  return folder;
}

TEST(Parity, Libraries) {
  const char* variable = std::getenv("WORKBENCH_PARITY");
  const std::string_view wanted = variable != nullptr ? variable : "sample";
  if (wanted != "sample" && wanted != "all") {
    for (const std::string_view path : split_lines(wanted)) expect_parity(path);
    return;
  }
  const std::pair<const char*, const char*> libraries[] = {{"libcublas.so", "sm_90"},
                                                           {"libcublasLt.so", "sm_120"},
                                                           {"libcusparse.so", "sm_80"},
                                                           {"libcurand.so", "sm_100"},
                                                           {"libcudnn_ops.so", "sm_75"}};
  std::vector<std::string> missing;
  for (const auto& [name, arch] : libraries) {
    if (const auto library = find_library(name))
      expect_parity(wanted == "all" ? *library : extract_sample(*library, arch));
    else
      missing.emplace_back(name);
  }
  if (!missing.empty()) GTEST_SKIP() << "needs " << join(missing, ", ");
}

TEST(Parity, KernelsWithRareAttributes) {
  std::string seen;
  const auto add = [&](std::vector<std::string> command, std::string_view sample) {
    const fs::path cubin = fmt::format("cubins/{} {}.cubin", sample, join(command, " "));
    write_file(cubin, compile_sample(std::move(command), sample));
    seen += reference_nv_info(cubin);
  };
  for (const char* arch : {"-arch=sm_75", "-arch=sm_90a", "-arch=sm_120"}) {
    add({"ptxas", arch}, "rare_attributes.ptx");
    add({"ptxas", arch, "--compile-only"}, "rare_attributes.ptx");
  }
  add({"ptxas", "-arch=sm_90", "-g"}, "rare_attributes.ptx");
  add({"ptxas", "-arch=sm_90"}, "rare_attributes_sm90.ptx");
  expect_parity("cubins");
  for (const char* name :
       {"EXTERNS", "ATOM16_EMUL_INSTR_REG_MAP", "INDIRECT_BRANCH_TARGETS", "MBARRIER_INSTR_OFFSETS",
        "KPARAM_INFO_V2", "min stack size: 0xffffffff"})
    EXPECT_CONTAINS(seen, name);
}

TEST(Parity, ObjectsAndArchives) {
  write_file("whole.o", compile_sample({"nvcc", "-c", "-arch=sm_90a"}, "module.cu"));
  write_file("relocatable_with_a_long_name.o",
             compile_sample({"nvcc", "-dc", "-arch=sm_80"}, "module.cu"));
  ASSERT_TRUE(
      run_process({{"ar", "rc", "both.a", "whole.o", "relocatable_with_a_long_name.o"}}).ok());
  expect_parity("both.a");
}

fs::path tool_of_13_5(const char* name) {
  return source_path(".tools/13.5/nvidia/cu13/bin") / name;
}

TEST(Parity, Cuda13Point5) {
  if (!fs::exists(tool_of_13_5("ptxas")))
    GTEST_SKIP() << "needs the tools that ./dev test installs";
  const Variable cuobjdump("WORKBENCH_CUOBJDUMP", tool_of_13_5("cuobjdump"));
  fs::create_directory("cubins");
  std::vector<std::string> concat = {tool_of_13_5("fatbinary"), "--concat", "--compress-all",
                                     "--create=all.fatbin"};
  for (const char* sm : {"75", "90", "100", "120"}) {
    const std::string cubin = fmt::format("cubins/{}.cubin", sm);
    ASSERT_TRUE(run_process({{tool_of_13_5("ptxas"), fmt::format("-arch=sm_{}", sm), "-o", cubin,
                              source_path("tests/cubin/data/rare_attributes.ptx")}})
                    .ok());
    concat.push_back(fmt::format("--image3=kind=elf,sm={},file={}", sm, cubin));
  }
  expect_parity("cubins");
  EXPECT_CONTAINS(reference_nv_info("cubins/90.cubin"), "EIATTR_NVSAL_SW_WAR");

  ASSERT_TRUE(run_process({concat}).ok());
  constexpr u64 first_kind_at = 16;
  EXPECT_EQ((ByteReader{"fatbin", read_file("all.fatbin")}.read<u16>(first_kind_at)), 0x100);
  expect_parity("all.fatbin");
}

using Words = std::vector<u32>;

// Each generator gives a payload that cuobjdump accepts.
Words random_words(Random& random, std::size_t count, u64 bound) {
  Words words(count);
  for (u32& word : words) word = random.below(4) == 0 ? 0 : random.below(bound);
  return words;
}

Words branch_targets(Random& random) {
  Words words;
  for (u32 count = 0; count < 3; ++count) {
    words.insert(words.end(), {16 * count, static_cast<u32>(random.below(3)), count});
    for (const u32 target : random_words(random, count, 0)) words.push_back(target);
  }
  return words;
}

Words annotations() {
  constexpr u32 abc = 0x636261;
  constexpr u32 abcd = 0x64636261;
  return {1, 0x10, 2, 0x20, 4, abc, 3, 5, abcd, 0, 9, 0x30};
}

Words payload_for(u8 code, Random& random, bool small) {
  constexpr u8 names_symbols[] = {0x0f, 0x11, 0x12, 0x26, 0x2f, 0x3b, 0x5d};
  if (code == 0x34) return branch_targets(random);
  if (code == 0x55) return annotations();
  return random_words(random, 16, small || std::ranges::count(names_symbols, code) > 0 ? 14 : 0);
}

Bytes every_attribute() {
  Random random(1);
  Bytes records;
  const auto add = [&](u8 format, u8 code, u64 value) {
    append_value(records, static_cast<u32>(format | code << 8 | value << 16));
  };
  for (unsigned code = 0; code < 0x80; ++code) {
    add(1, code, 0);
    add(2, code, random.below(0x100));
    for (const u64 value : {0, 1, 2, 3, 0x8040, 0xff01}) add(3, code, value);
    for (int round = 0; round < 20; ++round) {
      add(3, code, random.below(round % 2 == 0 ? 16 : 0x10000));
      const Words payload = payload_for(code, random, round % 2 == 0);
      add(4, code, 4 * payload.size());
      for (const u32 word : payload) append_value(records, word);
    }
  }
  return records;
}

TEST(Parity, EveryAttributeInEveryFormat) {
  write_file("crafted.cubin",
             with_section_replaced(sample_cubin(), ".nv.info.busy", every_attribute()));
  const std::string expected = reference_nv_info("crafted.cubin");
  EXPECT_CONTAINS(expected, "EIATTR_LANGUAGE");
  EXPECT_EQ(
      first_difference("crafted.cubin",
                       run_workbench({"inspect", "crafted.cubin", "--nv-info"}).out, expected),
      "");
}

}  // namespace
}  // namespace workbench::test
