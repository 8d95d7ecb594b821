#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workload/trial.hpp"
#include "suite/devices.hpp"
#include "verify/program.hpp"

namespace workbench::verify {

// A program, and the threads that it is launched with.
struct Subject {
  Program program;
  workload::Geometry geometry;
};

struct Failure {
  artifact::Verdict verdict = artifact::Verdict::skipped;
  std::string reason;
};

Failure failure_of(const device::Fault& fault);

// What some launches on the same inputs showed.
struct Observation {
  workload::Outputs outputs;  // empty after a fault
  std::optional<Failure> failure;
};

// A trial's buffers on a device. Both sides use the same ones, so that they see the same addresses.
// It resets the device at its end, so a device has one at a time.
class Rig {
 public:
  Rig(device::Device& device, const workload::Trial& trial, device::Guard guard, double timeout_s);

  // Launches it `launches` times, or fewer where they are slow, with the two poisons in turn. One
  // launch becomes two where an element still holds the first poison. A fault, a changed input and
  // a disagreement between launches are failures.
  Observation observe(const Subject& subject, const workload::Rules& rules, int launches);

  // One launch on other inputs. May throw a Fault.
  workload::Outputs outputs_for(const Subject& subject, const std::vector<Bytes>& inputs);
  // The same, where only one element of an output is read.
  u64 probe(const Subject& subject, const std::vector<Bytes>& inputs, std::size_t argument,
            u64 index);

  // Fills the buffers and loads a copy of the program, for a caller that launches it itself.
  device::Launch stage(const Subject& subject);
  // For the next such launch: fills the buffers that it writes, and the inputs too if asked.
  void refill(bool with_inputs);
  workload::Outputs read_outputs();
  std::optional<Failure> find_changed_input();
  std::vector<device::Buffer> buffers_in_role(workload::Argument::Role role) const;

  device::Device& device() { return device_; }
  const workload::Trial& trial() const { return trial_; }

 private:
  void fill(const std::vector<Bytes>& inputs, int poison);
  device::Launch launch_of(const Subject& subject, const std::vector<Bytes>& inputs,
                           device::KernelId kernel) const;
  void launch(const Subject& subject, const std::vector<Bytes>& inputs, int poison);

  device::Device& device_;
  ResetAtEnd reset_;
  const workload::Trial& trial_;
  device::Guard guard_;
  double timeout_s_;
  std::vector<device::Buffer> buffers_;  // for each argument; empty until filled, and after a fault
  std::vector<std::pair<const cubin::Kernel*, device::KernelId>> loaded_;
};

// "argument 0, element 3: got 1, expected 2 (5 of 256 differ)".
std::string describe(const workload::Difference& difference);

}  // namespace workbench::verify
