#include "prove/probe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "cubin/cubin.hpp"
#include "sass/scoreboard.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::prove {
namespace {

using sass::Word;

constexpr u64 input_address = 2, output_address = 4, jump = 6;
constexpr u64 result = 8, source_a = 16, source_b = 32, source_c = 40;
constexpr u64 predicates = 48, uniform_predicates = 49;
constexpr u32 register_count = 56;

constexpr u64 first_parameter = 0x210;

// The few sm_90 instructions that the probe needs. UR4 holds the memory descriptor.
namespace encode {

constexpr Word nop{0x7918, 0};
constexpr Word exit{0x794d, 0x0380'0000};
constexpr Word thread_to_r0{0x7919, 0x2100};
constexpr Word block_to_r1{0x1'7919, 0x2500};
constexpr Word descriptor_to_ur4{0x8200'0004'7ab9, 0xa00};
constexpr Word block_size_to_ur6{0x6'7ab9, 0x800};
constexpr Word add_r1_times_ur6_to_r0{0x6'0100'7c24, 0x0f8e'0200};

constexpr u64 fields(u64 opcode, u64 to, u64 from = 0, u64 other = 0) {
  return opcode | to << 16 | from << 24 | other << 32;
}

Word load_parameter(u64 to, u64 index) {
  return {fields(0x7b82, to, 0xff, (first_parameter + 8 * index) << 6), 0xa00};
}
Word advance_by_r0(u64 address, u64 stride) {
  return {fields(0x7825, address, 0, stride), 0x078e'0000 | address};
}
Word load_pair(u64 to, u64 offset) {
  return {fields(0x7981, to, input_address, offset << 8 | 4), 0x0c1e'1b00};
}
Word store_pair(u64 from, u64 offset) {
  return {fields(0x7986, 0, output_address, offset << 8 | from), 0x0c10'1b04};
}
Word clear(u64 to) { return {fields(0x7802, to), 0xf00}; }
Word clear_uniform(u64 to) { return {fields(0x7882, to), 0}; }
Word to_uniform(u64 index) { return {fields(0x72ca, index, index), 0xe'0000}; }
Word from_uniform(u64 index) { return {fields(0x7c02, index, 0, index), 0x0800'0f00}; }
Word add_uniform(u64 index) { return {fields(0x7c10, index, index, index), 0x0fff'e0ff}; }
Word to_predicates(u64 from) { return {fields(0x7804, 0, from, 0x7f), 0}; }
Word to_uniform_predicates(u64 from) { return {fields(0x7884, 0, from, 0x7f), 0x0800'0000}; }
Word from_predicates(u64 to) { return {fields(0x7803, to, 0xff, 0x7f), 0}; }
Word from_uniform_predicates(u64 to) { return {fields(0x7883, to, 0x3f, 0x7f), 0x0800'0000}; }

// `distance` counts bytes back from the next instruction.
Word backwards(u64 low, u64 distance) {
  const u64 steps = 0 - distance / 4;
  return {low | (steps & 0xff) << 16 | (steps >> 8) << 34, 0x0383'ffff};
}
Word branch_back(u64 distance) { return backwards(0x7947, distance); }
Word branch_to_register(u64 offset, u64 distance) {
  return backwards(fields(0x7949, 0, offset), distance);
}

}  // namespace encode

class Code {
 public:
  void add(Word word) { append_value(bytes_, scheduled(word, false)); }
  void add_as_it_is(Word word) { append_value(bytes_, word); }
  void add_with_barrier(Word word) { append_value(bytes_, scheduled(word, true)); }

  [[nodiscard]] u64 size() const { return bytes_.size(); }
  [[nodiscard]] u64 distance_back_to(u64 offset) const {
    return size() + sass::instruction_bytes - offset;
  }
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

void add_addressing(Code& code, Layout layout) {
  code.add_with_barrier(encode::thread_to_r0);
  code.add_with_barrier(encode::block_to_r1);
  code.add(encode::descriptor_to_ur4);
  code.add(encode::block_size_to_ur6);
  code.add(encode::add_r1_times_ur6_to_r0);
  code.add_with_barrier(encode::load_parameter(input_address, 0));
  code.add_with_barrier(encode::load_parameter(output_address, 1));
  code.add_with_barrier(encode::load_parameter(jump, 2));
  code.add(encode::advance_by_r0(input_address, layout.input_bytes()));
  code.add(encode::advance_by_r0(output_address, layout.output_bytes()));
}

void add_prologue(Code& code, Layout layout) {
  add_addressing(code, layout);
  u64 offset = 0;
  const auto load = [&](u64 first, u64 pairs) {
    for (u64 pair = 0; pair < pairs; ++pair, offset += 8)
      code.add_with_barrier(encode::load_pair(first + 2 * pair, offset));
    code.add(encode::to_uniform(first));
    code.add(encode::to_uniform(first + 1));
  };
  load(source_a, layout.a_pairs);
  load(source_b, layout.b_pairs);
  load(source_c, layout.c_pairs);
  load(predicates, 1);
  code.add(encode::to_predicates(predicates));
  code.add(encode::to_uniform_predicates(uniform_predicates));
  for (u64 word = 0; word < 2 * layout.result_pairs; ++word) code.add(encode::clear(result + word));
  for (const u64 word : {result, result + 1}) code.add(encode::clear_uniform(word));
  code.add(encode::branch_to_register(jump, code.distance_back_to(0)));
}

void add_epilogue(Code& code, Layout layout) {
  // A matrix product sets no barrier, and outlasts one stall.
  for (u32 i = 0; i < 2 * (layout.result_pairs - 1); ++i) code.add(encode::nop);
  // One of R8 and UR8 is still zero.
  for (const u64 word : {result, result + 1}) code.add(encode::add_uniform(word));
  code.add(encode::from_predicates(predicates));
  code.add(encode::from_uniform_predicates(uniform_predicates));
  code.add(encode::from_uniform(uniform_predicates));
  for (u64 pair = 0; pair < layout.result_pairs; ++pair)
    code.add(encode::store_pair(result + 2 * pair, 8 * pair));
  code.add(encode::store_pair(predicates, 8 * layout.result_pairs));
  code.add(encode::exit);
}

bool has_variable_latency(const sass::Instruction& form) {
  return sass::queue_of(form, probe_arch.sm) != sass::Queue::none || form.opcode == "DMMA" ||
         form.opcode == "MOVM";
}

// A kernel with the probe's parameters, enough registers, and at least this many instructions.
Bytes build_shell(u64 instructions) {
  std::string ptx = fmt::format(
      ".version 7.8\n.target sm_90\n.address_size 64\n"
      ".entry {}(.param .u64 inputs, .param .u64 outputs, .param .u64 offset) {{\n"
      ".reg .b32 r<{}>;\n.reg .b64 at;\nld.param.u64 at, [inputs];\n",
      probe_entry, register_count);
  for (u32 i = 0; i < register_count; ++i)
    ptx += fmt::format("ld.volatile.global.b32 r{}, [at];\n", i);
  for (u64 i = 0; i < std::max<u64>(instructions, register_count); ++i)
    ptx += fmt::format("st.volatile.global.b32 [at], r{};\n", i % register_count);
  ptx += "ret;\n}\n";

  constexpr double timeout_s = 300;
  toolchain::Build build = toolchain::make_toolchain("ptxas")->build(
      {.name = "probe.ptx", .content = std::move(ptx)}, probe_arch, timeout_s);
  if (!build.ok())
    throw Error("prove", build.error, "the probe kernel needs a ptxas that knows sm_90");
  return std::move(build.cubin);
}

}  // namespace

Word scheduled(Word word, bool sets_barrier) {
  constexpr u64 stall = 15, wait_mask = 1;
  const u64 write_barrier = sets_barrier ? 0 : sass::no_barrier;
  word = sass::without_control(word);
  word.high |= stall << 41 | write_barrier << 46 | u64{sass::no_barrier} << 49 | wait_mask << 52;
  return word;
}

Probe build_probe(std::span<const sass::Instruction> forms, Layout layout) {
  std::vector<std::vector<Word>> sequences;
  for (const sass::Instruction& form : forms)
    sequences.push_back({scheduled(form.word, has_variable_latency(form))});
  return build_probe(sequences, layout);
}

Probe build_probe(std::span<const std::vector<Word>> sequences, Layout layout) {
  Probe probe;
  Code code;
  add_prologue(code, layout);
  const u64 epilogue = code.size();
  add_epilogue(code, layout);
  for (const std::vector<Word>& sequence : sequences) {
    probe.offsets.push_back(code.size());
    for (const Word word : sequence) code.add_as_it_is(word);
    code.add(encode::branch_back(code.distance_back_to(epilogue)));
  }

  probe.cubin = build_shell(code.size() / sass::instruction_bytes);
  const ByteSpan room = cubin::parse_cubin({"probe.cubin", probe.cubin}).kernels.at(0).code;
  while (code.size() < room.size()) code.add(encode::nop);
  std::copy_n(code.bytes().begin(), room.size(),
              probe.cubin.begin() + (room.data() - probe.cubin.data()));
  return probe;
}

}  // namespace workbench::prove
