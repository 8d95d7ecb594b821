#include "suite/plan.hpp"

#include <algorithm>

#include "emu/device.hpp"
#include "suite/captured.hpp"
#include "workload/flags.hpp"
#include "workload/sizes.hpp"

namespace workbench::suite {
namespace {

using verify::Program;
using workload::Case;
using workload::GeometryChoice;
using workload::Launch;

bool is_open(const Launch& launch) { return !launch.geometry.grid || !launch.geometry.block; }

// Launch rules are learned on the emulator. For an architecture that it lacks, it gets a build of
// its own.
infer::Kernel kernel_for_inference(const Program& program, const Compilation& compilation,
                                   const GeometryChoice& given) {
  infer::Kernel kernel{program, signature_of(program, compilation), given};
  if (!emu::open_device()->cannot_run(compilation.arch)) return kernel;
  const Compilation stand_in = compilation.for_emulator();
  std::string error;
  if (const auto other = stand_in.program(std::string(program.kernel->name), error))
    kernel.program = verify::with_surveyor(*other);
  return kernel;
}

bool take_same_arguments(const Case& which) {
  if (which.is_captured)
    return which.launches[0].arguments == which.launches_of_baseline()[0].arguments;
  const auto specs = [&](const Launch& launch) {
    std::vector<std::string> texts;
    for (const auto& argument : launch.arguments) texts.push_back(to_spec(which, argument));
    return texts;
  };
  return std::ranges::equal(which.launches, which.launches_of_baseline(), {}, specs, specs);
}

infer::Plan infer_cases(const Job& job, const Case* given, const Settings& settings,
                        u32 multiprocessors, const std::vector<workload::Size>* rival_sizes) {
  const workload::Manifest& manifest = *job.manifest;
  if (given != nullptr && job.baseline && !take_same_arguments(*given))
    return {
        .why_undecided =
            "the two sides take other arguments, so their launches are not inferred; give --grid "
            "and --block, and --baseline-grid and --baseline-block where those differ"};
  GeometryChoice geometry = given != nullptr ? given->launches[0].geometry : manifest.geometry;
  infer::Request request{
      .manifest = manifest,
      .given = given,
      .candidate = kernel_for_inference(*job.candidate, job.compilations[0], geometry),
      .is_edit = job.baseline && settings.baseline.differs(),
      .seed = settings.seed,
      .timeout_s = settings.timeout_s,
      .multiprocessors = multiprocessors};
  if (rival_sizes != nullptr) {
    request.timing_sizes = *rival_sizes;
    request.candidate.is_retuned = true;
  }
  if (job.baseline)
    request.baseline = kernel_for_inference(
        *job.baseline, job.compilations[1],
        given != nullptr ? given->launches_of_baseline()[0].geometry
                         : geometry_of_baseline(job, geometry, settings,
                                                combine_sizes(manifest.workload.sizes).front()));
  return plan_cases(request);
}

u64 size_bytes(const Case& which) {
  u64 bytes = 0;
  for (const workload::Buffer& buffer : which.buffers) bytes += buffer.size_bytes();
  return bytes;
}

}  // namespace

infer::Plan plan_job(Job& job, std::vector<Case> given, const Settings& settings,
                     u32 multiprocessors, const std::vector<workload::Size>* rival_sizes) {
  const bool is_inferred =
      given.empty() || is_open(given[0].launches[0]) || is_open(given[0].launches_of_baseline()[0]);
  job.record.inferred = is_inferred;
  // The catalog's calls are known to be free of races, and it must be quick.
  if (is_inferred || !job.manifest->source.path.empty()) {
    job.candidate = with_surveyor(*job.candidate);
    if (job.baseline) job.baseline = with_surveyor(*job.baseline);
  }
  if (given.empty()) return infer_cases(job, nullptr, settings, multiprocessors, rival_sizes);

  infer::Plan plan;
  for (Case& which : given) {
    infer::Plan part;
    if (is_inferred) {
      part = infer_cases(job, &which, settings, multiprocessors, rival_sizes);
    } else {
      part.cases = {{std::move(which),
                     {.closeness = {job.manifest->tolerance}, .is_edit = settings.is_edit()}}};
      part.for_timing = part.cases[0];
    }
    std::ranges::move(part.cases, std::back_inserter(plan.cases));
    if (part.for_timing && (!plan.for_timing || size_bytes(part.for_timing->which) >
                                                    size_bytes(plan.for_timing->which))) {
      plan.for_timing = part.for_timing;
      plan.why_no_speed = part.why_no_speed;
    }
    if (plan.why_undecided.empty()) plan.why_undecided = part.why_undecided;
    if (plan.notes.empty()) plan.notes = part.notes;
    if (!plan.mended) plan.mended = part.mended;
  }
  if (job.manifest->recording) plan_captured(job, plan);
  return plan;
}

verify::Sides sides_of(const Job& job, const Case& which) {
  const auto subject = [](const std::vector<Launch>& launches, const Program& own,
                          const Compilation& compilation) {
    verify::Subject made{launches};
    for (const Launch& launch : launches)
      made.programs.push_back(program_of(launch, own, compilation));
    return made;
  };
  verify::Sides sides{.candidate = subject(which.launches, *job.candidate, job.compilations[0])};
  if (!job.baseline) {
    sides.why_no_baseline = job.record.baseline_error;
    return sides;
  }
  sides.baseline = subject(which.launches_of_baseline(), *job.baseline, job.compilations[1]);
  const auto code = [](const Program& program) {
    return cubin::kernel_hash(program.module->cubin, *program.kernel);
  };
  const auto geometry = [](const Launch& launch) { return launch.geometry.over({}); };
  sides.is_same_code =
      std::ranges::equal(sides.candidate.programs, sides.baseline->programs, {}, code, code) &&
      std::ranges::equal(which.launches, which.launches_of_baseline(), {}, geometry, geometry) &&
      take_same_arguments(which);
  return sides;
}

}  // namespace workbench::suite
