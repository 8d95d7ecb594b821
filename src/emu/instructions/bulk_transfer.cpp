#include "emu/instructions/bulk_transfer.hpp"

#include <fmt/core.h>

#include "emu/cluster.hpp"
#include "emu/meter.hpp"
#include "emu/watch.hpp"
#include "sass/widths.hpp"

namespace workbench::emu {
namespace {

// A survey takes no more than this at a time.
constexpr u32 surveyed_bytes = 16;

// Calls visit(place, size, bytes done so far) for the whole extent, or for each piece of it.
void for_each_piece(const Accessor& who, Extent extent, u32 most, std::string_view verb,
                    const auto& visit) {
  if (who.warp.grid.watch != nullptr) most = std::min(most, surveyed_bytes);
  for (u32 done = 0; done < extent.size;) {
    const u32 size = std::min(most, extent.size - done);
    visit(locate_range(who, extent.space, extent.address + done, size, 1, verb), size, done);
    done += size;
  }
}

void count(const Accessor& who, Extent extent, bool writes) {
  if (Meter* meter = who.warp.grid.options.meter; meter != nullptr && extent.space == Space::global)
    meter->count_bulk_copy(who.step, who.warp, extent.address, extent.size, writes);
}

}  // namespace

void fetch(const Accessor& who, Extent from, Parcel& parcel, u32 at) {
  count(who, from, false);
  who.warp.cluster.worker.deferral.before_access(from.address);
  for_each_piece(who, from, from.size, "read", [&](Place place, u32 size, u32 done) {
    note(who, place, {.size = size});
    if (Watch* watch = who.warp.grid.watch) place = watch->read(who, place, size);
    std::memcpy(&parcel.bytes[at + done], place.bytes, size);
    if (place.unknown != nullptr) std::memcpy(&parcel.unknown[at + done], place.unknown, size);
    copy_unknown(who, place, size, &parcel.unknown[at + done]);
  });
}

void deliver(const Accessor& who, Extent to, const Parcel& parcel, u32 at,
             std::optional<AtomicMode> reduction) {
  const bool is_known =
      std::ranges::none_of(std::span(parcel.unknown).subspan(at, to.size), std::identity());
  if (!is_known && to.space == Space::global)
    store_unwritten(who.step, who.warp, who.lane,
                    {.kind = Origin::Kind::shared_memory, .step = who.step.index});
  if (!reduction) who.warp.cluster.worker.deferral.before_access(to.address);
  count(who, to, true);
  Accessor atomic = who;
  atomic.scope = Scope::device;
  for_each_piece(
      who, to, reduction ? reduction->access.size : to.size, "write",
      [&](const Place& place, u32 size, u32 done) {
        const u8 *bytes = &parcel.bytes[at + done], *unknown = &parcel.unknown[at + done];
        if (reduction) {
          if (!is_known && place.unknown != nullptr) std::memset(place.unknown, 0xff, size);
          return reduce(atomic, place, *reduction, bytes);
        }
        note(who, place,
             {.size = size, .kind = Access::write, .after = bytes, .unknown_after = unknown});
        if (Watch* watch = who.warp.grid.watch) watch->write(place, size);
        std::memcpy(place.bytes, bytes, size);
        if (place.unknown != nullptr) std::memcpy(place.unknown, unknown, size);
      });
}

Accessor bulk_accessor(const Step& step, Warp& warp) {
  return {
      step, warp, first_lane(warp.executing), Scope::none, warp.cluster.stream(warp.bulk_stream),
      true};
}

void require_alignment(const Accessor& who, u64 value, u32 alignment, std::string_view what) {
  if (value % alignment != 0)
    fail(who.step, who.warp, who.lane, FaultKind::crash,
         fmt::format("misaligned copy: {} must be a multiple of {} bytes, and is {} over", what,
                     alignment, value % alignment),
         Cause::misaligned);
}

std::vector<u32> destinations(const Accessor& who, u32 address, std::optional<u16> multicast) {
  if (!multicast) return {address & ~shared_offset_bits};
  const std::size_t blocks = who.warp.cluster.blocks.size();
  if (*multicast >> blocks != 0)
    fail(who.step, who.warp, who.lane, FaultKind::crash,
         fmt::format(
             "a copy to the blocks {:#x} of a cluster that has {}; --cluster gives its shape",
             *multicast, blocks),
         Cause::out_of_bounds);
  std::vector<u32> ranks;
  for (const unsigned rank : SetBits(*multicast)) ranks.push_back(rank << 24);
  return ranks;
}

void decode_uniform_tuple(StepDecoder& decoder, u32 position) {
  const sass::Operand& operand = decoder.operand(OperandKind::memory);
  const sass::Address& address = operand.address;
  if (address.base != sass::zero_register || address.offset != 0 || address.descriptor)
    decoder.reject_operands();
  const u8 words = sass::uniform_address_width(decoder.instruction(),
                                               &operand - decoder.instruction().operands.data());
  decoder.need(decoder.bind_source(position, uniform_value(address.uniform, words)), words,
               Need::Use::address);
}

void decode_cache_policy(StepDecoder& decoder) {
  if (decoder.next_is(OperandKind::memory) &&
      !decoder.operand(OperandKind::memory).address.descriptor)
    decoder.reject_operands();
}

}  // namespace workbench::emu
