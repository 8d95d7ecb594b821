#include "workload/npy.hpp"

#include "base/random.hpp"
#include "support/support.hpp"

namespace workbench::workload {
namespace {

Array parse(const std::string& header, const std::string& data) {
  const std::string file =
      std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header + data;
  return parse_npy({"a.npy", bytes_of(file)});
}

// Changes a few bytes, and sometimes cuts the end off.
std::string damaged(std::string text, Random& random) {
  for (u64 count = 1 + random.below(4); count > 0; --count)
    text[random.below(text.size())] = text[random.below(text.size())];
  return random.below(4) == 0 ? text.substr(0, random.below(text.size())) : text;
}

TEST(Npy, EveryTypeComesBack) {
  for (int type = 0; type < type_count; ++type) {
    Array array{static_cast<Type>(type), {2, 3}};
    while (array.bytes.size() < 6 * size_of(array.type))
      array.bytes.push_back(static_cast<u8>(array.bytes.size()));
    write_npy("a.npy", array);
    const Array back = read_npy("a.npy");
    EXPECT_EQ(back.type, array.type == Type::e5m2 ? Type::e4m3 : array.type);
    EXPECT_EQ(back.shape, array.shape);
    EXPECT_EQ(back.bytes, array.bytes);
    EXPECT_EQ((fs::file_size("a.npy") - array.bytes.size()) % 64, 0);
  }
}

TEST(Npy, TakesEitherByteOrderAndAxisOrder) {
  EXPECT_EQ(
      text_of(parse("{'descr': '>u2', 'fortran_order': False, 'shape': (2,), }", "abcd").bytes),
      "badc");
  EXPECT_EQ(
      text_of(parse("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }", "adbecf").bytes),
      "abcdef");
}

TEST(Npy, RefusesOtherElementsAndLyingShapes) {
  const auto error = [](const std::string& descr, const std::string& shape) {
    return test::error_of([&] {
      parse("{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + "}",
            "12345678");
    });
  };
  EXPECT_CONTAINS(error("<c8", "(1,)"), "a.npy: its elements are of type '<c8'");
  EXPECT_CONTAINS(error("<f16", "(1,)"), "its elements are of type");
  EXPECT_CONTAINS(error("<f4", "(3,)"), "need 12 bytes, 8 left");
  EXPECT_CONTAINS(error("<f4", "(4294967296, 4294967296)"), "too large");
}

TEST(Npy, ADamagedFileIsReadWholeOrRefused) {
  write_npy("a.npy", {Type::f32, {4, 4}, Bytes(64, 1)});
  const std::string file(text_of(read_file("a.npy")));
  Random random(1);
  for (int round = 0; round < 5000; ++round) {
    const std::string text = damaged(file, random);
    test::error_of([&] {
      const Array array = parse_npy({"a.npy", bytes_of(text)});
      u64 count = 1;
      for (const u64 length : array.shape) count *= length;
      EXPECT_EQ(array.count(), count);
    });
  }
}

}  // namespace
}  // namespace workbench::workload
