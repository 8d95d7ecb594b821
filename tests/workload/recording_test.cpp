#include <rapidcheck.h>

#include "support/support.hpp"
#include "workload/capture_store.hpp"
#include "workload/recording_toml.hpp"

namespace workbench::workload {
namespace {

constexpr u64 address = 0x7f00'0000'0000;

Bytes bytes_with(u64 word) {
  Bytes bytes(sizeof word);
  store(Type::u64, bytes, 0, word);
  return bytes;
}

Recording sample() {
  write_file("k.ptx",
             ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n");
  test::run_cuda_tool({"ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin"});
  const std::string data = CaptureStore(".", 1 << 20).put(Bytes(64));
  return {.cubin = "k.cubin",
          .entry = "k",
          .program = "a \"quoted\" caf\u00e9\\",
          .number = 3,
          .geometry = {{2, 3, 4}, {32, 1, 1}, 128},
          .cluster = device::Dim3{2, 1, 1},
          .arguments = {bytes_with(address + 8), Bytes{1, 2, 3}},
          .memory = {{address, 64, "", data, data}, {0, 64, "table", data}}};
}

Manifest read_back(const std::string& text) {
  write_file("k.toml", text);
  return read_kernel("k.toml");
}

TEST(Recording, ReadsBackWhateverItsArgumentsAre) {
  Recording recording = sample();
  EXPECT_TRUE(rc::check([&] {
    recording.arguments = *rc::gen::container<std::vector<Bytes>>(rc::gen::nonEmpty<Bytes>());
    recording.arguments.push_back(bytes_with(address + *rc::gen::inRange(0, 100)));
    const std::string text = to_toml(recording);
    const auto read = read_back(text).recording;
    RC_ASSERT(read->arguments == recording.arguments);
    RC_ASSERT(read->program == recording.program);
    RC_ASSERT(to_toml(*read) == text);
  }));
}

TEST(Recording, ADamagedOneIsReadOrRefusedByName) {
  const std::string whole = to_toml(sample());
  EXPECT_TRUE(rc::check([&] {
    std::string text = whole;
    text.replace(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size())),
                 *rc::gen::inRange(0, 12),
                 *rc::gen::element<std::string>("", "-", "0", "99999999999", "\"", "\n", "]"));
    const std::string error = test::error_of([&] { read_back(text); });
    RC_ASSERT(error == "no error" || contains(error, ".toml") || contains(error, "cannot read it"));
  }));
}

TEST(Recording, AWordIsAPointerUpToTheEndOfItsMemory) {
  Recording recording = sample();
  for (const auto& [word, is_pointer] : {std::pair{address - 1, false},
                                         {address, true},
                                         {address + 64, true},
                                         {address + 65, false},
                                         {u64{0}, false}}) {
    recording.arguments = {bytes_with(word)};
    EXPECT_EQ(case_of(recording).launches[0].arguments[0].fields[0].buffer.has_value(), is_pointer);
  }
}

TEST(CaptureStore, KeepsEachPieceOnce) {
  CaptureStore store(".", 1 << 20);
  Bytes content((3 << 20) + 5, 7);
  const std::string first = store.put(content);
  const u64 written = store.written_bytes();
  EXPECT_LT(written, 1000);
  EXPECT_EQ(store.put(content), first);
  EXPECT_EQ(store.written_bytes(), written);
  EXPECT_EQ(store.get(first, content.size()), content);
  content[2 << 20] = 8;
  EXPECT_EQ(store.get(store.put(content), content.size()), content);
  EXPECT_CONTAINS(test::error_of([&] { store.get(first, content.size() - 1); }), "damaged");
}

}  // namespace
}  // namespace workbench::workload
