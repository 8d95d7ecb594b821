#pragma once

#include "artifact/record.hpp"
#include "base/clock.hpp"
#include "device/device.hpp"
#include "timing/race.hpp"

namespace workbench::timing {

struct TimingOptions {
  device::Conditions conditions;
  u32 repeat = 1;               // whole measurements, which are pooled
  u32 comparisons = 1;          // in the suite: the chance of a false call is shared among them
  u64 seed = 0;                 // for the order of the samples
  double timeout_s = 10;        // for one pass through a workload
  bool has_pools = false;       // the changed inputs may be far larger than what is used of them
  double (*clock_s)() = now_s;  // measures the time spent
};

// Each time is that of one pass through the workload.
struct Timed {
  artifact::Timing candidate;
  std::optional<artifact::Timing> baseline;
  std::optional<artifact::Speed> speed;
};

// Samples the two in turn until the interval is tight or the time is spent. `baseline` may be null.
// Both should use the same buffers, and the device must have a stopwatch. May throw a Fault.
Timed time_workloads(device::Device& device, const device::Workload& candidate,
                     const device::Workload* baseline, const TimingOptions& options);

struct Raced {
  Standing standing;
  artifact::Timing timing;
};

// The same for any number of rivals, as `race` ranks them. `comparisons` counts the races. After
// Ctrl-C it gives what is known, which may be nothing.
std::vector<Raced> race_workloads(device::Device& device,
                                  const std::vector<device::Workload>& workloads,
                                  const TimingOptions& options);

}  // namespace workbench::timing
