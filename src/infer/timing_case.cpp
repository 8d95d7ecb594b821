#include "infer/timing_case.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace workbench::infer {
namespace {

using workload::Geometry;

// Well past the L2 cache and the start of a launch, but quick to make and to compare.
constexpr double most_elements = 1 << 25, most_bytes = 1 << 29, most_instructions = 2e9;
// Less work than this is over in a few microseconds, of which the launch itself takes most.
constexpr double least_filling_cost = 2e6;
// A kernel that strides gets the grid that people give it: a few times what the GPU holds at once.
constexpr u64 threads_per_multiprocessor = 4 * 2048;

struct Launch {
  Geometry geometry;
  Reach reach;
};

std::optional<Launch> launch_of(const Prober& prober, const LaunchRule& rule, const Values& values,
                                const TimingNeeds& needs) {
  const auto covering = covering_geometry(prober, rule, values);
  if (!covering) return std::nullopt;
  Launch launch{*covering, reach_of(prober, values, *covering)};
  if (launch.reach.first.fault) return std::nullopt;
  Geometry& geometry = launch.geometry;
  geometry.shared_bytes = (launch.reach.first.shared_bytes + 15) / 16 * 16;
  if (rule.axes[0].strides && !needs.has_partial_results &&
      geometry.grid.count() == geometry.grid.x)
    geometry.grid.x =
        std::min<u64>(geometry.grid.x,
                      needs.multiprocessors * threads_per_multiprocessor / geometry.block.count());
  geometry = prober.kernel().given.over(geometry);
  return launch;
}

u64 fewest_blocks(const Launch& first, const Launch& second) {
  return std::min(first.geometry.grid.count(), second.geometry.grid.count());
}

// Index and offset buffers lead further than a probe on ones does, so such a buffer keeps its
// proportion to the largest.
void set_lengths(Case& large, const Case& small, const TimingNeeds& needs, const Values& values,
                 const Launch& oracle) {
  const Call& call = needs.oracle.call();
  double growth = 1;
  for (std::size_t at = 0; at < large.buffers.size(); ++at) {
    workload::Buffer& buffer = large.buffers[at];
    if (call.memories[at].is_given) continue;
    constexpr u64 spare = 64;
    const u64 bytes = std::max(oracle.reach.extents[at],
                               needs.problem.natural_bytes(call, at, values).value_or(0));
    buffer.count = std::max(bytes / size_of(buffer.type) + (needs.problem.extents[at] ? 0 : spare),
                            small.buffers[at].count);
    growth = std::max(
        growth, static_cast<double>(buffer.count) / static_cast<double>(small.buffers[at].count));
  }
  for (std::size_t at = 0; at < large.buffers.size(); ++at)
    if (!call.memories[at].is_given &&
        (needs.contents.uses[at].is_loose || oracle.reach.extents[at] == 0))
      large.buffers[at].count =
          std::max<u64>(large.buffers[at].count,
                        std::min(1.25 * growth * static_cast<double>(small.buffers[at].count),
                                 8 * most_elements));
}

}  // namespace

void add_timing_case(Plan& plan, const TimingNeeds& needs) {
  const Call& call = needs.oracle.call();
  const Problem& problem = needs.problem;
  const PlannedCase& first = plan.cases[0];
  const bool has_loose = std::ranges::any_of(needs.contents.uses, &BufferUse::is_loose);
  const auto can_grow = [&](const Values& next) {
    double bytes = 0;
    for (std::size_t at = 0; at < call.memories.size(); ++at) {
      const double extent = problem.extents[at] ? problem.extents[at]->at(next) : 0;
      if (extent / size_of(call.form.buffers[at].type) > most_elements / (has_loose ? 8 : 1))
        return false;
      bytes += extent;
    }
    const bool has_known_size = bytes > 0 && !has_loose;
    return bytes <= most_bytes &&
           problem.cost_at(next) <= (has_known_size ? most_instructions : most_elements);
  };
  needs.oracle.allow_long_blocks();
  if (needs.candidate != nullptr) needs.candidate->allow_long_blocks();
  // Shorter rows leave room for more of them, which a side with a thread for each needs to fill a
  // GPU.
  Values values;
  std::optional<Launch> oracle, candidate;
  for (const u64 longest_loop : {2048, 512, 128}) {
    Values next = needs.drawer.grown(needs.round, can_grow, longest_loop);
    for (std::size_t i = 0; i < next.size(); ++i)
      for (const auto& [name, value] : needs.fixed_sizes)
        if (name == call.numbers[i].slot.name) next[i] = value;
    const auto theirs = launch_of(needs.oracle, *needs.pair.oracle, next, needs);
    const auto ours = needs.pair.candidate != nullptr
                          ? launch_of(*needs.candidate, *needs.pair.candidate, next, needs)
                          : theirs;
    if (!ours || !theirs) continue;
    if (oracle && fewest_blocks(*ours, *theirs) <= fewest_blocks(*candidate, *oracle)) break;
    std::tie(values, oracle, candidate) = std::tie(next, theirs, ours);
    if (fewest_blocks(*ours, *theirs) >= needs.multiprocessors) break;
  }
  PlannedCase& timed = plan.for_timing.emplace(first);
  if (!oracle || !candidate) {
    plan.why_no_speed = "no launch was found at sizes that fill the GPU; give the call";
    return;
  }
  timed.which = fill_case(call, needs.contents, {values}, first.which.seed);
  set_lengths(timed.which, first.which, needs, values, *oracle);
  for (std::size_t i = 0; i < values.size(); ++i)
    if (problem.uses[i].kind != NumberUse::Kind::value)
      timed.which.sizes.push_back({call.numbers[i].slot.name, values[i]});
  Geometry ours = candidate->geometry, theirs = oracle->geometry;
  ours.shared_bytes =
      std::max(ours.shared_bytes, first.which.launches[0].geometry.shared_bytes.value_or(0));
  theirs.shared_bytes = std::max(
      theirs.shared_bytes, first.which.launches_of_baseline()[0].geometry.shared_bytes.value_or(0));
  set_geometry(timed.which, ours, theirs);
  // Sums this long differ by their order, and the smaller cases have been strict.
  constexpr double long_sum_slack = 100;
  timed.rules.closeness.slack = long_sum_slack;
  timed.purpose = verify::Purpose::other;

  if (has_loose)
    plan.notes.emplace_back(
        "what it touches depends on its data, so it may time otherwise on yours");
  const u64 blocks = std::max(ours.grid.count(), theirs.grid.count());
  if (needs.candidate != nullptr && needs.pair.candidate == nullptr)
    plan.why_no_speed =
        "the candidate's own launch was not found, and in the baseline's it may have idle blocks; "
        "give --grid and --block";
  else if (blocks < needs.multiprocessors || problem.cost_at(values) < least_filling_cost)
    plan.why_no_speed = fmt::format(
        "the work does not fill the GPU, with {} for {} multiprocessors at the largest "
        "sizes that it takes; give the call to compare it anyway",
        count_of(blocks, "block"), needs.multiprocessors);
}

}  // namespace workbench::infer
