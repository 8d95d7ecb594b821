#include "infer/case_maker.hpp"

#include <algorithm>

namespace workbench::infer {
namespace {

using workload::Geometry;

constexpr u64 least_loose_elements = 1024, most_elements = 1 << 23;

// Unequal, so that a step that is taken from the wrong axis shows.
constexpr std::array<std::array<u32, 3>, 3> few_grids = {{{1, 1, 1}, {2, 3, 1}, {3, 2, 2}}};

u64 elements_in(u64 bytes, const workload::Buffer& buffer) {
  return (bytes + size_of(buffer.type) - 1) / size_of(buffer.type);
}

u32 whole_vectors(u32 bytes) { return (bytes + 15) / 16 * 16; }

// An input that is read nearly to the end of an array of the sizes is that array.
u64 nearest_product(const Problem& problem, const Values& values, u64 count) {
  std::vector<u64> products = {1};
  for (std::size_t i = 0; i < values.size() && products.size() < 256; ++i)
    for (std::size_t known = products.size();
         problem.uses[i].kind != NumberUse::Kind::value && known-- > 0;)
      if (products[known] * values[i] <= 2 * count) products.push_back(products[known] * values[i]);
  u64 nearest = 0;
  for (const u64 product : products)
    if (product >= count && (nearest == 0 || product < nearest)) nearest = product;
  return std::max(nearest, count);
}

}  // namespace

std::optional<Geometry> geometry_for(const Prober& prober, const LaunchRule& rule,
                                     const Draw& draw) {
  auto geometry = covering_geometry(prober, rule, draw.values);
  for (std::size_t axis = 0; geometry && axis < 3; ++axis)
    if (u32& blocks = geometry->grid.*axis_of[axis]; draw.few_blocks && rule.axes[axis].strides)
      blocks = std::min(blocks, few_grids.at(*draw.few_blocks - 1)[axis]);
  if (!geometry) return std::nullopt;
  return prober.kernel().given.over(*geometry);
}

void set_geometry(Case& which, const Geometry& candidate, const std::optional<Geometry>& baseline) {
  which.launches[0].geometry = {candidate.grid, candidate.block, candidate.shared_bytes};
  which.baseline_launches.clear();
  if (!baseline || *baseline == candidate) return;
  which.baseline_launches = which.launches;
  which.baseline_launches[0].geometry = {baseline->grid, baseline->block, baseline->shared_bytes};
}

CaseMaker::CaseMaker(const Prober& oracle, const Problem& problem, const Contents& contents,
                     u64 seed)
    : oracle_(oracle), call_(oracle.call()), problem_(problem), contents_(contents), seed_(seed) {}

bool CaseMaker::fits_what_is_given(const Values& values, const LaunchRule& rule) const {
  for (std::size_t at = 0; at < call_.memories.size(); ++at)
    if (call_.memories[at].is_given && problem_.extents[at] &&
        problem_.extents[at]->rounded_up(values) > call_.form.buffers[at].size_bytes())
      return false;
  const auto& grid = oracle_.kernel().given.grid;
  if (!grid) return true;
  const auto needed = covering_geometry(oracle_, rule, values);
  for (std::size_t axis = 0; needed && axis < 3; ++axis)
    if (needed->grid.*axis_of[axis] > (*grid).*axis_of[axis] && !rule.axes[axis].strides)
      return false;
  return needed.has_value();
}

bool CaseMaker::is_regular(const Survey& survey, std::size_t buffer, const Values& values) const {
  const auto natural = problem_.natural_bytes(call_, buffer, values);
  const emu::Runs& touched = survey.buffers[buffer].touched;
  return !survey.fault && (touched.end() == natural || touched.bytes == natural);
}

// A candidate may harmlessly read what lies in the oracle's gaps, and so in one more at the end.
u64 CaseMaker::length_of(const OracleCase& made, std::size_t at) const {
  const workload::Buffer& buffer = made.which.buffers[at];
  const emu::Footprint& footprint = made.survey.buffers[at];
  const emu::Runs& touched = footprint.touched;
  if (contents_.uses[at].is_loose || touched.bytes == 0) {
    u64 longest = least_loose_elements;
    for (std::size_t other = 0; other < made.which.buffers.size(); ++other)
      longest = std::max(longest, elements_in(made.survey.buffers[other].touched.end(),
                                              made.which.buffers[other]));
    return std::max(longest, elements_in(touched.end() + touched.longest_gap(), buffer));
  }
  if (const auto natural = problem_.natural_bytes(call_, at, made.draw.values);
      natural && *natural >= touched.end() && !oracle_.kernel().given.grid)
    return elements_in(*natural, buffer);
  const u64 count = elements_in(touched.end() + touched.longest_gap(), buffer);
  const bool is_plain_input = buffer.role == workload::Role::in && !problem_.extents[at];
  return is_plain_input ? std::max(count, nearest_product(problem_, made.draw.values,
                                                          elements_in(touched.end(), buffer)))
                        : count;
}

std::optional<OracleCase> CaseMaker::make(const Draw& draw, const LaunchRule& rule) const {
  const bool has_open_size = std::ranges::any_of(call_.numbers, [](const Number& number) {
    return number.is_count() && !number.given && !number.is_hidden();
  });
  if (has_open_size && oracle_.kernel().given.grid && !rule.has_unguarded_axis() &&
      !fits_what_is_given(draw.values, rule))
    return std::nullopt;
  const auto geometry = geometry_for(oracle_, rule, draw);
  if (!geometry) return std::nullopt;
  OracleCase made{fill_case(call_, contents_, draw, seed_), draw, *geometry};
  made.survey = oracle_.survey(made.which, made.geometry);
  if (made.survey.fault) return std::nullopt;
  if (!oracle_.kernel().given.shared_bytes)
    made.geometry.shared_bytes = whole_vectors(made.survey.shared_bytes);
  set_geometry(made.which, made.geometry, std::nullopt);
  for (std::size_t at = 0; at < call_.memories.size(); ++at) {
    workload::Buffer& buffer = made.which.buffers[at];
    if (call_.memories[at].is_given) continue;
    buffer.count = length_of(made, at);
    if (buffer.count > most_elements) return std::nullopt;
    const auto natural = problem_.natural_bytes(call_, at, draw.values);
    const emu::Runs& touched = made.survey.buffers[at].touched;
    if (!natural || contents_.uses[at].is_loose || touched.bytes == 0 ||
        oracle_.kernel().given.grid || is_regular(made.survey, at, draw.values))
      continue;
    if (touched.bytes > *natural && (!made.overrun || buffer.is_compared())) made.overrun = at;
    if (touched.end() < *natural) made.shortfall = at;
  }
  for (std::size_t i = 0; i < call_.numbers.size(); ++i) {
    const Number& number = call_.numbers[i];
    if (number.is_count() && !number.slot.name.empty() &&
        problem_.uses[i].kind != NumberUse::Kind::value)
      made.which.sizes.push_back({number.slot.name, draw.values[i]});
  }
  return made;
}

CandidateLaunch CaseMaker::launch_candidate(const Prober& candidate, OracleCase& made,
                                            Geometry geometry, bool wants_survey) const {
  const Kernel& kernel = candidate.kernel();
  const bool sizes_shared = kernel.signature.has_dynamic_shared && !kernel.given.shared_bytes;
  std::vector<std::size_t> untouched;
  for (std::size_t at = 0; at < call_.memories.size(); ++at)
    if (!call_.memories[at].is_given && made.survey.buffers[at].touched.bytes == 0)
      untouched.push_back(at);
  geometry.shared_bytes = kernel.given.shared_bytes.value_or(0);
  CandidateLaunch launch{geometry};
  if (!wants_survey && !sizes_shared && untouched.empty()) return launch;
  const Survey& survey = launch.survey.emplace(candidate.survey(made.which, geometry));
  // What it has not shown that it needs must not be what it then fails for.
  constexpr u32 ample_shared_bytes = 48 * 1024;
  if (sizes_shared)
    launch.geometry.shared_bytes =
        survey.fault ? ample_shared_bytes : whole_vectors(survey.shared_bytes);
  for (const std::size_t at : untouched) {
    workload::Buffer& buffer = made.which.buffers[at];
    buffer.count = std::clamp(elements_in(survey.buffers[at].touched.end(), buffer), buffer.count,
                              most_elements);
  }
  return launch;
}

}  // namespace workbench::infer
