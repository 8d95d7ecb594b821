#include "reaction/variant.hpp"

#include <fmt/core.h>

#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace workbench::reaction {
namespace {

// The most steps whose state fits, with no spill, a thread's registers beside the rows that are
// loaded ahead.
constexpr u32 deepest_fusion = 8;

Generated generate(const std::string& name, const Problem& problem, u32 depth) {
  if (name == "fused") return fused_kernel(problem.side, problem.rates, depth);
  return name == "vector" ? vector_kernel(problem.side, problem.rates)
                          : plain_kernel(problem.side, problem.rates);
}

}  // namespace

Kernel build_kernel(Generated generated, const toolchain::Toolchain& toolchain, Arch arch,
                    double timeout_s) {
  Kernel kernel{std::move(generated)};
  kernel.source = {.name = kernel.generated.entry + ".ptx", .content = kernel.generated.ptx};
  kernel.module = std::make_shared<verify::Module>(toolchain.build(kernel.source, arch, timeout_s),
                                                   kernel.source);
  kernel.error = kernel.module->build.error;
  if (kernel.module->build.could_not_run)
    throw Error(toolchain.name(), kernel.error, "see `workbench doctor`");
  if (kernel.error.empty() && kernel.program().kernel == nullptr)
    kernel.error =
        fmt::format("{} wrote a cubin without '{}'", toolchain.name(), kernel.generated.entry);
  return kernel;
}

std::string Variant::error() const {
  for (const auto& [steps, kernel] : kernels)
    if (!kernel.error.empty()) return kernel.error;
  return "";
}

Schedule Variant::covering(u32 least_steps) const {
  Schedule schedule;
  for (const auto& [steps, kernel] : kernels) schedule.push_back(steps);
  while (std::reduce(schedule.begin(), schedule.end()) < least_steps) schedule.push_back(depth());
  return schedule;
}

std::vector<std::string> variants_by_speed(const Problem& problem) {
  if (problem.steps_between_pauses == 1) return {"vector", "plain"};
  return {"fused", "vector", "plain"};
}

Variant build_variant(const std::string& name, const Problem& problem,
                      const toolchain::Toolchain& toolchain, Arch arch, double timeout_s) {
  const u64 stretch = problem.steps_between_pauses;
  const u64 depth = name == "fused" ? std::min<u64>(stretch, deepest_fusion) : 1;
  Variant variant{name};
  for (const u64 steps : {depth, stretch % depth, problem.steps % stretch % depth})
    if (steps > 0) variant.kernels.try_emplace(static_cast<u32>(steps));
  parallel_for(variant.kernels.size(), [&](std::size_t i) {
    auto& [steps, kernel] = *std::next(variant.kernels.begin(), static_cast<int>(i));
    kernel = build_kernel(generate(name, problem, steps), toolchain, arch, timeout_s);
  });
  return variant;
}

}  // namespace workbench::reaction
