#include "capture/allocations.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace workbench::tracer {
namespace {

struct Allocations {
  struct Entry {
    u64 size;
    Residence residence;
    CUcontext context;
  };

  std::mutex mutex;
  std::map<u64, Entry> by_address;
};

}  // namespace

void add_allocation(Range range, Residence residence) {
  CUcontext context = nullptr;
  if (residence != Residence::mapped) cuCtxGetCurrent(&context);
  auto& [mutex, by_address] = lasting<Allocations>();
  const std::scoped_lock lock(mutex);
  if (range.size == 0) return;
  // Whatever lay there was freed in some way that we did not see.
  auto first = by_address.lower_bound(range.address);
  if (first != by_address.begin() &&
      std::prev(first)->first + std::prev(first)->second.size > range.address)
    --first;
  by_address.erase(first, by_address.lower_bound(range.address + range.size));
  by_address[range.address] = {range.size, residence, context};
}

void remove_allocations(Range range) {
  auto& [mutex, by_address] = lasting<Allocations>();
  const std::scoped_lock lock(mutex);
  by_address.erase(by_address.lower_bound(range.address),
                   by_address.lower_bound(range.address + std::max<u64>(range.size, 1)));
}

void remove_allocations_of(CUcontext context) {
  auto& [mutex, by_address] = lasting<Allocations>();
  const std::scoped_lock lock(mutex);
  std::erase_if(by_address, [&](const auto& entry) { return entry.second.context == context; });
}

std::vector<Range> live_allocations(Residence residence) {
  auto& [mutex, by_address] = lasting<Allocations>();
  const std::scoped_lock lock(mutex);
  std::vector<Range> ranges;
  u64 mapped_end = 0;
  for (const auto& [address, entry] : by_address) {
    if (residence != Residence::any &&
        (entry.residence == Residence::host) != (residence == Residence::host))
      continue;
    const bool is_mapped = entry.residence == Residence::mapped;
    if (!is_mapped || address != mapped_end) ranges.push_back({address, 0});
    ranges.back().size += entry.size;
    mapped_end = is_mapped ? address + entry.size : 0;
  }
  return ranges;
}

bool are_allocations_private() {
  auto& [mutex, by_address] = lasting<Allocations>();
  const std::scoped_lock lock(mutex);
  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  return std::ranges::all_of(by_address, [&](const auto& entry) {
    return entry.second.residence != Residence::shared &&
           (entry.second.residence != Residence::device || entry.second.context == current);
  });
}

std::optional<Residence> residence_of(u64 address) {
  auto& [mutex, by_address] = lasting<Allocations>();
  const std::scoped_lock lock(mutex);
  const auto next = by_address.upper_bound(address);
  if (next == by_address.begin()) return std::nullopt;
  const auto& [start, entry] = *std::prev(next);
  return address - start < entry.size ? std::optional(entry.residence) : std::nullopt;
}

}  // namespace workbench::tracer
