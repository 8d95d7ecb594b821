#pragma once

#include "infer/signature.hpp"
#include "infer/signature_fields.hpp"

namespace workbench::infer {

// Says what the integers that a kernel loads are for.
class ElementUses {
 public:
  explicit ElementUses(const ptx::DataFlow& flow);

  Slot::Elements classify(const Nodes& loads) const;

 private:
  bool is_offsets(const Nodes& loads) const;
  bool is_lengths(const Nodes& loads) const;

  const ptx::DataFlow& flow_;
  ptx::NodeSet counters_;   // the additions that step a loop
  ptx::NodeSet positions_;  // what is computed from those, or from a thread's or a block's index
};

}  // namespace workbench::infer
