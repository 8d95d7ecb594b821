#pragma once

#include "artifact/record.hpp"
#include "gpu/telemetry.hpp"
#include "suite/settings.hpp"

namespace workbench::stress {

struct StressSettings {
  suite::Settings run;  // the toolchain, the device, the seed and the time-out
  std::optional<u32> gpu_index;
  std::optional<double> duration_s;
  std::optional<u64> passes;
  std::optional<u32> launches;  // of each kernel in a pass; by default they go by time
  bool bail_on_flip = false;
  bool include_forge = false;  // for the log: the caller adds those manifests
  double telemetry_interval_s = 1;
  fs::path folder;
};

// A launch that differed from the kernel's first, on the same inputs.
struct Flip {
  u64 pass = 0;
  u64 launch = 0;  // of that kernel, counted from 1 over the whole run
  double time_s = 0;
  std::string wall_time, kernel;
  artifact::Verdict baseline = {}, now = {};
  std::string reason;
  gpu::Telemetry telemetry;
};

// A kernel that failed from its first launch, or could not be run.
struct EarlyFailure {
  std::string kernel;
  artifact::Verdict verdict = {};
  std::string reason;
};

struct StressResult {
  static constexpr std::size_t most_flips_kept = 200;  // the log has them all

  std::string started;
  device::Info device;
  std::string why_emulated, why_no_telemetry;
  std::string toolchain;
  u64 seed = 0;
  bool include_forge = false;
  std::vector<std::string> kernels;
  std::vector<std::string> without_reference;  // compared with their own first outputs
  std::vector<std::string> within_tolerance;   // not held to the same bits
  fs::path log, summary, telemetry_csv;

  double duration_s = 0;
  u64 passes = 0, launches = 0, passed_launches = 0;
  u64 compared_launches = 0;  // passed, against a reference or an earlier launch that counts
  u64 first_pass_count = 0;   // kernels whose first launch passed
  std::vector<EarlyFailure> failed_at_start;
  u64 flip_count = 0, later_failures = 0;
  std::vector<Flip> flips;
  gpu::Telemetry telemetry;  // the latest
  std::optional<u64> new_ecc_corrected, new_ecc_uncorrected;
  bool partial = false;     // interrupted
  std::string stopped;      // why it could not go on, if so
  bool broke_down = false;  // the card or its driver failed

  bool has_anomaly() const {
    return flip_count > 0 || new_ecc_uncorrected.value_or(0) > 0 || broke_down;
  }
  bool is_unchecked() const { return compared_launches == 0 || !stopped.empty(); }
};

struct StressListener {
  std::function<void(const StressResult&)> on_start, on_progress;
  std::function<void(const Flip&)> on_flip;
};

// Launches the kernels in turn until a limit is reached, appending to the files as it goes. After
// Ctrl-C the result is marked partial. Throws an Error for bad input. A manifest may be a Forge
// target.
StressResult run_stress(std::vector<workload::Manifest> manifests, const StressSettings& settings,
                        const StressListener& listener);

}  // namespace workbench::stress
