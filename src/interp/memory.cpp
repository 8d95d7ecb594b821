#include "interp/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "interp/races.hpp"

namespace workbench::interp {
namespace {

using Cause = Fault::Cause;

Fault outside_variables(const Thread& thread, Space space) {
  return thread.fault(Cause::out_of_bounds,
                      fmt::format("the address is that of no {} variable", name_of(space)));
}

Place in_region(Thread& thread, Region& region, u64 offset, u64 size) {
  if (offset + size > region.size)
    throw thread.fault(Cause::out_of_bounds,
                       fmt::format("an access at offset {} of {}, which has {} bytes", offset,
                                   region.name, region.size));
  if (region.bytes.empty()) {
    if (region.size > 1U << Addresses::local_shift)
      throw unsupported(fmt::format("room for {}", region.name));
    region.bytes.resize(region.size);
    region.written.resize(region.size);
  }
  return {region.bytes.data() + offset, offset, &region, region.space == Space::shared};
}

Place in_global(Thread& thread, u64 address, u64 size) {
  device::GlobalMemory& memory = thread.grid().memory.global;
  u8* bytes = memory.find(address, size);
  if (bytes == nullptr)
    throw thread.fault(Cause::out_of_bounds, "an access " + memory.describe(address).place);
  return {bytes, address, nullptr, !memory.candidate_for(address)->is_input};
}

Place in_shared(Thread& thread, u32 address, u64 size) {
  const u32 rank = address >> Addresses::rank_shift;
  const u32 index = ((address & ones(Addresses::rank_shift)) >> Addresses::shared_shift) - 1;
  const auto& variables = thread.grid().program.shared;
  if (rank > thread.cluster().blocks.size() || index >= variables.size())
    throw outside_variables(thread, Space::shared);
  auto& regions = (rank == 0 ? thread.block() : thread.cluster().blocks[rank - 1]).shared;
  while (regions.size() <= index)
    if (const ptx::Variable* variable = variables[regions.size()])
      regions.push_back({Space::shared, variable->name, variable->size});
    else
      regions.push_back(
          {Space::shared, "the dynamic shared memory", thread.grid().launch.shared_bytes});
  return in_region(thread, regions[index], address & ones(Addresses::shared_shift), size);
}

Place in_local_window(Thread& thread, Space space, u32 address, u64 size) {
  const u64 offset = address & ones(Addresses::local_shift);
  if (address < Addresses::first_constant) {
    const u32 index = (address >> Addresses::local_shift) - 1;
    if (index >= thread.locals.size()) throw outside_variables(thread, space);
    return in_region(thread, thread.locals[index], offset, size);
  }
  const u32 index = (address - Addresses::first_constant) >> Addresses::local_shift;
  const auto& constants = thread.grid().program.constants;
  if (index >= constants.size()) throw outside_variables(thread, space);
  const std::optional<u32> parameter = constants[index].parameter;
  Place place = parameter && *parameter < thread.grid().parameters.size()
                    ? in_region(thread, thread.grid().parameters[*parameter], offset, size)
                    : in_global(thread, constants[index].variable.address + offset, size);
  place.can_race = false;
  place.is_read_only = true;
  return place;
}

bool is_in_a_variable(const Program& program, u64 address) {
  return std::ranges::any_of(program.variables, [&](const auto& variable) {
    return address - variable.second.address < variable.second.size;
  });
}

LooseWords& loose_words(Thread& thread, const Place& place) {
  return place.region != nullptr ? place.region->loose : thread.grid().memory.loose;
}

}  // namespace

u64 window_of(Space space) {
  if (space == Space::global || space == Space::generic) return 0;
  return u64{space == Space::shared ? device::shared_window : device::local_window} << 32;
}

Space space_at(const Thread& thread, u64 generic_address) {
  const u32 high = generic_address >> 32, low = generic_address;
  if (high == device::shared_window) return Space::shared;
  if (high != device::local_window) return Space::global;
  if (low < Addresses::first_constant) return Space::local;
  const u32 index = (low - Addresses::first_constant) >> Addresses::local_shift;
  const auto& constants = thread.grid().program.constants;
  return index < constants.size() && constants[index].parameter ? Space::param : Space::constant;
}

Place locate(Thread& thread, Space space, const Value& address, u64 size, u64 alignment) {
  if (space == Space::generic) space = space_at(thread, address.bits);
  // A variable's address is loose, yet it is sure to lead to that variable.
  if (!address.is_fixed() &&
      (!is_of_address(address.why) ||
       (space == Space::global && !is_in_a_variable(thread.grid().program, address.bits))))
    thread.rely_on(address, "the address");
  if (address.bits % alignment != 0)
    throw thread.fault(Cause::misaligned,
                       fmt::format("the address is no multiple of {}", alignment));
  if (space == Space::global) return in_global(thread, address.bits, size);
  if (space == Space::shared) return in_shared(thread, address.bits, size);
  return in_local_window(thread, space, address.bits, size);
}

Value peek(Thread& thread, const Place& place, unsigned size) {
  Value value;
  const LooseWords& words = loose_words(thread, place);
  if (!words.empty())
    if (const auto word = words.find(place.address / 8); word != words.end())
      value = slice(word->second, place.address % 8 * 8, size * 8);
  value.bits = 0;
  std::memcpy(&value.bits, place.bytes, size);
  if (place.region == nullptr) return value;
  u64 written = 0;
  std::memcpy(&written, &place.region->written[place.address], size);
  value.loosen(~written & ones(size * 8), Why::never_written);
  return value;
}

Value load(Thread& thread, const Place& place, unsigned size, const Manner& manner) {
  if (place.can_race) note_access(thread, place, size, nullptr, manner);
  return peek(thread, place, size);
}

void keep_loose_bits(LooseWords& words, u64 address, unsigned size, const Value& value) {
  if (value.is_fixed() && (words.empty() || !words.contains(address / 8))) return;
  Value& word = words[address / 8];
  insert(word, value, address % 8 * 8, size * 8);
  if (word.is_fixed()) words.erase(address / 8);
}

void store(Thread& thread, const Place& place, unsigned size, const Value& value,
           const Manner& manner) {
  if (place.is_read_only) throw thread.fault(Cause::out_of_bounds, "a store to constant memory");
  Value stored = value;
  // Garbage only seems to equal what it replaces, or what replaces it.
  const Value old = peek(thread, place, size);
  const bool has_garbage = is_undefined(value.why) || is_undefined(old.why);
  const u64 compared = has_garbage ? ~old.bits : value.bits;
  if (place.can_race && note_access(thread, place, size, &compared, manner))
    stored.loosen(ones(size * 8), Why::order);
  if (!stored.is_fixed() && stored.origin == 0) stored.origin = thread.step->number;
  std::memcpy(place.bytes, &stored.bits, size);
  keep_loose_bits(loose_words(thread, place), place.address, size, stored);
  if (place.region != nullptr) {
    std::memset(&place.region->written[place.address], 0xff, size);
  } else if (Trace* trace = thread.grid().memory.trace;
             trace != nullptr && trace->watched_address.value_or(0) - place.address < size) {
    trace->writer = thread.step->instruction();
    trace->writing_thread = thread.index_in_grid();
  }
}

void copy(Thread& thread, const Place& to, const Place& from, u64 size) {
  for (u64 done = 0; done < size;) {
    const u64 ends = (to.address + done) | (from.address + done) | 8;
    const unsigned piece = std::min(u64{1} << std::countr_zero(ends), std::bit_floor(size - done));
    store(thread, to.after(done), piece, load(thread, from.after(done), piece));
    done += piece;
  }
}

}  // namespace workbench::interp
