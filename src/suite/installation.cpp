#include "suite/installation.hpp"

#include <fmt/core.h>

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "gpu/device.hpp"
#include "suite/fit.hpp"

namespace workbench::suite {
namespace {

using toolchain::Finding;

Finding find_tool(const std::string& name) {
  try {
    const std::string path = require_cuda_tool(name).string();
    // "Cuda compilation tools, release 13.2, V13.2.51"
    const std::string text = run_process({{path, "--version"}}).out;
    const std::size_t at = text.find(", V");
    return {name, true, path,
            at == text.npos ? "" : text.substr(at + 3, text.find('\n', at) - at - 3)};
  } catch (const Error& error) {
    return {.name = name, .problem = error.cause, .advice = error.hint};
  }
}

Finding find_gpu(const std::vector<Finding>& compilers) {
  auto absence = gpu::why_no_driver();
  const auto device = absence ? nullptr : gpu::open_device();
  if (device) absence = device->why_absent();
  if (absence)
    return {.name = "gpu",
            .problem = *absence,
            .advice = "timing needs an NVIDIA GPU and its driver; the emulator checks without one"};
  const device::Info& info = device->description();
  Finding gpu{"gpu", true, fmt::format("{}, {}", info.name, device->arch().name()), info.driver};
  for (const Finding& compiler : compilers) {
    const bool is_nvidias =
        compiler.name == "ptxas" || compiler.name == "nvcc" || compiler.name == "nvrtc";
    const auto reason = is_nvidias ? misfit(compiler.version, info) : std::nullopt;
    if (!reason || gpu.is_misfit) continue;
    gpu.is_misfit = true;
    gpu.problem = fmt::format("{}: {}", compiler.name, *reason);
    gpu.advice =
        "until the driver or CUDA_HOME is changed to fit, kernels run on the emulator, untimed";
  }
  return gpu;
}

Finding find_emulator(const Finding& disassembler) {
  if (disassembler.found) return {"emulator", true, "built in"};
  return {
      .name = "emulator", .problem = "it decodes through nvdisasm", .advice = disassembler.advice};
}

}  // namespace

std::vector<Finding> survey_installation() {
  std::vector<Finding> findings = toolchain::survey();
  const Finding disassembler = find_tool("nvdisasm");
  findings.insert(findings.end(), {disassembler, find_tool("cuobjdump"), find_gpu(findings),
                                   find_emulator(disassembler)});
  return findings;
}

}  // namespace workbench::suite
