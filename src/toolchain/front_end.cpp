#include "toolchain/front_end.hpp"

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/compilers.hpp"

namespace workbench::toolchain {
namespace {

// nvcc might have had the header that NVRTC lacks, or taken the host code that it refuses.
Product with_advice(Product failure) {
  if (failure.has_no_kernel) return failure;
  failure.error +=
      "\nNVRTC was used for want of nvcc or g++; install them if it has host code or needs the "
      "host's headers";
  // The last two are what a launch from the host gives once cuda.h has been let in.
  for (const char* sign : {"open source file", "JIT mode", "identifier \"cuda", "kernel launch"})
    failure.could_not_run |= contains(failure.error, sign);
  return failure;
}

}  // namespace

DefaultFrontEnd::DefaultFrontEnd(const Options& options) {
  auto program = find_cuda_tool("nvcc");
  try {
    nvrtc_ = nvrtc_step(options, Until::ptx);
  } catch (const Error&) {
    program = require_cuda_tool("nvcc");
  }
  if (program) nvcc_ = nvcc_step(*program, options, Until::ptx);
}

// NVRTC is ten times as quick, which suits the built-in kernels. But its code is not quite nvcc's,
// and a user's file should be judged on the code that its own build would ship.
Product DefaultFrontEnd::compile(const Source& source, Arch arch, double timeout_s) const {
  const auto has_nvcc = [&] { return nvcc_ && !lacks_host_compiler(*nvcc_); };
  if (nvrtc_ && (source.path.empty() || !has_nvcc())) {
    Product product = run_step(*nvrtc_, source, arch, timeout_s);
    if (product.error.empty() || product.failure == Failure::hung) return product;
    if (!has_nvcc()) return with_advice(std::move(product));
  }
  return run_step(*nvcc_, source, arch, timeout_s);
}

Variables DefaultFrontEnd::variables() const { return (nvcc_ ? nvcc_ : nvrtc_)->variables; }

}  // namespace workbench::toolchain
