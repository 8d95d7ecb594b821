#include "infer/reference_launch.hpp"

#include "infer/rehearsal.hpp"
#include "workload/reference.hpp"

namespace workbench::infer {
namespace {

using workload::Geometry;

// The reference may read the launch, so it is evaluated for each.
std::optional<Geometry> launch_for_reference(const Request& request, Call call,
                                             const Kernel& kernel, std::string& doubt) {
  if (!kernel.program.surveyor) return std::nullopt;
  const Prober prober(call, kernel);
  Learned learned;
  const auto problem = learn_problem(prober, learned, 1);
  if (!problem) return std::nullopt;
  settle_sizes(call, *problem);
  Draw draw;
  for (const Number& number : call.numbers) draw.values.push_back(number.given.value_or(1));
  std::optional<Geometry> likeliest;
  for (const LaunchRule& rule : learned.rules) {
    auto geometry = geometry_for(prober, rule, draw);
    if (!geometry) continue;
    Case which = *request.given;
    const Survey survey = prober.survey(which, *geometry);
    geometry->shared_bytes =
        kernel.given.shared_bytes.value_or((survey.shared_bytes + 15) / 16 * 16);
    if (!likeliest && (survey.fault || survey.is_starved))
      doubt =
          "its launch was inferred, and may not be the one that it needs; give --grid and --block";
    if (!likeliest) likeliest = geometry;
    if (survey.fault) continue;
    set_geometry(which, *geometry, std::nullopt);
    const auto data = make_data(request.manifest, which, request.timeout_s);
    const auto seen = observe_on_emulator(kernel, which, *geometry);
    const bool is_one_warp_of_many =
        learned.has_free_block && geometry->block.count() <= 32 && geometry != likeliest;
    if (!seen.failure && !is_one_warp_of_many &&
        !verify::compare(which, seen.outputs, *data.expected, {request.manifest.tolerance}))
      return geometry;
  }
  return likeliest;
}

}  // namespace

std::optional<Plan> plan_for_reference(const Request& request, const Call& call) {
  PlannedCase planned{*request.given, {{request.manifest.tolerance}, true, request.is_edit}};
  const auto ours = launch_for_reference(request, call, request.candidate, planned.rules.doubt);
  if (!ours) return std::nullopt;
  std::optional<Geometry> theirs;
  if (std::string ignored; request.baseline)
    theirs = request.is_edit ? launch_for_reference(request, call, *request.baseline, ignored)
                             : request.baseline->given.over(*ours);
  set_geometry(planned.which, *ours, theirs);
  return Plan{.cases = {planned}, .for_timing = planned};
}

}  // namespace workbench::infer
