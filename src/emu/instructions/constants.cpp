#include <fmt/core.h>

#include "emu/grid.hpp"
#include "emu/instructions/access.hpp"
#include "emu/instructions/instructions.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

void copy_rows(const Op& op, Registers registers) {
  for (u32 word = 0; word < op.mode; ++word) {
    const Row& from = source(op, registers, 0, word);
    fill(result(op, registers, 0, word), [&](unsigned lane) { return from[lane]; });
  }
}

struct ConstantMode {
  AccessMode access;
  u8 bank;
};

// A read outside its bank does not fault: compilers hoist constant loads above their test, and a
// wide load may run past the last parameter. The words outside are just not defined.
void read_constant(const Accessor& who, ConstantMode mode, Loaded& loaded) {
  const Bytes& bank = who.warp.grid.banks[mode.bank];
  const u32 size = mode.access.size;
  const u32 offset = source(who.step.op, who.warp.registers(), 0)[who.lane] + who.step.offset;
  const u32 inside = offset < bank.size() ? std::min<u64>(size, bank.size() - offset) : 0;
  Stored data;
  std::memset(&data.unknown, 0xff, size);
  if (inside != 0) {
    if (offset % size != 0) fail_misaligned(who, Space::constant, offset, size, "read");
    if (!is_known_constant(who.warp.grid.module, mode.bank, offset, size))
      fail(who.step, who.warp, who.lane, FaultKind::unsupported,
           fmt::format("the emulator lacks the value of c[0x0][{:#x}]", offset));
    std::memcpy(&data.value, &bank[offset], inside);
    std::memset(&data.unknown, 0, inside);
  }
  loaded.set(who,
             {Space::constant, offset, reinterpret_cast<u8*>(&data.value),
              reinterpret_cast<u8*>(&data.unknown)},
             mode.access);
}

void load_constant(const Step& step, Warp& warp) {
  const auto mode = mode_of<ConstantMode>(step.op);
  Loaded loaded;
  for (const unsigned lane : SetBits(warp.executing))
    read_constant({step, warp, lane}, mode, loaded);
  const bool uniform = is_uniform(step.op.results[0]);
  if (uniform) loaded.broadcast(first_lane(warp.executing));
  loaded.commit(step, warp, mode.access);
}

}  // namespace

void decode_as_copy(StepDecoder& decoder, u8 words) {
  decoder.step().op.handler = vectorised<copy_rows>();
  decoder.step().op.mode = words;
  decoder.facts().flow = Flow::arithmetic;
}

void decode_constant_load(StepDecoder& decoder) {
  AccessMode mode = decode_size(decoder);
  decoder.result(0, mode.words());
  const sass::Operand& operand = decoder.operand(OperandKind::constant);
  const sass::Address& address = operand.address;
  const ConstantBanks& banks = decoder.module().banks;
  const bool by_vector = address.base != sass::zero_register;
  const bool by_uniform = address.uniform != sass::zero_register;
  if (operand.index >= banks.size() || (by_vector && by_uniform)) decoder.reject_operands();

  const auto offset = static_cast<u64>(address.offset);
  if (!by_vector && !by_uniform && mode.size >= 4 && address.offset >= 0 &&
      offset % mode.size == 0 && offset + mode.size <= banks[operand.index].size()) {
    decoder.bind_source(0, {Value::Kind::constant, mode.words(), operand.index, offset});
    return decode_as_copy(decoder, mode.words());
  }
  const Value index = by_uniform ? uniform_value(address.uniform) : vector_value(address.base);
  decoder.need(decoder.bind_source(0, index), 1, Need::Use::address);
  decoder.step().offset = static_cast<s32>(address.offset);
  decoder.step().op.mode = pack_mode(ConstantMode{mode, operand.index});
  decoder.run_with(load_constant, Flow::carrying);
}

}  // namespace workbench::emu
