#include "emu/meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "emu/grid.hpp"
#include "emu/instructions/access.hpp"
#include "emu/instructions/async_copies.hpp"
#include "sass/pipes.hpp"

namespace workbench::emu {
namespace {

void add(Transfers transfers, u64& requests, u64& count, u64& excess) {
  ++requests;
  count += transfers.count;
  excess += transfers.count - std::min(transfers.least, transfers.count);
}

void count_shared(const Request& request, SharedUse use, bool writes, WorkCounts& to) {
  const Transfers wavefronts = wavefronts_of(request, use);
  if (use == SharedUse::atomic)
    to.shared_atomic_wavefronts += wavefronts.count;
  else if (writes)
    add(wavefronts, to.shared_store_requests, to.shared_store_wavefronts,
        to.shared_store_excess_wavefronts);
  else
    add(wavefronts, to.shared_load_requests, to.shared_load_wavefronts,
        to.shared_load_excess_wavefronts);
}

// A jump through a table is issued once for each place that it leads to.
u32 targets_of(const Step& step, Warp& warp, LaneMask lanes) {
  u32 targets = 0;
  for (; lanes != 0; ++targets)
    lanes &= ~lanes_like_first(source(step.op, warp.registers(), 0), lanes);
  return std::max(targets, 1U);
}

bool never_goes_on(const sass::Instruction& instruction) {
  return instruction.text.starts_with("BRA ") || instruction.text.starts_with("EXIT");
}

// The hardware holds a warp that waits for a barrier object or for registers, where the emulator
// has it try again and again. So such a loop counts as passed once, or not at all after a first
// try.
void forget_retries(const sass::Listing& listing, std::vector<WorkCounts>& steps) {
  constexpr std::size_t longest_loop = 8;
  for (std::size_t last = 1; last + 1 < listing.size(); ++last) {
    const sass::Operand* target = sass::find_target(listing[last]);
    if (listing[last].opcode != "BRA" || target == nullptr) continue;
    const std::size_t first = target->value / sass::instruction_bytes;
    if (first == 0 || first >= last || last - first >= longest_loop ||
        std::ranges::none_of(std::span(listing).subspan(first, last - first),
                             [](const sass::Instruction& one) {
                               return one.has("TRYWAIT") || one.has("TRY_ALLOC");
                             }))
      continue;
    if (last == first + 1 && never_goes_on(listing[first - 1]) && never_goes_on(listing[last + 1]))
      steps[last + 1] = {};
    const WorkCounts& after = steps[last + 1];
    for (std::size_t i = first; i <= last; ++i)
      for (const auto member : {&WorkCounts::warp_instructions, &WorkCounts::thread_instructions})
        steps[i].*member = std::min(steps[i].*member, after.*member);
  }
}

u64 scaled(u64 count, u64 times, u64 over) {
  return std::llround(static_cast<double>(count) * static_cast<double>(times) /
                      static_cast<double>(over));
}

// A failed compare-and-swap, or a wait for a barrier object, is tried again.
bool may_repeat(const sass::Instruction& instruction) {
  return instruction.has("CAS") || instruction.has("CAST") || instruction.has("PHASECHK");
}

}  // namespace

void Meter::start(const Grid& grid) {
  using enum Access;
  static const std::map<std::string_view, Access> accesses = {
      {"LD", load},     {"LDG", load},         {"LDS", load},          {"LDL", load},
      {"ST", store},    {"STG", store},        {"STS", store},         {"STL", store},
      {"ATOM", atomic}, {"ATOMG", atomic},     {"ATOMS", atomic},      {"RED", atomic},
      {"REDG", atomic}, {"LDSM", matrix_load}, {"STSM", matrix_store}, {"LDGSTS", copy}};
  const Program& program = grid.program;
  footprints_.clear();
  parts_.clear();
  of_first_part_.clear();
  tallies_.assign(program.steps.size(), {});
  for (std::size_t i = 0; i < program.listing.size(); ++i) {
    const sass::Instruction& instruction = program.listing[i];
    tallies_[i].flops = sass::flops_of(instruction);
    tallies_[i].jumps_by_register = instruction.opcode == "BRX";
    const auto found = accesses.find(instruction.opcode);
    if (found != accesses.end() && program.facts[i].failure.empty() && !instruction.has("ARRIVE"))
      tallies_[i].access =
          found->second == copy && instruction.has("BYPASS") ? direct_copy : found->second;
  }
}

void Meter::count(const Step& step, Warp& warp, LaneMask executing) {
  Tally& tally = tallies_[step.index];
  tally.counts.warp_instructions += tally.jumps_by_register ? targets_of(step, warp, executing) : 1;
  tally.counts.thread_instructions +=
      std::popcount(warp.program.facts[step.index].flow == Flow::control ? warp.active : executing);
  tally.counts.flops += u64{tally.flops} * std::popcount(executing);
  if (tally.access != Access::none && executing != 0) count_access(step, warp, executing, tally);
}

void Meter::count_access(const Step& step, Warp& warp, LaneMask executing, Tally& tally) {
  const AccessMode mode = access_mode(step);
  const Access access = tally.access;
  WorkCounts& counts = tally.counts;
  Request request{.size = mode.size};
  std::array<LaneMask, 3> in_space{};  // global, shared and local
  for (const unsigned lane : SetBits(executing)) {
    const u64 address = request.addresses[lane] = address_of({step, warp, lane});
    const Space space = mode.space == Space::generic ? resolve_generic(address) : mode.space;
    in_space.at(static_cast<u8>(space)) |= 1U << lane;
  }
  auto [global, shared, local] = in_space;
  if (access == Access::matrix_load || access == Access::matrix_store) {
    request.lanes = low_bits(8 * mode.words());
    request.size = 16;
    return count_shared(request, SharedUse::plain, access == Access::matrix_store, counts);
  }
  const bool is_copy = access == Access::copy || access == Access::direct_copy;
  request.lanes = is_copy ? global & predicate_source(step.op, warp.registers(), 0) : global;
  if (request.lanes != 0) count_global(step, warp, request, tally);
  request.lanes = shared;
  if (shared != 0)
    count_shared(request,
                 access == Access::atomic                                ? SharedUse::atomic
                 : access == Access::load && mode.space == Space::shared ? SharedUse::load
                                                                         : SharedUse::plain,
                 access != Access::load, counts);
  (access == Access::load ? counts.local_load_bytes : counts.local_store_bytes) +=
      u64{mode.size} * std::popcount(local);
}

void Meter::count_global(const Step& step, Warp& warp, const Request& request, Tally& tally) {
  const Access access = tally.access;
  WorkCounts& counts = tally.counts;
  const Transfers sectors = access == Access::direct_copy
                                ? sectors_of_direct_copy(request, destinations_of_copy(step, warp))
                                : sectors_of(request);
  if (access == Access::atomic)
    counts.global_atomic_sectors += sectors_of_atomic(request);
  else if (access == Access::store)
    add(sectors, counts.global_store_requests, counts.global_store_sectors,
        counts.global_store_excess_sectors);
  else
    add(sectors, counts.global_load_requests, counts.global_load_sectors,
        counts.global_load_excess_sectors);
  u64 previous = 0;
  for (const unsigned lane : SetBits(request.lanes)) {
    const u64 sector = request.addresses[lane] / sector_bytes;
    if (sector == std::exchange(previous, sector)) continue;
    if (access != Access::store) touch(warp, request.addresses[lane], 1, false);
    if (access == Access::store || access == Access::atomic)
      touch(warp, request.addresses[lane], 1, true);
  }
}

void Meter::count_bulk_copy(const Step& step, const Warp& warp, u64 address, u32 size,
                            bool writes) {
  tallies_[step.index].counts.bulk_copy_bytes += size;
  touch(warp, address, size, writes);
}

// An access out of bounds is left for the instruction to report.
void Meter::touch(const Warp& warp, u64 address, u32 size, bool writes) {
  const GlobalMemory::Allocation* allocation = warp.grid.memory.candidate_for(address);
  if (allocation == nullptr) return;
  Footprint& footprint = footprints_[{allocation->address, writes}];
  if (footprint.sectors.empty())
    footprint.sectors.resize((allocation->size() + sector_bytes - 1) / sector_bytes);
  const u64 offset = address - allocation->address;
  for (u64 sector = offset / sector_bytes;
       sector < footprint.sectors.size() && sector * sector_bytes < offset + size; ++sector) {
    footprint.count += footprint.sectors[sector] ? 0 : 1;
    footprint.sectors[sector] = true;
  }
}

void Meter::end_part(u64 blocks) {
  Progress progress{blocks};
  for (const Tally& tally : tallies_) {
    progress.total += tally.counts;
    if (parts_.empty()) of_first_part_.push_back(tally.counts);
  }
  for (auto& [key, footprint] : footprints_) {
    footprint.after_parts.resize(parts_.size());
    footprint.after_parts.push_back(footprint.count);
  }
  parts_.push_back(progress);
}

// Three standard errors, from how the parts of the sample differ.
WorkCounts Meter::margin(u64 blocks) const {
  const auto between = [](u64 from, u64 to) { return static_cast<double>(to - from); };
  const Progress &first = parts_.front(), &last = parts_.back();
  const double sampled = between(first.blocks, last.blocks), parts = between(1, parts_.size());
  WorkCounts margin;
  for (const CountField& field : count_fields) {
    const double mean = between(first.total.*field.member, last.total.*field.member) / sampled;
    double squares = 0;
    for (std::size_t i = 1; i < parts_.size(); ++i)
      squares +=
          std::pow(between(parts_[i - 1].total.*field.member, parts_[i].total.*field.member) -
                       mean * between(parts_[i - 1].blocks, parts_[i].blocks),
                   2);
    margin.*field.member = std::llround(3 * std::sqrt(squares * parts / (parts - 1)) *
                                        between(first.blocks, blocks) / sampled);
  }
  return margin;
}

// Blocks that were left out touch new sectors as often as the later half of the sample did.
u64 Meter::distinct_bytes(u64 blocks) const {
  const std::size_t half = parts_.size() / 2;
  const u64 counted = parts_.back().blocks;
  u64 sectors = 0;
  for (const auto& [key, footprint] : footprints_) {
    const u64 more = counted == blocks ? 0
                                       : scaled(footprint.count - footprint.after_parts[half],
                                                blocks - counted, counted - parts_[half].blocks);
    sectors += std::min<u64>(footprint.count + more, footprint.sectors.size());
  }
  return sectors * sector_bytes;
}

void Meter::finish(const Grid& grid, const Occupancy& occupancy) {
  const Program& program = grid.program;
  const u64 blocks = grid.shape.count(), counted = parts_.back().blocks, exact = parts_[0].blocks;
  LaunchCosts launch{.occupancy = occupancy,
                     .blocks = blocks,
                     .blocks_counted = counted,
                     .margin = counted < blocks ? margin(blocks) : WorkCounts{},
                     .distinct_bytes = distinct_bytes(blocks),
                     .depends_on_order = program.polls && program.yields};
  std::vector<WorkCounts> steps;
  for (const Tally& tally : tallies_) steps.push_back(tally.counts);
  for (std::size_t i = 0; counted < blocks && i < steps.size(); ++i)
    for (const CountField& field : count_fields)
      steps[i].*field.member += scaled(steps[i].*field.member - of_first_part_[i].*field.member,
                                       blocks - counted, counted - exact);
  forget_retries(program.listing, steps);
  for (std::size_t i = 0; i < program.listing.size(); ++i) {
    const sass::Instruction& instruction = program.listing[i];
    if (steps[i].warp_instructions == 0) continue;
    launch.instructions.push_back({instruction.offset, instruction.text,
                                   sass::pipe_of(instruction, grid.module.architecture->sm),
                                   steps[i]});
    launch.depends_on_order |= may_repeat(instruction);
  }
  launches_.push_back(std::move(launch));
}

}  // namespace workbench::emu
