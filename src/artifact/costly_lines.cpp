#include "artifact/costly_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace workbench::artifact {
namespace {

constexpr std::size_t most_lines = 3;
constexpr double least_share = 0.05;  // of the kernel's weight, for a line to be named
constexpr double least_waste = 0.2;   // of a line's weight, to be given as the reason

double ratio(u64 part, u64 whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

u64 global_sectors(const WorkCounts& counts) {
  return counts.global_load_sectors + counts.global_store_sectors + counts.bulk_copy_bytes / 32;
}
u64 shared_wavefronts(const WorkCounts& counts) {
  return counts.shared_load_wavefronts + counts.shared_store_wavefronts;
}
u64 atomic_transfers(const WorkCounts& counts) {
  return counts.global_atomic_sectors + counts.shared_atomic_wavefronts;
}
u64 local_bytes(const WorkCounts& counts) {
  return counts.local_load_bytes + counts.local_store_bytes;
}

struct Reason {
  double weight = 0;
  std::string_view kind;
  std::string why;
};

Reason bank_conflict(std::string_view verb, u64 wavefronts, u64 excess) {
  const u64 needed = wavefronts - std::min(excess, wavefronts);
  const double ways = ratio(wavefronts, needed);
  return {
      ratio(excess, 1), "bank_conflict",
      fmt::format("it {} shared memory with a {:.3g}-way bank conflict{}: {} wavefronts where "
                  "{} would do. Pad or swizzle the array, so that lanes use different banks",
                  verb, ways, ways == std::round(ways) ? "" : " on average", wavefronts, needed)};
}

Reason uncoalesced(std::string_view verb, u64 requests, u64 sectors, u64 excess) {
  return {ratio(excess, 1), "uncoalesced",
          fmt::format("it {} {:.3g} sectors of global memory in a request, where {:.3g} would do. "
                      "Give neighbouring lanes neighbouring, aligned addresses",
                      verb, ratio(sectors, requests),
                      ratio(sectors - std::min(excess, sectors), requests))};
}

std::vector<Reason> wastes_of(const WorkCounts& line) {
  const double lanes = ratio(line.thread_instructions, line.warp_instructions);
  return {
      bank_conflict("reads", line.shared_load_wavefronts, line.shared_load_excess_wavefronts),
      bank_conflict("writes", line.shared_store_wavefronts, line.shared_store_excess_wavefronts),
      uncoalesced("reads", line.global_load_requests, line.global_load_sectors,
                  line.global_load_excess_sectors),
      uncoalesced("writes", line.global_store_requests, line.global_store_sectors,
                  line.global_store_excess_sectors),
      {ratio(local_bytes(line), 32), "local_memory",
       fmt::format("it moves {} bytes to and from local memory: spilled registers, or an array "
                   "whose index is not a constant",
                   local_bytes(line))},
      {ratio(line.warp_instructions, 4) * (1 - lanes / 32), "idle_lanes",
       fmt::format("its {} instructions run with {:.3g} of 32 lanes active", line.warp_instructions,
                   lanes)}};
}

std::string global_traffic(const Costs& costs) {
  const double times = ratio(32 * global_sectors(costs.total), costs.distinct_bytes);
  if (times < 4) return "traffic to global memory, and wastes little";
  return fmt::format(
      "traffic to global memory, in which each byte is asked for {:.0f} times. Tiles in shared "
      "memory or registers, or larger ones, would ask less often",
      times);
}

std::vector<Reason> work_of(const WorkCounts& line, const Costs& costs) {
  const auto share = [&](const auto& count, u64 per_weight, std::string_view kind,
                         std::string_view what) {
    const u64 own = std::invoke(count, line);
    return Reason{ratio(own, per_weight), kind,
                  fmt::format("it has {:.0f}% of the kernel's {}",
                              100 * ratio(own, std::invoke(count, costs.total)), what)};
  };
  return {share(&WorkCounts::warp_instructions, 4, "instructions", "instructions"),
          share(global_sectors, 1, "global_memory", global_traffic(costs)),
          share(shared_wavefronts, 1, "shared_memory",
                "traffic to shared memory, with few conflicts or none"),
          share(atomic_transfers, 1, "atomics", "traffic from atomics")};
}

}  // namespace

double weight_of(const WorkCounts& counts) {
  return ratio(counts.warp_instructions, 4) + ratio(local_bytes(counts), 32) +
         ratio(global_sectors(counts) + shared_wavefronts(counts) + atomic_transfers(counts), 1);
}

std::vector<CostlyLine> costliest_lines(const Costs& costs) {
  std::vector<const LineCosts*> order;
  for (const LineCosts& line : costs.lines) order.push_back(&line);
  std::ranges::stable_sort(order, std::greater(),
                           [](const LineCosts* line) { return weight_of(line->counts); });
  std::vector<CostlyLine> costliest;
  for (const LineCosts* line : order) {
    const double weight = weight_of(line->counts);
    if (costliest.size() == most_lines ||
        (!costliest.empty() && weight < least_share * weight_of(costs.total)))
      break;
    Reason reason = std::ranges::max(wastes_of(line->counts), {}, &Reason::weight);
    const bool is_wasteful = reason.weight > least_waste * weight;
    if (!is_wasteful) reason = std::ranges::max(work_of(line->counts, costs), {}, &Reason::weight);
    costliest.push_back({line->source, reason.kind, std::move(reason.why), is_wasteful});
  }
  return costliest;
}

std::vector<LinePair> pair_lines(const Costs& candidate, const Costs* baseline) {
  std::vector<LinePair> pairs;
  std::multimap<std::string_view, std::size_t> unpaired;  // by text, in order
  for (const LineCosts& line : candidate.lines) {
    unpaired.emplace(line.source.text, pairs.size());
    pairs.push_back({&line});
  }
  if (baseline == nullptr) return pairs;
  for (const LineCosts& line : baseline->lines) {
    const auto [first, last] = unpaired.equal_range(line.source.text);
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      const SourceLine& own = pairs[entry.second].source();
      return own.file == line.source.file ? own.line == line.source.line : !own.text.empty();
    });
    if (found == last) {
      pairs.push_back({nullptr, &line});
      continue;
    }
    pairs[found->second].baseline = &line;
    unpaired.erase(found);
  }
  return pairs;
}

}  // namespace workbench::artifact
