#pragma once

#include <optional>
#include <vector>

#include "verify/compare.hpp"
#include "verify/observation.hpp"
#include "verify/program.hpp"

namespace workbench::verify {

// Frees all that is on a device at the end of the scope, however that comes.
class ResetAtEnd {
 public:
  explicit ResetAtEnd(device::Device& device) : device_(device) {}
  ResetAtEnd(const ResetAtEnd&) = delete;
  ResetAtEnd& operator=(const ResetAtEnd&) = delete;
  ~ResetAtEnd();

 private:
  device::Device& device_;
};

// A case's buffers on a device. Both sides use the same ones, so that they see the same addresses.
// It resets the device at its end, so a device has one at a time. All but `observe` may throw a
// Fault.
class DeviceBuffers {
 public:
  DeviceBuffers(device::Device& device, const Case& which, device::Guard guard, double timeout_s);

  // Runs it `runs` times, or fewer where they are slow, with the two poisons in turn. One run
  // becomes two where an element still holds the first poison. A fault, a changed input and a
  // disagreement between runs are failures.
  Observation observe(const Subject& subject, const Inputs& inputs, const Closeness& closeness,
                      int runs);

  // With `remarks`, every check is on.
  void run(const Subject& subject, const Inputs& inputs, int poison = 0,
           device::Remarks* remarks = nullptr);
  // The buffers must be filled again before the next run.
  Outputs read_outputs();
  u64 read_element(std::size_t buffer, u64 index);
  std::optional<Failure> find_changed_input(const Inputs& inputs);

  // Fills the buffers and loads copies of the kernels, for a caller that launches them itself.
  device::Workload stage(const Subject& subject, const Inputs& inputs);
  // The same for a rival, on the buffers as they are.
  device::Workload stage_another(const Subject& subject, const Inputs& inputs);
  // For the next such run: fills the buffers that it writes, and the others too if asked.
  void refill(const Inputs& inputs, bool with_inputs);
  // Empty until the first run, and after a fault.
  std::vector<u64> addresses() const;
  std::vector<device::Buffer> buffers_in_role(workload::Role role) const;

  // A bound on the elements of any one input that the runs have read.
  u64 most_read() const;

  const Case& which() const { return case_; }

 private:
  using Loaded = std::vector<std::pair<const cubin::Kernel*, device::KernelId>>;

  device::Buffer allocate(const workload::Buffer& buffer);
  void fill_variables(device::KernelId kernel, const Inputs& inputs);
  void fill_one(std::size_t at, const device::Content& content);
  void fill(const Inputs& inputs, int poison);
  device::Workload launches_of(const Subject& subject, const Inputs& inputs, Loaded& loaded);

  device::Device& device_;
  ResetAtEnd reset_;
  const Case& case_;
  device::Guard guard_;
  double timeout_s_;
  std::vector<device::Buffer> buffers_;  // empty until filled, and after a fault
  Loaded loaded_;
  bool keeps_inputs_ = false;  // they are in place, and were seen to survive a run
};

}  // namespace workbench::verify
