#pragma once

#include "stress/stress.hpp"

// The three files of a stress run, as docs/stress.md describes them.
namespace workbench::stress {

// One kernel's launches in one pass.
struct Turn {
  artifact::Verdict verdict = artifact::Verdict::pass;  // of the last
  std::string reason;
  u64 launches = 0;
  double elapsed_s = 0;
};

struct PassSummary {
  u64 passed = 0, failed = 0, skipped = 0, flips = 0, launches = 0;
  double elapsed_s = 0;
};

// Each line goes to the system in one piece as it is added, so a kill loses none, and any thread
// may add one. All of these throw an Error that names the file.
class StressFiles {
 public:
  // Takes a name that no other run has, sets the result's paths, and writes the headers.
  StressFiles(const StressSettings& settings, StressResult& result);

  void add_turn(u64 pass, const std::string& kernel, bool is_forge, const Turn& turn) const;
  void add_pass(u64 pass, const PassSummary& summary, double time_s) const;
  void add_flip(const Flip& flip) const;
  void add_telemetry(const gpu::Telemetry& telemetry, std::optional<u32> index,
                     double time_s) const;

 private:
  struct File {
    fs::path path;
    Descriptor descriptor;

    void append(const std::string& line) const;
  };

  File log_, csv_;
  std::string device_name_;
  u64 seed_;
};

Json summary_json(const StressResult& result);

// The local time as 2026-01-31T23:59:59.
std::string wall_time_now();

}  // namespace workbench::stress
