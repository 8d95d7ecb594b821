#pragma once

#include "suite/plan.hpp"

namespace workbench::stress {

// What one launch came to.
struct Outcome {
  artifact::Verdict verdict = artifact::Verdict::pass;
  std::string reason;
  bool is_flip = false;    // it differs from the first launch, in its verdict or its bits
  bool was_reset = false;  // a fault has emptied the device
};

// A kernel that stays on a device, to be launched again and again on the same inputs.
class ResidentKernel {
 public:
  ResidentKernel(const suite::Job& job, infer::PlannedCase planned, workload::Data data,
                 device::Device& device, double timeout_s);

  // These two need the device to themselves, and leave it empty.
  // With no reference, what the kernel first gives is expected from then on. Says why it cannot be.
  std::optional<verify::Decision> adopt_own_outputs();
  // Finds out whether the kernel relies on starting with fresh module variables.
  void look_for_state();

  // Inputs are read back where `check_inputs` asks, and after anything but a pass.
  Outcome launch(bool check_inputs);
  // Call this on every kernel of a device once it has been reset. It resets it again.
  void release() { buffers_.reset(); }

  // That of the first launch, or PASS once one has passed.
  const std::optional<artifact::Verdict>& baseline() const { return baseline_; }
  // False where it may rightly give other bits each time, so that only its tolerance binds it.
  bool is_bit_exact() const { return is_bit_exact_; }

 private:
  workload::Outputs run_once();
  bool has_first_bits(const workload::Outputs& outputs) const;
  Outcome observe(bool check_inputs, workload::Outputs& outputs);

  workload::Case case_;
  verify::Rules rules_;
  verify::Subject subject_;
  workload::Data data_;
  device::Device& device_;
  double timeout_s_;
  bool is_bit_exact_;
  bool needs_fresh_module_ = false;

  std::optional<verify::DeviceBuffers> buffers_;
  device::Workload launches_;
  bool needs_inputs_ = false;

  std::optional<artifact::Verdict> baseline_;
  workload::Outputs first_outputs_;
};

}  // namespace workbench::stress
