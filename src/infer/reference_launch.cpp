#include "infer/reference_launch.hpp"

#include <fmt/core.h>

#include <set>

#include "infer/oracle_blocks.hpp"
#include "workload/flags.hpp"
#include "workload/reference.hpp"

namespace workbench::infer {
namespace {

using workload::format_dim3;
using workload::Geometry;

struct Tried {
  Geometry geometry;
  bool fits = false;  // it neither faults nor starves
  bool is_right = false, has_race = false;
};

struct Choice {
  Geometry geometry;
  bool is_right = false;
  std::string doubt;
};

// The reference may read the launch, so it is evaluated for each.
Tried try_launch(const Request& request, const Prober& prober, Geometry geometry) {
  const Kernel& kernel = prober.kernel();
  Case which = *request.given;
  const Survey survey = prober.survey(which, geometry);
  geometry.shared_bytes = kernel.given.shared_bytes.value_or((survey.shared_bytes + 15) / 16 * 16);
  if (survey.fault) return {geometry};
  set_geometry(which, geometry, std::nullopt);
  const auto data = make_data(request.manifest, which, request.timeout_s);
  const auto seen = observe_on_emulator(kernel, which, geometry);
  return {geometry, !survey.is_starved || !seen.failure,
          !seen.failure &&
              !verify::compare(which, seen.outputs, *data.expected, {request.manifest.tolerance}),
          is_race(seen, survey)};
}

// A kernel that reads its block size is held to the likeliest block that fits it. Being right in
// another does not excuse it, but leaves the verdict open.
Choice choose_after_failure(const Tried& failed, const Tried& right, const Kernel& kernel) {
  const bool has_lost_barrier =
      !has_several_warps(right.geometry.block) && kernel.program.surveyor->has_barrier();
  if (failed.has_race && has_lost_barrier) return {failed.geometry};
  return {
      failed.geometry, false,
      fmt::format("that is in a guessed block of {}, and it is right in one of {}; give --block",
                  format_dim3(failed.geometry.block), format_dim3(right.geometry.block))};
}

// A kernel with no bound on its threads, and no use for a second block, may be meant for as many
// threads as one of its buffers has elements.
std::optional<Tried> right_in_a_fitted_block(const Request& request, const Prober& prober,
                                             Geometry geometry) {
  const Kernel& kernel = prober.kernel();
  if (kernel.given.block || kernel.signature.block_axes[0] ||
      geometry.block.count() != geometry.block.x)
    return std::nullopt;
  std::set<u64> blocks = {32, 64, 128, 256, 512};
  for (const workload::Buffer& buffer : request.given->buffers) blocks.insert(buffer.count);
  for (const u64 guessed = geometry.block.x; const u64 threads : blocks) {
    if (threads < 2 || threads >= guessed) continue;
    geometry.block.x = threads;
    if (const Tried tried = try_launch(request, prober, geometry); tried.is_right) return tried;
  }
  return std::nullopt;
}

std::optional<Choice> choose_launch(const Request& request, Call call, const Kernel& kernel) {
  if (!kernel.program.surveyor) return std::nullopt;
  const Prober prober(call, kernel);
  Learned learned;
  const auto problem = learn_problem(prober, learned, 1);
  if (!problem) return std::nullopt;
  settle_sizes(call, *problem);
  Draw draw;
  for (const Number& number : call.numbers) draw.values.push_back(number.given.value_or(1));
  std::optional<Tried> likeliest;
  for (const LaunchRule& rule : learned.rules) {
    const auto geometry = geometry_for(prober, rule, draw);
    if (!geometry) continue;
    const Tried tried = try_launch(request, prober, *geometry);
    if (tried.is_right && learned.has_free_block && likeliest && likeliest->fits)
      return choose_after_failure(*likeliest, tried, kernel);
    if (tried.is_right) return Choice{tried.geometry, true};
    if (!likeliest || (tried.fits && !likeliest->fits && learned.has_free_block)) likeliest = tried;
  }
  if (!likeliest) return std::nullopt;
  if (!likeliest->has_race)
    if (const auto right = right_in_a_fitted_block(request, prober, likeliest->geometry))
      return choose_after_failure(*likeliest, *right, kernel);
  return Choice{likeliest->geometry, false,
                likeliest->fits ? ""
                                : "its launch was inferred, and may not be the one that it needs; "
                                  "give --grid and --block"};
}

}  // namespace

std::optional<Plan> plan_for_reference(const Request& request, const Call& call) {
  const auto ours = choose_launch(request, call, request.candidate);
  if (!ours) return std::nullopt;
  PlannedCase planned{*request.given, {{request.manifest.tolerance}, true, request.is_edit}};
  planned.rules.doubt = ours->doubt;
  Plan plan;
  std::optional<Geometry> theirs;
  if (request.baseline) theirs = request.baseline->given.over(ours->geometry);
  if (request.baseline && request.is_edit) {
    const auto own = choose_launch(request, call, *request.baseline);
    if (own) theirs = own->geometry;
    if (!own || !own->is_right)
      plan.why_no_speed =
          "no launch was found in which the baseline is right; give --baseline-grid and "
          "--baseline-block";
  }
  if (theirs &&
      std::max(ours->geometry.grid.count(), theirs->grid.count()) < request.multiprocessors)
    plan.why_no_speed =
        "the inferred launch does not fill the GPU; give --grid and --block to compare it anyway";
  set_geometry(planned.which, ours->geometry, theirs);
  plan.cases = {planned};
  plan.for_timing = planned;
  return plan;
}

}  // namespace workbench::infer
