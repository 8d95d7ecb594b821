#include "emu/instructions/access.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "emu/cluster.hpp"
#include "emu/instructions/barrier_objects.hpp"
#include "emu/watch.hpp"

namespace workbench::emu {
namespace {

std::string describe_place(const Warp& warp, Space space, u64 address) {
  const Module& module = warp.grid.module;
  const auto low = static_cast<u32>(address);
  if (space == Space::constant) return fmt::format("at offset {} of a constant bank", low);
  if (space == Space::shared)
    return fmt::format("at offset {} of shared memory, which has {}",
                       static_cast<s32>(low - module.reserved_shared_bytes),
                       count_of(warp.grid.shared_end - module.reserved_shared_bytes, "byte"));
  if (space == Space::local && static_cast<s32>(low - stack_top) >= 0)
    return fmt::format("at {} past the end of the thread's stack",
                       count_of(low - stack_top, "byte"));
  if (space == Space::local)
    return fmt::format("at depth {} of the thread's stack, which may grow to {}", stack_top - low,
                       count_of(module.stack_bytes, "byte"));
  if (const Watch* watch = warp.grid.watch; watch != nullptr && watch->is_near(address))
    return "at " + watch->name_place(address);
  return warp.grid.memory.describe(address).place;
}

[[noreturn]] void fail_access(const Accessor& who, Cause cause, Space space, u64 address, u32 size,
                              std::string_view verb) {
  const bool is_missed = space == Space::global && cause == Cause::out_of_bounds;
  const GlobalMemory::Miss miss = who.warp.grid.memory.describe(address);
  const bool is_freed = is_missed && miss.is_freed;
  device::Fault fault = make_fault(
      who.step, who.warp, who.lane, FaultKind::crash,
      fmt::format("{} {} of {} {}",
                  is_freed                     ? "use after free: a"
                  : cause == Cause::misaligned ? "misaligned"
                                               : "out-of-bounds",
                  verb, count_of(size, "byte"), describe_place(who.warp, space, address)),
      is_freed ? Cause::use_after_free : cause, {});
  fault.is_far_from_buffers = is_missed && miss.is_far;
  fault.is_of_stack = space == Space::local && cause == Cause::out_of_bounds &&
                      static_cast<s32>(static_cast<u32>(address) - stack_top) < 0;
  throw device::Fault(fault);
}

std::optional<Place> find_shared(Block& block, u32 offset, u32 size) {
  if (offset < block.grid.module.reserved_shared_bytes ||
      u64{offset} + size > block.grid.shared_end)
    return std::nullopt;
  block.shared_reach = std::max(block.shared_reach, u64{offset} + size);
  return Place{Space::shared, offset, block.shared.bytes(offset), block.shared.unknown(offset),
               &block,        true};
}

// Gives the block, and leaves the offset in its memory.
Block& resolve_shared(const Accessor& who, bool is_generic, u64& address) {
  const auto& blocks = who.warp.cluster.blocks;
  const u32 rank = static_cast<u32>(address) >> 24;
  if (rank >= blocks.size()) return who.warp.block;
  address &= shared_offset_bits;
  if (!is_generic) return who.warp.block;
  if (blocks[rank]->finished())
    fail(who.step, who.warp, who.lane, FaultKind::crash,
         fmt::format("an access to the shared memory of block {}, which has exited",
                     blocks[rank]->index),
         Cause::out_of_bounds);
  return *blocks[rank];
}

std::optional<Place> find(const Accessor& who, Space space, u64 address, u32 size) {
  Warp& warp = who.warp;
  const auto low = static_cast<u32>(address);
  if (space == Space::local) {
    const Module& module = warp.grid.module;
    const bool is_fixed = u64{low} + size <= module.fixed_local_bytes;
    const u32 depth = is_fixed ? (module.fixed_local_bytes + 31) / 32 * 32 - low : stack_top - low;
    if (depth < size || depth > module.stack_bytes) return std::nullopt;
    const std::size_t at = warp.stacks.reach(stack_top, stack_top - depth, who.lane);
    return Place{space, low, warp.stacks.memory().bytes(at), warp.stacks.memory().unknown(at)};
  }
  if (Watch* watch = warp.grid.watch; watch != nullptr && watch->holds(address))
    return Place{space,   address, watch->locate(address),
                 nullptr, nullptr, !watch->is_input(address)};
  u8* bytes = warp.grid.memory.find(address, size);
  if (bytes == nullptr) return std::nullopt;
  const GlobalMemory::Allocation& allocation = *warp.grid.memory.candidate_for(address);
  u8* const written =
      allocation.written != nullptr ? allocation.written + (address - allocation.address) : nullptr;
  return Place{space, address, bytes, nullptr, nullptr, !allocation.is_input, written};
}

// Reads up to a word, and widens it.
u32 read_word(const u8* bytes, AccessMode mode) {
  if (mode.size == 1) return mode.is_signed ? static_cast<u32>(s32{*bytes} << 24 >> 24) : *bytes;
  if (mode.size == 2) {
    u16 half = 0;
    std::memcpy(&half, bytes, sizeof half);
    return mode.is_signed ? static_cast<u32>(static_cast<s16>(half)) : half;
  }
  u32 word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace

Space space_of(std::string_view opcode, std::string_view stem) {
  if (opcode == stem) return Space::generic;
  if (opcode.back() == 'G') return Space::global;
  return opcode.back() == 'S' ? Space::shared : Space::local;
}

AccessMode decode_size(StepDecoder& decoder) {
  constexpr std::array<u8, 8> sizes = {1, 1, 2, 2, 4, 8, 16, 32};
  const u32 choice =
      decoder.take_one_of({"U8", "S8", "U16", "S16", "32", "64", "128", "256"}).value_or(4);
  return {.size = sizes[choice], .is_signed = choice == 1 || choice == 3};
}

void decode_memory_hints(StepDecoder& decoder, AccessMode& mode) {
  decoder.ignore({"CONSTANT", "PRIVATE", "EF", "EL", "EU", "LU", "NA", "LTC64B", "LTC128B",
                  "LTC256B", "ENL2", "EFL2", "ELL2", "CTA", "SM"});
  if (mode.space == Space::global || mode.space == Space::generic) decoder.require_one_of({"E"});
  const bool beyond_block = decoder.take_one_of({"GPU", "SYS"}).has_value();
  if (decoder.take_one_of({"STRONG", "MMIO"}))
    mode.scope = beyond_block ? Scope::device : Scope::block;
}

void decode_address(StepDecoder& decoder, AccessMode& mode) {
  const sass::Address& address = decoder.operand(OperandKind::memory).address;
  const bool wide = mode.space == Space::global || mode.space == Space::generic;
  if (wide ? address.scale != 1 : address.base_is_64) decoder.reject_operands();
  mode.scale = address.scale;
  mode.wide_base = wide && !address.base_is_u32;
  const u8 base_words = mode.wide_base ? 2 : 1, uniform_words = wide ? 2 : 1;
  decoder.need(decoder.bind_source(operands::base, vector_value(address.base, base_words)),
               base_words, Need::Use::address);
  decoder.need(
      decoder.bind_source(operands::uniform, uniform_value(address.uniform, uniform_words)),
      uniform_words, Need::Use::address);
  // A descriptor holds a caching policy, and plays no part in the address.
  if (address.descriptor)
    decoder.need(decoder.read(uniform_value(*address.descriptor, 2)), 2, Need::Use::address);
  decoder.step().offset = static_cast<s32>(address.offset);
}

u64 address_of(const Accessor& who) {
  const Op& op = who.step.op;
  const Registers registers = who.warp.registers();
  const AccessMode mode = access_mode(who.step);
  const auto word = [&](u32 operand, u32 index) {
    return u64{source(op, registers, operand, index)[who.lane]};
  };
  const u64 low =
      word(operands::base, 0) * mode.scale + word(operands::uniform, 0) + who.step.offset;
  if (mode.space == Space::shared || mode.space == Space::local) return static_cast<u32>(low);
  return low +
         (((mode.wide_base ? word(operands::base, 1) : 0) + word(operands::uniform, 1)) << 32);
}

Place locate_range(const Accessor& who, Space space, u64 address, u32 size, u32 alignment,
                   std::string_view verb) {
  const bool is_generic = space == Space::generic;
  if (is_generic) space = resolve_generic(address);
  Block* const owner = space == Space::shared ? &resolve_shared(who, is_generic, address) : nullptr;
  const std::optional<Place> place =
      owner != nullptr ? find_shared(*owner, address, size) : find(who, space, address, size);
  if (!place)
    fail_access(who, space == Space::shared ? Cause::beyond_shared_memory : Cause::out_of_bounds,
                space, address, size, verb);
  if ((address & (alignment - 1)) != 0) fail_misaligned(who, space, address, size, verb);
  return *place;
}

Place locate(const Accessor& who, Space space, u64 address, u32 size, std::string_view verb) {
  return locate_range(who, space, address, size, size, verb);
}

void fail_misaligned(const Accessor& who, Space space, u64 address, u32 size,
                     std::string_view verb) {
  fail_access(who, Cause::misaligned, space, address, size, verb);
}

void note(const Accessor& who, const Place& place, Touch touch) {
  if (place.written != nullptr && touch.kind != Access::read)
    std::memset(place.written, 0xff, touch.size);
  if (!place.may_race) return;
  touch.address = place.address;
  touch.before = place.bytes;
  touch.unknown_before = place.unknown;
  if (place.space == Space::global) return note_global(who, touch);
  if (who.warp.program.polls_barrier_objects && observe_barrier_object(who, place, touch.kind))
    return;
  place.owner->shadow.note(who, touch);
}

bool copy_unknown(const Accessor& who, const Place& place, u32 size, u8* unknown) {
  if (place.written == nullptr || std::memchr(place.written, 0, size) == nullptr) return false;
  for (u32 i = 0; i < size; ++i) unknown[i] = ~place.written[i];
  who.warp.grid.remarker->note_unwritten_read(who.step.index, place.address);
  return true;
}

Place read_from(const Accessor& who, Space space, u64 address, u32 size) {
  const Place place = locate(who, space, address, size, "read");
  who.warp.cluster.worker.deferral.before_access(address);
  note(who, place, {.size = size});
  Watch* watch = who.warp.grid.watch;
  return watch == nullptr ? place : watch->read(who, place, size);
}

void write_to(const Accessor& who, const Place& place, u32 size, const Stored& data) {
  who.warp.cluster.worker.deferral.before_access(place.address);
  note(who, place,
       {.size = size,
        .kind = Access::write,
        .after = reinterpret_cast<const u8*>(data.value.data()),
        .unknown_after = reinterpret_cast<const u8*>(data.unknown.data())});
  if (Watch* watch = who.warp.grid.watch) watch->write(place, size);
  store_bytes(who, place, size, data);
}

void store_bytes(const Accessor& who, const Place& place, u32 size, const Stored& data) {
  std::memcpy(place.bytes, data.value.data(), size);
  if (place.unknown != nullptr) {
    std::memcpy(place.unknown, data.unknown.data(), size);
    return;
  }
  for (u32 word = 0; word * 4 < size; ++word)
    if ((data.unknown[word] & (size < 4 ? (1U << 8 * size) - 1 : ~0U)) != 0)
      store_unwritten(
          who.step, who.warp, who.lane,
          who.warp.unwritten.origin(data_slot(who.step, word), who.lane, who.step.index));
}

void Loaded::expect_unknown(Origin::Kind origin) {
  if (!origin_) unknown_ = {};
  origin_ = origin;
}

void Loaded::set_word(unsigned lane, u32 word, u32 value, u32 unknown, Origin::Kind origin) {
  values_[word][lane] = value;
  if (unknown == 0) return;
  expect_unknown(origin);
  unknown_[word][lane] = unknown;
}

void Loaded::set(const Accessor& who, const Place& place, AccessMode mode) {
  const auto origin = place.space == Space::shared   ? Origin::Kind::shared_memory
                      : place.space == Space::local  ? Origin::Kind::local_memory
                      : place.space == Space::global ? Origin::Kind::global_memory
                                                     : Origin::Kind::constant_memory;
  std::array<u8, 4 * max_access_words> copy;
  const u8* unknown =
      copy_unknown(who, place, mode.size, copy.data()) ? copy.data() : place.unknown;
  for (u32 word = 0; word < mode.words(); ++word)
    set_word(who.lane, word, read_word(place.bytes + 4 * word, mode),
             unknown == nullptr ? 0 : read_word(unknown + 4 * word, mode), origin);
}

void Loaded::broadcast(unsigned lane) {
  for (Row& row : values_) row.fill(u32{row[lane]});
  if (origin_)
    for (Row& row : unknown_) row.fill(u32{row[lane]});
}

void Loaded::commit(const Step& step, Warp& warp, AccessMode mode) {
  for (u32 word = 0; word < mode.words(); ++word) {
    const Slot slot = result_slot(step, word);
    const LaneMask lanes = lanes_written(slot, warp.executing);
    warp.rows[slot] = values_[word];
    if (origin_)
      warp.unwritten.set_bits(slot, lanes, unknown_[word], {.kind = *origin_, .step = step.index});
    else
      warp.unwritten.mark_written(slot, lanes);
  }
}

}  // namespace workbench::emu
