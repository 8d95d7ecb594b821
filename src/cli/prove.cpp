#include <fmt/core.h>

#include "base/error.hpp"
#include "base/terminal.hpp"
#include "cli/command.hpp"
#include "gpu/device.hpp"
#include "prove/probe.hpp"
#include "report/proof.hpp"

namespace workbench::cli {
namespace {

namespace proof = prove;

// Null where there is none that runs the probe, unless one is `required`.
std::unique_ptr<gpu::Gpu> open_gpu(bool required) {
  std::unique_ptr<gpu::Gpu> gpu;
  auto obstacle = gpu::why_no_driver();
  if (!obstacle) {
    gpu = gpu::open_device();
    obstacle = gpu->why_absent();
  }
  if (!obstacle) obstacle = gpu->cannot_run(proof::probe_arch);
  if (!obstacle) return gpu;
  if (!required) return nullptr;
  throw Error("prove", fmt::format("no GPU for {}: {}", proof::probe_arch.name(), *obstacle),
              "`workbench prove --against recording` needs none");
}

}  // namespace

int prove_command(CommandLine& line) {
  proof::Request request;
  std::string against = "auto";
  std::optional<std::string> recording_file, record_to;
  std::optional<u64> seed;
  line.option("mnemonics", "MNEMONIC", request.mnemonics, "Only these, such as FFMA or MUFU.RCP");
  line.option("--against", "WHAT", against,
              "Default: an sm_90 GPU if there is one, else the recording")
      .choices({"auto", "gpu", "recording"});
  line.option("--recording", "FILE", recording_file,
              "Forms and digests to use for the built-in ones");
  line.option("--record", "FILE", record_to, "Write the GPU's results there as a recording");
  line.option("--seed", "N", seed, "Other operands than those recorded; needs a GPU");
  line.examples(
      "  workbench prove\n"
      "  workbench prove MUFU HMMA.16816 --against gpu --seed 7\n"
      "  workbench prove --record h100.txt");
  const Format format = line.parse();

  const bool needs_gpu = against == "gpu" || record_to || seed;
  if (needs_gpu && against == "recording") line.fail("--record and --seed need --against gpu");
  request.recording = recording_file
                          ? proof::parse_recording(read_text(*recording_file), *recording_file)
                          : proof::built_in_recording();
  if (seed) request.recording.seed = *seed;
  const auto gpu = against == "recording" ? nullptr : open_gpu(needs_gpu);
  request.gpu = gpu.get();

  const proof::Proof result = [&] {
    const StatusLine status;
    request.on_form = [&](std::string_view form) { status.show(form); };
    return proof::prove(request);
  }();
  if (format == Format::json) {
    print_json(report::proof_json(result));
  } else {
    report::print_proof(result);
  }
  if (record_to) write_file(*record_to, proof::recording_text(result.recording()));

  if (result.count(proof::Verdict::different) > 0) return exit_failed;
  return result.count(proof::Verdict::same) > 0 ? exit_ok : exit_unchecked;
}

}  // namespace workbench::cli
