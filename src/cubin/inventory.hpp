#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cubin/container.hpp"
#include "cubin/cubin.hpp"

// Choosing among a binary's images and kernels, and summing each kernel up.
namespace workbench::cubin {

// What is left unset selects everything.
struct Selection {
  std::vector<std::string> patterns;  // a kernel must match one; see `matches_pattern`
  std::optional<Arch> arch;           // sm_90 takes in sm_90a, but not the other way round
  std::string name;                   // a kernel must have it; see `is_named`
  std::vector<std::string> symbols;   // a kernel must have one of these mangled names

  bool names_kernels() const { return !patterns.empty() || !name.empty(); }
  bool takes_arch(Arch other) const;
  bool takes_kernel(std::string_view mangled) const;
};

// The images of the selected architecture. Throws an Error that lists the others if there is none.
std::vector<Image> select_images(std::vector<Image> images, const Selection& selection,
                                 std::string_view file);

// Kernels first, then device functions.
std::vector<const Kernel*> select_functions(const Cubin& cubin, const Selection& selection);

// Outlives the cubin's bytes, but not its image.
struct KernelSummary {
  const Image* image = nullptr;
  std::string mangled;
  std::string demangled;
  u32 regs = 0;
  u32 barriers = 0;
  std::optional<u32> stack_bytes;  // unknown under recursion
  u64 shared_bytes = 0;
  u64 constant_bytes = 0;         // its own banks: launch data, parameters and literals
  u64 module_constant_bytes = 0;  // the banks that all of the cubin's kernels see
  std::vector<Parameter> parameters;
  u32 parameter_bytes = 0;
  u64 code_bytes = 0;
  u64 instructions = 0;
  std::optional<Spills> spills;
};

std::vector<KernelSummary> summarise_kernels(const Image& image, const Cubin& cubin,
                                             const Selection& selection);

std::vector<std::string> sort_keys();

// `name` and `arch` rise and the figures fall. Ties keep their order. `key` is one of `sort_keys`.
void sort_kernels(std::vector<KernelSummary>& kernels, std::string_view key);

}  // namespace workbench::cubin
