#include "suite/plan.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cubin/names.hpp"
#include "infer/infer.hpp"
#include "infer/ptx_reader.hpp"
#include "infer/sass_usage.hpp"

namespace workbench::suite {
namespace {

using Sizes = std::vector<u64>;

Sizes sizes_in_cubin(const Program& program) {
  Sizes sizes;
  for (const auto& parameter : program.kernel->parameters) sizes.push_back(parameter.size);
  return sizes;
}

Sizes sizes_in_source(const Program& program) {
  const auto source = workload::read_ptx_kernel(program.module->build.ptx, program.kernel->name);
  if (!source) return sizes_in_cubin(program);
  Sizes sizes;
  for (const auto& parameter : source->parameters) sizes.push_back(parameter.size);
  return sizes;
}

std::string list_of(const Sizes& sizes) {
  std::vector<std::string> texts;
  for (const u64 size : sizes) texts.push_back(std::to_string(size));
  return sizes.empty() ? "no parameters" : fmt::format("parameters of {} bytes", join(texts, ", "));
}

// An assembler that lays out other parameters than its source declares has failed, not the user.
std::string layout_fault(const Program& program) {
  const Sizes declared = sizes_in_source(program), made = sizes_in_cubin(program);
  if (declared == made) return "";
  return fmt::format("the cubin has {}, where the source has {}", list_of(made), list_of(declared));
}

void check_arguments(const std::vector<workload::Argument>& arguments, const Program& program,
                     std::string_view place) {
  const Sizes sizes = sizes_in_cubin(program);
  const std::string kernel = cubin::short_name(program.kernel->name);
  if (arguments.size() != sizes.size())
    throw Error(
        place,
        fmt::format("{} takes {}, but {} given", kernel, count_of(sizes.size(), "argument"),
                    arguments.size() == 1 ? "1 was" : fmt::format("{} were", arguments.size())),
        fmt::format("it has {}; give one argument for each, in order", list_of(sizes)));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const u64 size = arguments[i].is_buffer() ? sizeof(u64) : arguments[i].size_bytes();
    if (size != sizes[i])
      throw Error(place,
                  fmt::format("argument {}, '{}', is {}, but {} takes {} there", i,
                              arguments[i].spec, count_of(size, "byte"), kernel, sizes[i]),
                  fmt::format("it has {}; a buffer is passed as 8", list_of(sizes)));
  }
}

// Drops a baseline that cannot be called as the candidate is.
void check_baseline(Job& job) {
  std::string& error = job.record.baseline_error;
  error = layout_fault(*job.baseline);
  const Sizes ours = sizes_in_cubin(*job.candidate), theirs = sizes_in_cubin(*job.baseline);
  if (error.empty() && ours != theirs)
    error = fmt::format("it has {}, and the candidate {}; both must take the same arguments",
                        list_of(theirs), list_of(ours));
  if (!error.empty()) job.baseline.reset();
}

// A cubin says little of its arguments, so a side that comes with PTX speaks for both.
workload::Usage usage_of_both(const Job& job) {
  const auto has_ptx = [](const Program& program) { return !program.module->build.ptx.empty(); };
  if (!job.baseline) return usage_of(*job.candidate);
  if (has_ptx(*job.candidate) != has_ptx(*job.baseline))
    return usage_of(has_ptx(*job.candidate) ? *job.candidate : *job.baseline);
  return workload::merge_usages(usage_of(*job.baseline), usage_of(*job.candidate));
}

// The candidate's kernel, limited to the blocks that the baseline can take too.
cubin::Kernel with_limits_of_both(const Job& job) {
  const auto most_threads = [](const cubin::Kernel& kernel) {
    return workload::as_dim3(kernel.max_threads).value_or(device::Dim3{1024}).count();
  };
  cubin::Kernel kernel = *job.candidate->kernel;
  if (job.baseline && most_threads(*job.baseline->kernel) < most_threads(kernel))
    kernel.max_threads = job.baseline->kernel->max_threads;
  return kernel;
}

}  // namespace

bool is_edit(const Settings& settings) {
  return settings.baseline.source || !settings.baseline.entry.empty();
}

workload::Usage usage_of(const Program& program) {
  const Module& module = *program.module;
  const cubin::Kernel& kernel = *program.kernel;
  workload::Usage usage = workload::find_usage(module.build.ptx, kernel);
  if (!module.build.ptx.empty()) return usage;
  try {
    refine_usage(usage, sass::disassemble(kernel.code, module.cubin.arch), kernel);
  } catch (const Error&) {
    return usage;  // A GPU can run it with no nvdisasm to read it.
  }
  return usage;
}

std::vector<workload::Call> plan_job(Job& job, const Settings& settings, bool for_timing) {
  const workload::Manifest& manifest = *job.manifest;
  const Program& candidate = *job.candidate;
  if (std::string fault = layout_fault(candidate); !fault.empty()) {
    job.record.verdict = artifact::Verdict::build_fail;
    job.record.reason = std::move(fault);
    return {};
  }
  if (job.baseline) check_baseline(job);
  if (manifest.arguments) check_arguments(*manifest.arguments, candidate, manifest.place);

  const cubin::Kernel kernel = with_limits_of_both(job);
  job.record.inferred = !workload::is_fully_given(manifest, kernel);
  auto calls = workload::plan_calls(
      manifest, job.record.inferred ? usage_of_both(job) : workload::Usage{}, kernel, for_timing);

  check_geometry(candidate, calls[0].geometry, manifest.source.name);
  if (job.baseline)
    check_geometry(*job.baseline, baseline_geometry(job, calls[0].geometry, settings),
                   "the baseline");
  return calls;
}

workload::Geometry baseline_geometry(const Job& job, const workload::Geometry& candidate,
                                    const Settings& settings) {
  workload::Geometry geometry = candidate;
  if (const auto block = workload::as_dim3(job.baseline->kernel->required_block))
    geometry.block = *block;
  geometry = settings.baseline.geometry.over(geometry);
  if (job.manifest->geometry.grid || settings.baseline.geometry.grid) return geometry;
  for (const auto axis : {&device::Dim3::x, &device::Dim3::y, &device::Dim3::z})
    if (candidate.grid.*axis > 1)
      geometry.grid.*axis = workload::divide_up(u64{candidate.grid.*axis} * candidate.block.*axis,
                                               geometry.block.*axis);
  return geometry;
}

}  // namespace workbench::suite
