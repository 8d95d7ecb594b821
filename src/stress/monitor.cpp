#include "stress/monitor.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"

namespace workbench::stress {

void Monitor::ErrorCount::update(std::optional<u64> now) {
  if (!now) return;
  added = added.value_or(0) + (last && now > last ? *now - *last : 0);
  last = now;
}

Monitor::Monitor(const std::string& uuid, const StressFiles& files, double interval_s,
                 double start_s)
    : sensors_(uuid), files_(files), start_s_(start_s) {
  if (why_absent()) return;
  sample();
  thread_ = std::jthread(
      [this, interval_s](const std::stop_token& stop) { keep_sampling(stop, interval_s); });
}

gpu::Telemetry Monitor::sample() {
  if (why_absent()) return {};
  const std::lock_guard one_at_a_time(sampling_);
  gpu::Telemetry now = sensors_.read();
  files_.add_telemetry(now, sensors_.index(), now_s() - start_s_);
  const std::lock_guard lock(mutex_);
  corrected_.update(now.ecc_corrected);
  uncorrected_.update(now.ecc_uncorrected);
  latest_ = now;
  return now;
}

void Monitor::report_to(StressResult& result) {
  const std::lock_guard lock(mutex_);
  result.telemetry = latest_;
  result.new_ecc_corrected = corrected_.added;
  result.new_ecc_uncorrected = uncorrected_.added;
}

void Monitor::keep_sampling(const std::stop_token& stop, double interval_s) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any alarm;
  try {
    while (!alarm.wait_for(lock, stop, std::chrono::duration<double>(interval_s),
                           [&] { return stop.stop_requested(); }))
      sample();
  } catch (const Error& error) {
    warn("telemetry has stopped: " + error.cause);
  }
}

}  // namespace workbench::stress
