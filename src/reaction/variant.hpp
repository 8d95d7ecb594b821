#pragma once

#include <map>
#include <string>
#include <vector>

#include "reaction/kernels.hpp"
#include "verify/program.hpp"

namespace workbench::reaction {

// A generated kernel, built.
struct Kernel {
  Generated generated;
  toolchain::Source source;
  std::shared_ptr<const verify::Module> module;
  std::string error;  // where it was not built

  verify::Program program() const { return {module, module->find(generated.entry)}; }
};

Kernel build_kernel(Generated generated, const toolchain::Toolchain& toolchain, Arch arch,
                    double timeout_s);

// The steps that each of a series of launches takes.
using Schedule = std::vector<u32>;

// One way to step the fields: the kernels that a run needs of it, by the steps that each takes.
struct Variant {
  std::string name;  // "plain", "vector" or "fused"
  std::map<u32, Kernel, std::greater<>> kernels;

  // The deepest kernel, which does nearly all the work.
  u32 depth() const { return kernels.begin()->first; }
  const Kernel& main() const { return kernels.begin()->second; }
  std::string error() const;

  // The steps of the next launch, where `left` are to go before a pause.
  u32 next_depth(u64 left) const { return static_cast<u32>(std::min<u64>(left, depth())); }
  // Each kernel once, then the deepest until there are at least that many steps.
  Schedule covering(u32 least_steps) const;
};

// What a run asks of a variant.
struct Problem {
  u32 side = 0;
  Rates rates;
  u64 steps = 0;
  u64 steps_between_pauses = 0;  // for a frame; equal to `steps` where there are none
};

// The variants that suit the problem, fastest first.
std::vector<std::string> variants_by_speed(const Problem& problem);

Variant build_variant(const std::string& name, const Problem& problem,
                      const toolchain::Toolchain& toolchain, Arch arch, double timeout_s);

}  // namespace workbench::reaction
