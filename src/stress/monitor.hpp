#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "stress/stress_files.hpp"

namespace workbench::stress {

// Logs a card's telemetry from a thread of its own, so that it goes on while a kernel hangs.
class Monitor {
 public:
  // Times are counted from `start_s`.
  Monitor(const std::string& uuid, const StressFiles& files, double interval_s, double start_s);

  const std::optional<std::string>& why_absent() const { return sensors_.why_absent(); }
  // Takes a reading now, and logs it.
  gpu::Telemetry sample();
  // Sets the result's latest reading, and the ECC errors since the first.
  void report_to(StressResult& result);

 private:
  // A card's count starts again when it is reset, so only rises are added up.
  struct ErrorCount {
    std::optional<u64> last, added;

    void update(std::optional<u64> now);
  };

  void keep_sampling(const std::stop_token& stop, double interval_s);

  gpu::Sensors sensors_;
  const StressFiles& files_;
  double start_s_;
  std::mutex sampling_, mutex_;  // the second guards what follows, and is never held for long
  gpu::Telemetry latest_;
  ErrorCount corrected_, uncorrected_;
  std::jthread thread_;
};

}  // namespace workbench::stress
