#include "emu/instructions/access.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "emu/block.hpp"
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
    return watch->describe(address);
  return warp.grid.memory.describe(address);
}

[[noreturn]] void fail_access(const Accessor& who, Cause cause, Space space, u64 address, u32 size,
                              std::string_view verb) {
  fail(who.step, who.warp, who.lane, FaultKind::crash,
       fmt::format("{} {} of {} {}", cause == Cause::misaligned ? "misaligned" : "out-of-bounds",
                   verb, count_of(size, "byte"), describe_place(who.warp, space, address)),
       cause);
}

std::optional<Place> find(const Accessor& who, Space space, u64 address, u32 size) {
  Warp& warp = who.warp;
  const auto low = static_cast<u32>(address);
  if (space == Space::shared) {
    if (low < warp.grid.module.reserved_shared_bytes || u64{low} + size > warp.grid.shared_end)
      return std::nullopt;
    warp.block.shared_reach = std::max(warp.block.shared_reach, u64{low} + size);
    return Place{space, low, warp.block.shared.bytes(low), warp.block.shared.unknown(low)};
  }
  if (space == Space::local) {
    const u32 stack_bytes = warp.grid.module.stack_bytes, depth = stack_top - low;
    if (depth < size || depth > stack_bytes) return std::nullopt;
    const std::size_t at = warp.stacks.reach(stack_top, low, who.lane);
    return Place{space, low, warp.stacks.memory().bytes(at), warp.stacks.memory().unknown(at)};
  }
  if (Watch* watch = warp.grid.watch; watch != nullptr && watch->holds(address))
    return Place{space, low, watch->locate(address), nullptr};
  u8* bytes = warp.grid.memory.find(address, size);
  return bytes == nullptr ? std::nullopt : std::optional(Place{space, low, bytes, nullptr});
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

void check_write_race(const Accessor& who, const Place& place, u32 size, const Stored& data) {
  const bool changes = std::memcmp(place.bytes, data.value.data(), size) != 0 ||
                       std::memcmp(place.unknown, data.unknown.data(), size) != 0;
  if (const auto* earlier = who.warp.block.races.write(
          place.address, size, who.warp.thread(who.lane), who.step.index, changes))
    fail_race(who, place.address, "writes", *earlier);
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

void decode_memory_hints(StepDecoder& decoder, Space space) {
  decoder.ignore({"CONSTANT", "PRIVATE", "MMIO", "EF", "EL", "EU", "LU", "NA", "LTC64B", "LTC128B",
                  "LTC256B", "ENL2", "EFL2", "ELL2", "CTA", "SM"});
  if (space == Space::global || space == Space::generic) decoder.require_one_of({"E"});
  const bool beyond_block = decoder.take_one_of({"GPU", "SYS"}).has_value();
  if (decoder.take("STRONG") && beyond_block) decoder.program().blocks_in_order = true;
}

void decode_address(StepDecoder& decoder, AccessMode& mode) {
  const sass::Address& address = decoder.operand(OperandKind::memory).address;
  const bool wide = mode.space == Space::global || mode.space == Space::generic;
  if (address.scale != 1 || (!wide && address.base_is_64)) decoder.reject_operands();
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

  u32& narrowest = decoder.program().narrowest_shared_access;
  if (mode.space == Space::shared || mode.space == Space::generic)
    narrowest = std::min<u32>(narrowest, mode.size);
  u32& narrowest_global = decoder.program().narrowest_global_access;
  if (wide) narrowest_global = std::min<u32>(narrowest_global, mode.size);
}

u64 address_of(const Accessor& who) {
  const Op& op = who.step.op;
  const Registers registers = who.warp.registers();
  const AccessMode mode = access_mode(who.step);
  const auto word = [&](u32 operand, u32 index) {
    return u64{source(op, registers, operand, index)[who.lane]};
  };
  const u64 low = word(operands::base, 0) + word(operands::uniform, 0) + who.step.offset;
  if (mode.space == Space::shared || mode.space == Space::local) return static_cast<u32>(low);
  return low +
         (((mode.wide_base ? word(operands::base, 1) : 0) + word(operands::uniform, 1)) << 32);
}

Place locate(const Accessor& who, Space space, u64 address, u32 size, std::string_view verb) {
  if (space == Space::generic) space = resolve_generic(address);
  const std::optional<Place> place = find(who, space, address, size);
  if (!place)
    fail_access(who, space == Space::shared ? Cause::beyond_shared_memory : Cause::out_of_bounds,
                space, address, size, verb);
  if ((address & (size - 1)) != 0) fail_misaligned(who, space, address, size, verb);
  return *place;
}

void fail_misaligned(const Accessor& who, Space space, u64 address, u32 size,
                     std::string_view verb) {
  fail_access(who, Cause::misaligned, space, address, size, verb);
}

void fail_race(const Accessor& who, u32 address, std::string_view verb,
               const RaceDetector::Access& earlier) {
  const sass::Instruction& other = who.warp.program.listing[earlier.step];
  fail(who.step, who.warp, who.lane, FaultKind::hazard,
       fmt::format(
           "a race in shared memory: it {} offset {}, which {} {} (`{}` at {:#06x}) with no "
           "barrier between",
           verb, address - who.warp.grid.module.reserved_shared_bytes,
           describe_thread(who.warp.grid, earlier.thread),
           earlier.kind == RaceDetector::Kind::read ? "read" : "wrote", other.text, other.offset),
       Cause::race, site_of(who.warp, earlier.step, earlier.thread));
}

Place read_from(const Accessor& who, Space space, u64 address, u32 size) {
  const Place place = locate(who, space, address, size, "read");
  RaceDetector& races = who.warp.block.races;
  if (place.space == Space::shared && races.watching())
    if (const auto* earlier =
            races.read(place.address, size, who.warp.thread(who.lane), who.step.index))
      fail_race(who, place.address, "reads", *earlier);
  Watch* watch = who.warp.grid.watch;
  return watch == nullptr ? place : watch->read(who, place, size);
}

void write_to(const Accessor& who, const Place& place, u32 size, const Stored& data) {
  if (place.space == Space::shared && who.warp.block.races.watching())
    check_write_race(who, place, size, data);
  if (Watch* watch = who.warp.grid.watch) watch->write(who, place, size, data);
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
      fail_unwritten(who.step, who.warp, who.lane,
                     who.warp.unwritten.origin(data_slot(who.step, word), who.lane, who.step.index),
                     Need::Use::global_memory);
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

void Loaded::set(unsigned lane, const Place& place, AccessMode mode) {
  const auto origin = place.space == Space::shared  ? Origin::Kind::shared_memory
                      : place.space == Space::local ? Origin::Kind::local_memory
                                                    : Origin::Kind::constant_memory;
  for (u32 word = 0; word < mode.words(); ++word)
    set_word(lane, word, read_word(place.bytes + 4 * word, mode),
             place.unknown == nullptr ? 0 : read_word(place.unknown + 4 * word, mode), origin);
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
