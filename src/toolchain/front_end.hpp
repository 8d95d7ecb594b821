#pragma once

#include "toolchain/step.hpp"

namespace workbench::toolchain {

// Takes CUDA source to PTX, for an assembler that was named alone.
class DefaultFrontEnd {
 public:
  // Throws an Error where there is neither nvcc nor NVRTC.
  explicit DefaultFrontEnd(const Options& options);

  Product compile(const Source& source, Arch arch, double timeout_s) const;
  Variables variables() const;

 private:
  std::optional<Step> nvcc_, nvrtc_;
};

}  // namespace workbench::toolchain
