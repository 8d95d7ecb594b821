#pragma once

#include "variants/variant.hpp"
#include "verify/program.hpp"

namespace workbench::variants {

// What a toolchain made of one variant.
struct Built {
  std::shared_ptr<const verify::Module> module;  // which other variants may share
  const cubin::Kernel* kernel = nullptr;         // null where the build failed
};

struct Builder {
  const toolchain::Toolchain* toolchain = nullptr;
  Arch arch;
  double timeout_s = 120;
  // A compiler takes longer to start than to build a small kernel, so several share a file.
  std::size_t kernels_in_file = 64;

  // On all cores, and past the cache. A file that fails is split until the variant that fails is
  // alone. Throws an Error where the compiler cannot be run.
  std::vector<Built> build(std::span<const Variant* const> variants) const;
};

}  // namespace workbench::variants
