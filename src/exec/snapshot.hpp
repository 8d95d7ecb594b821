#pragma once

#include <functional>

#include "verify/program.hpp"
#include "workload/recording.hpp"

// The launches of a live process, and the memory that they can reach.
namespace workbench::exec {

// A process's device, while the process waits. These may throw an Error.
class DeviceView {
 public:
  virtual ~DeviceView() = default;
  // By rising address.
  virtual std::vector<device::Buffer> allocations() = 0;
  // Of the module whose kernel is being launched.
  virtual std::optional<device::Buffer> variable(std::string_view name) = 0;
  virtual Bytes read(device::Buffer buffer) = 0;
  // Managed or pinned memory, which the host can read with no copy.
  virtual bool is_shared_with_host(u64 address) = 0;
};

struct LiveLaunch {
  const verify::Program& program;
  const device::Launch& launch;
  std::string_view process;
  u64 number = 0;
};

struct Snapshot {
  workload::Recording recording;  // which names no files or data yet
  // For each of its memories:
  std::vector<device::Buffer> places;
  std::vector<std::shared_ptr<const Bytes>> before;
  std::vector<bool> is_as_loaded;  // it is a variable that still has its first value
};

inline constexpr std::size_t most_snapshot_allocations = 4096;

// Takes the module's variables, each allocation to which they or the parameters hold a pointer, and
// so on from those. Nothing where that comes to more than `most_bytes`, or too many allocations.
std::optional<Snapshot> take_snapshot(const LiveLaunch& launch, DeviceView& device, u64 most_bytes);

// Follows a program, in order to record it. Any thread may call it.
class Witness {
 public:
  // Called after the launch, with the reason where it did not finish.
  using Sequel = std::function<void(std::string_view fault)>;

  virtual ~Witness() = default;
  virtual Sequel before_launch(const LiveLaunch& launch, DeviceView& device) = 0;
  virtual void after_copy(device::Buffer place, bool is_upload, DeviceView& device) = 0;
  // Whether it has all that it will take.
  virtual bool is_done() = 0;
};

}  // namespace workbench::exec
