#include "emu/transfers.hpp"

#include <algorithm>

namespace workbench::emu {
namespace {

constexpr u32 line_bytes = 128, banks = 32;

// The addresses of some lanes, in order.
class Sorted {
 public:
  Sorted(const Request& request, LaneMask lanes) {
    for (const unsigned lane : SetBits(lanes)) addresses_[size_++] = request.addresses[lane];
    if (!std::is_sorted(begin(), end())) std::sort(addresses_.data(), addresses_.data() + size_);
  }
  const u64* begin() const { return addresses_.data(); }
  const u64* end() const { return begin() + size_; }

 private:
  std::array<u64, warp_size> addresses_{};
  u32 size_ = 0;
};

u32 sectors_for(u32 bytes) { return (bytes + sector_bytes - 1) / sector_bytes; }

// Whether each lane has the address of its partner, if both are active.
bool are_paired(const Request& request, unsigned partner) {
  for (const unsigned lane : SetBits(request.lanes))
    if (has_lane(request.lanes, lane ^ partner) &&
        request.addresses[lane] != request.addresses[lane ^ partner])
      return false;
  return true;
}

// Aligned accesses of one size either have the same banks or none in common, so the first will do.
u32 passes_for(const Request& request, LaneMask lanes, bool shares_words) {
  std::array<u8, banks> in_bank{};
  u64 previous = ~u64{0};
  for (const u64 address : Sorted(request, lanes)) {
    const u64 word = address / 4;
    if (!shares_words || word != previous) ++in_bank[word % banks];
    previous = word;
  }
  return std::ranges::max(in_bank);
}

}  // namespace

Transfers sectors_of(const Request& request) {
  u32 sectors = 0, distinct = 0;
  u64 previous = ~u64{0};
  for (const u64 address : Sorted(request, request.lanes)) {
    distinct += address != previous ? 1 : 0;
    sectors += address / sector_bytes != previous / sector_bytes ? 1 : 0;
    previous = address;
  }
  return {sectors, sectors_for(distinct * request.size)};
}

u32 sectors_of_atomic(const Request& request) {
  u32 sectors = 0, repeats = 0, most_in_sector = 0;
  u64 previous = ~u64{0};
  for (const u64 address : Sorted(request, request.lanes)) {
    if (address / sector_bytes != previous / sector_bytes) most_in_sector = 0;
    repeats = address == previous ? repeats + 1 : 1;
    if (repeats > most_in_sector) {
      most_in_sector = repeats;
      ++sectors;
    }
    previous = address;
  }
  return sectors;
}

Transfers sectors_of_direct_copy(const Request& request, const Row& destinations) {
  u32 sectors = 0;
  for (const unsigned lane : SetBits(request.lanes)) {
    bool is_new = true;
    for (unsigned other = 0; other < lane; ++other)
      is_new &= !has_lane(request.lanes, other) ||
                request.addresses[other] / line_bytes != request.addresses[lane] / line_bytes ||
                destinations[other] / sector_bytes != destinations[lane] / sector_bytes;
    sectors += is_new ? 1 : 0;
  }
  return {sectors, sectors_for(std::popcount(request.lanes) * request.size)};
}

Transfers wavefronts_of(const Request& request, SharedUse use) {
  u32 together = std::min<u32>(line_bytes / request.size, warp_size);
  if (use == SharedUse::load && together < warp_size &&
      (are_paired(request, 1) || are_paired(request, 2)))
    together *= 2;
  Transfers wavefronts;
  for (u32 first = 0; first < warp_size; first += together) {
    const LaneMask lanes = request.lanes & (all_lanes >> (warp_size - together) << first);
    if (lanes == 0) continue;
    wavefronts.count += passes_for(request, lanes, use != SharedUse::atomic);
    ++wavefronts.least;
  }
  return wavefronts;
}

}  // namespace workbench::emu
