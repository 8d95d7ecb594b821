#include "suite/installation.hpp"

#include <fmt/core.h>

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "gpu/device.hpp"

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

Finding find_gpu() {
  auto absence = gpu::why_no_driver();
  const auto device = absence ? nullptr : gpu::open_device();
  if (device) absence = device->why_absent();
  if (absence)
    return {.name = "gpu",
            .problem = *absence,
            .advice = "timing needs an NVIDIA GPU and its driver; the emulator checks without one"};
  const device::Info& info = device->info();
  return {"gpu", true, fmt::format("{}, {}", info.name, device->arch().name()), info.driver};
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
  findings.insert(findings.end(),
                  {disassembler, find_tool("cuobjdump"), find_gpu(), find_emulator(disassembler)});
  return findings;
}

}  // namespace workbench::suite
