#include "base/random.hpp"
#include "cubin/cubin.hpp"
#include "cubin/debug_line.hpp"
#include "cubin/nv_info.hpp"
#include "cubin/scan.hpp"
#include "fuzz_target.hpp"
#include "support/binaries.hpp"
#include "support/support.hpp"

namespace workbench::cubin {
namespace {

using test::error_of;
using test::with_value;

constexpr u64 first_entry = 16;  // in a fatbin

std::string cubin_error(const Bytes& bytes) {
  return error_of([&] { parse_cubin({"k.cubin", bytes}); });
}

struct Reading {
  std::vector<std::string> names;
  std::string problems;
};

Reading read_cubins(const Bytes& bytes) {
  Reading reading;
  Contents contents = find_images({"k.fatbin", bytes});
  const auto unread =
      scan_images(contents.images, [&](const Image& image, ByteReader content) -> Delivery {
        if (image.kind != ImageKind::cubin) return {};
        return [&, arch = parse_cubin(content).arch] { reading.names.push_back(arch.name()); };
      });
  for (const auto& problems : {contents.problems, unread})
    for (const Error& problem : problems) reading.problems += problem.what();
  return reading;
}

TEST(Damage, ACutCubinNamesTheFieldAndTheEnd) {
  Bytes bytes = test::sample_cubin();
  bytes.resize(0x400);
  EXPECT_CONTAINS(cubin_error(bytes), "k.cubin+0x28: the section table needs");
  EXPECT_CONTAINS(cubin_error(bytes), "the data ends at 0x400");
}

TEST(Damage, SizesThatLieAreCaught) {
  const Bytes bytes = test::sample_cubin();
  const u64 code = test::section_header(bytes, ".text.busy");
  EXPECT_CONTAINS(cubin_error(with_value(bytes, code + 32, ~u64{0})), "a section needs");
  EXPECT_CONTAINS(cubin_error(with_value<u32>(bytes, code, 1 << 30)), "outside its string table");
  EXPECT_CONTAINS(cubin_error(with_value<u32>(bytes, code + 44, 9999)), "symbol does not exist");
  EXPECT_CONTAINS(
      cubin_error(test::with_section_replaced(bytes, ".nv.info", Bytes{4, 0x2f, 0xff, 0xff})),
      "overruns its section");
}

TEST(Damage, AValueThatMakesNoSenseIsShownRaw) {
  const Bytes no_such_symbol{4, 0x0f, 4, 0, 0x34, 0x12, 0, 0};
  const Bytes bytes = test::with_section_replaced(test::sample_cubin(), ".nv.info", no_such_symbol);
  const InfoItem item = describe_nv_info(parse_cubin_elf({"k.cubin", bytes})).at(0).items.at(0);
  EXPECT_EQ(item.attribute, "EIATTR_EXTERNS");
  EXPECT_EQ(item.value, "0x1234 ");
}

TEST(Damage, AFalseInflatedSizeSpoilsOneImage) {
  for (const char* mode : {"speed", "size"}) {
    const Bytes fatbin = test::sample_fatbin(mode);
    EXPECT_EQ(read_cubins(fatbin).names, (std::vector<std::string>{"sm_80", "sm_90"}));
    for (const u64 claim : {u64{1} << 42, u64{400} << 20, u64{20'000}, u64{100}, u64{0}}) {
      const Reading reading = read_cubins(with_value(fatbin, first_entry + 56, claim));
      EXPECT_EQ(reading.names, std::vector<std::string>{"sm_90"}) << mode << claim;
      EXPECT_CONTAINS(reading.problems, "k.fatbin(k.1.sm_80.cubin) at 0x");
    }
  }
}

TEST(Damage, AnEntryOfUnknownKindIsReported) {
  const Bytes fatbin = with_value<u16>(test::sample_fatbin("size"), first_entry, 0x77);
  EXPECT_CONTAINS(error_of([&] { read_cubins(fatbin); }), "k.fatbin+0x10: a fatbin entry is of");
}

TEST(Damage, ReadingGoesOnAtTheNextFatbin) {
  const Bytes good = test::sample_fatbin("size");
  for (const u64 size_field : {u64{8}, first_entry + 8}) {
    Bytes bytes = with_value(good, size_field, u64{1} << 40);
    bytes.insert(bytes.end(), good.begin(), good.end());
    const Reading reading = read_cubins(bytes);
    EXPECT_EQ(reading.names.size(), 2);
    EXPECT_CONTAINS(reading.problems, "needs 1099511627776 bytes");
  }
}

// Half of the changes go near the ends, where the headers and the section table are.
void mutate(Bytes& bytes, Random& random) {
  constexpr u64 boundary_values[] = {0, 1, 0xff, 0xffff, 0x7fffffff, 0xffffffff, ~u64{0}};
  const u64 last = bytes.size() - 8;
  const u64 places[] = {random.below(128), last - random.below(std::min<u64>(last, 2000)),
                        random.below(last), random.below(last)};
  const u64 value = random.below(2) == 0 ? boundary_values[random.below(7)] : random.next();
  std::memcpy(&bytes[places[random.below(4)]], &value, std::size_t{1} << random.below(4));
}

TEST(Damage, AnyLineTableIsReadOrRefused) {
  const Bytes original =
      test::compile_sample({"nvcc", "-cubin", "-lineinfo", "-arch=sm_90"}, "module.cu");
  const Elf elf = parse_cubin_elf({"k.cubin", original});
  const Section& table = *find_section(elf, ".debug_line");
  Random random(1);
  int refused = 0, rows = 0;
  for (int round = 0; round < 2000; ++round) {
    Bytes bytes = original;
    for (u64 changes = 1 + random.below(4); changes > 0; --changes)
      bytes[table.file_offset + random.below(table.size)] = random.below(256);
    const Cubin cubin = parse_cubin({"k.cubin", bytes});
    try {
      const DebugLines lines = read_debug_lines(cubin, cubin.kernels.front(), LinesOf::source);
      for (std::size_t index = 0; index < lines.rows.size(); ++index, ++rows) {
        const auto& row = lines.rows[index];
        ASSERT_TRUE(!row.file || *row.file < lines.files.size()) << "round " << round;
        ASSERT_TRUE(!row.caller || *row.caller < index) << "round " << round;
      }
    } catch (const Error& error) {
      EXPECT_CONTAINS(error.place, "k.cubin+0x");
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_GT(rows, 0);
}

TEST(Damage, AnyMutationIsReadOrRefused) {
  Random random(1);
  for (const Bytes& original :
       {test::sample_cubin(), test::sample_fatbin("none"), test::sample_fatbin("speed"),
        test::sample_fatbin("size"),
        test::compile_sample({"nvcc", "-dc", "-arch=sm_80"}, "module.cu")}) {
    for (int round = 0; round < 2000; ++round) {
      Bytes bytes = original;
      for (u64 changes = 1 + random.below(4); changes > 0; --changes) mutate(bytes, random);
      if (random.below(8) == 0) bytes.resize(random.below(bytes.size()));
      ASSERT_NO_THROW(LLVMFuzzerTestOneInput(bytes.data(), bytes.size())) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace workbench::cubin
