#pragma once

#include "suite/job.hpp"
#include "verify/rig.hpp"

namespace workbench::stress {

// What one launch came to.
struct Outcome {
  artifact::Verdict verdict = artifact::Verdict::pass;
  std::string reason;
  bool is_flip = false;    // it differs from the first launch, in its verdict or its bits
  bool was_reset = false;  // a fault has emptied the device
};

// A kernel that stays on a device, to be launched again and again on the same inputs.
class Specimen {
 public:
  Specimen(const Job& job, workload::Trial trial, device::Device& device, double timeout_s);

  // These two need the device to themselves, and leave it empty.
  // With no reference, what the kernel first gives is expected from then on. Says why it cannot be.
  std::optional<Failure> adopt_own_outputs();
  // Finds out whether the kernel relies on starting with fresh module variables.
  void look_for_state();

  // Inputs are read back where `check_inputs` asks, and after anything but a pass.
  Outcome launch(bool check_inputs);
  // Call this on every specimen of a device once it has been reset. It resets it again.
  void release() { rig_.reset(); }

  // That of the first launch, or PASS once one has passed.
  const std::optional<artifact::Verdict>& baseline() const { return baseline_; }
  // False where it may rightly give other bits each time, so that only its tolerance binds it.
  bool is_bit_exact() const { return is_bit_exact_; }

 private:
  workload::Outputs run_once();
  bool has_first_bits(const workload::Outputs& outputs) const;
  Outcome judge(workload::Outputs& outputs) const;
  Outcome observe(bool check_inputs, workload::Outputs& outputs);

  Subject subject_;
  const workload::Rules& rules_;
  workload::Trial trial_;
  device::Device& device_;
  double timeout_s_;
  bool is_bit_exact_;
  bool needs_fresh_module_ = false;

  std::optional<Rig> rig_;
  device::Launch launch_;
  bool needs_inputs_ = false;
  std::optional<artifact::Verdict> baseline_;
  workload::Outputs first_outputs_;
};

}  // namespace workbench::stress
