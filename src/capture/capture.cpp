#include "capture/capture.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "base/cuda_tools.hpp"
#include "base/text.hpp"
#include "capture/protocol.hpp"
#include "capture/traced_process.hpp"
#include "suite/devices.hpp"

namespace workbench::capture {
namespace {

std::string cupti_folders() {
  std::vector<std::string> folders;
  for (const fs::path& root : cuda_roots())
    for (const char* name : {"lib64", "lib", "extras/CUPTI/lib64"}) folders.push_back(root / name);
  return join(folders, ":");
}

// Starting the driver only to ask would cost the program a second.
bool has_gpu_files() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::error_code ignored;
  return (visible == nullptr || (*visible != 0 && *visible != '-')) &&
         (fs::exists("/dev/nvidiactl", ignored) || fs::exists("/dev/dxg", ignored));
}

// Nothing for the emulator. The architecture matters only where there are sources to build.
std::optional<Arch> find_gpu(const Request& request) {
  const bool needs_emulator = !request.settings.toolchain.empty();
  if (request.device == "gpu" && needs_emulator)
    throw Error("--toolchain", "a GPU runs the program's own code",
                "capture it as it is, and give --toolchain to `workbench run`");
  if (request.device == "emu" || needs_emulator) return std::nullopt;
  if (request.target.sources.empty() && has_gpu_files()) return Arch{};
  suite::Devices devices(request.device);
  const std::optional<Arch> arch = devices.gpu_arch();
  if (!arch && request.device == "gpu")
    throw Error("--device gpu", devices.why_no_gpu().value_or(""), "use --device emu");
  return arch;
}

exec::Outcome run_on_gpu(const Request& request, Arch arch, Recorder& recorder) {
  const exec::Stage stage;
  Command command = stage.on_gpu(request.target, request.settings.arch.value_or(arch));
  command.environment = {
      "CUDA_INJECTION64_PATH=" + stage.library("libworkbench-capture.so").string(),
      fmt::format("{}={}", cupti_variable, cupti_folders())};
  exec::Outcome outcome;
  outcome.ending = exec::run_served(
      command,
      {.socket_variable = socket_variable,
       .idle_timeout_s = request.gpu_timeout_s.value_or(HUGE_VAL),
       .serve = [&](exec::Connection& connection) { record_process(connection, recorder); },
       .should_stop = [&] { return outcome.was_stopped = recorder.is_done(); }});
  return outcome;
}

}  // namespace

Result capture_program(const Request& request) {
  const DeferInterrupts deferral;
  std::vector<std::string> command = request.target.sources;
  command.insert(command.end(), request.target.words.begin(), request.target.words.end());
  Recorder recorder(request.folder, request.filter, command);
  const std::optional<Arch> gpu = find_gpu(request);
  Result result{.is_emulated = !gpu};
  result.outcome = gpu ? run_on_gpu(request, *gpu, recorder)
                       : exec::run_program(request.target, request.settings, &recorder);
  result.index = recorder.finish(gpu ? "gpu" : "emu", result.outcome.ending.ok());
  result.written_bytes = recorder.written_bytes();
  return result;
}

}  // namespace workbench::capture
