#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/shard.hpp"
#include "emu/device.hpp"
#include "variants/variant.hpp"
#include "workload/manifest.hpp"

namespace workbench::suite {

// The baseline's own source and launch, where they differ from the candidate's.
struct BaselineChoice {
  std::optional<toolchain::Source> source;
  std::string entry;
  workload::GeometryChoice geometry;  // by its manifest
  workload::LaunchText flags;         // which may use sizes

  bool differs() const {
    return source || !entry.empty() || geometry.grid || geometry.block || geometry.shared_bytes ||
           flags.grid || flags.block || flags.shared_bytes;
  }
};

struct Settings {
  std::string toolchain = "ptxas";
  std::string compare;  // empty for none, or for the same toolchain where `baseline` differs
  bool compares_with_interpreter = false;  // even where there is a reference
  bool rebuilds_captures = false;  // the toolchain was named, so it takes a captured launch's PTX
  BaselineChoice baseline;
  std::string mode = "correct";  // or "static", "bench"
  std::string device = "auto";   // or "gpu", "emu"
  std::optional<Arch> arch;
  u64 seed = 1;
  double timeout_s = 10;  // for a launch, and for a reference
  double build_timeout_s = 120;
  u32 repeat = 1;
  bool cold = false;
  bool explain = false;           // each side gets its costs
  bool finds_wrong_line = false;  // of the PTX, in a run of one kernel; it takes further builds
  Shard shard;
  fs::path save_folder, code_folder;  // for outputs; for sources, PTX and cubins
  std::optional<emu::Trace> trace;
  std::function<void(std::string_view)> on_progress;  // called from any thread
  // Likewise, with each failing call of one kernel that has PTX.
  std::function<void(const variants::Variant&)> on_failure;

  bool has_baseline() const { return !compare.empty() || baseline.differs(); }
  // Whether the baseline is another kernel, and not only another build of the candidate.
  bool is_edit() const { return baseline.source || !baseline.entry.empty(); }
  bool runs() const { return mode != "static"; }
  bool times() const { return mode == "bench"; }
};

}  // namespace workbench::suite
